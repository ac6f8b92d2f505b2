"""`mer export`, `mer build` and `mer verify`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import GpuIndex, printable, say
from mer_sdk.errors import SetupError, needing

BundleFolder = Annotated[
    Path | None, typer.Argument(help="A bundle's folder. By default, the model that ships.")
]


def export(
    run: Annotated[Path, typer.Argument(help="A folder made by `mer train`.")],
    out: Annotated[Path, typer.Option(help="A new folder for the bundle.")],
) -> None:
    """Export a trained model as a bundle, checked against PyTorch.

    Example: mer export runs/first --out my-model/
    """
    with needing("convert"):
        from mer_converters.export import export_bundle

        error = export_bundle(run, out)
    say(f"Wrote {out}, within {error:.1e} of PyTorch. Next: mer recognize VIDEO --model {out}")


def build(
    bundle: BundleFolder = None,
    fuse: Annotated[
        bool, typer.Option(help="Also try the SDK's fused kernels, and keep the faster engine.")
    ] = True,
    gpu: GpuIndex = 0,
) -> None:
    """Build, verify and cache a TensorRT engine for this GPU.

    Example: mer build my-model/
    """
    from mer_sdk.bundle import Bundle
    from mer_sdk.gpu.driver import require_gpu

    loaded = Bundle.load(bundle)
    require_gpu(gpu)
    with needing("gpu"):
        from mer_converters.build import build_engine

    kept = build_engine(loaded, fuse=fuse, index=gpu, report=say)
    model = "" if bundle is None else f" --model {bundle}"
    say(f"Wrote {kept}. Next: mer recognize VIDEO{model} --device tensorrt")


def verify(bundle: BundleFolder = None, gpu: GpuIndex = 0) -> None:
    """Compare every device that is ready with the CPU. Fails on NaN or disagreement.

    Example: mer verify my-model/
    """
    from mer_converters.verify import verify_devices
    from mer_sdk.bundle import Bundle

    failed = []
    for device, verdict, detail in verify_devices(Bundle.load(bundle), gpu):
        print(f"{verdict:7} {device:9} {printable(detail)}", flush=True)
        if verdict == "FAILED":
            failed.append(device)
    if failed:
        raise SetupError(f"wrong results on {' and '.join(failed)}: use another device")
