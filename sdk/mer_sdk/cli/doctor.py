"""`mer doctor`: what this machine can run, found by running it."""

import platform
from collections.abc import Callable
from contextlib import closing
from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import GpuIndex, printable
from mer_sdk.config import Config, Device
from mer_sdk.errors import BundleError, MerError, SetupError, needing_opencv


def doctor(
    model: Annotated[Path | None, typer.Option(help="Check this bundle, not the default.")] = None,
    gpu: GpuIndex = 0,
) -> None:
    """Check the installation, fetch the face detector if need be, and compile the kernels.

    Example: mer doctor
    """
    print(f"mer-sdk {version('mer-sdk')}, Python {platform.python_version()}, {platform.machine()}")
    needed = [
        _report("libraries", _libraries),
        _report("face detector", _detector),
        _report("model", lambda: _model(model)),
        _report("cpu", lambda: _cpu(model)),
    ]
    _report("gpu driver", lambda: _driver(gpu), needed=False)
    _report("gpu kernels", _kernels, needed=False)
    _report("gpu libraries", lambda: _extra("gpu", "pycuda", "onnx"), needed=False)
    _report("tensorrt lib", _tensorrt, needed=False)
    _report("cuda", lambda: _gpu_device("cuda", model, gpu), needed=False)
    _report("tensorrt", lambda: _gpu_device("tensorrt", model, gpu), needed=False)
    _report("training", lambda: _extra("train", "torch", "safetensors"), needed=False)
    _report("export", lambda: _extra("convert", "onnx", "onnxsim", "onnxscript"), needed=False)
    _report("fan", lambda: _extra("fan", "face-alignment"), needed=False)
    _report("ray", lambda: _extra("ray", "ray"), needed=False)
    if not all(needed):
        raise typer.Exit(1)


def _report(name: str, check: Callable[[], str], *, needed: bool = True) -> bool:
    try:
        with needing_opencv():
            verdict, detail = "ok", check()
    except (MerError, ImportError) as error:
        verdict, detail = "FAILED" if needed else "absent", str(error)
    print(f"{verdict:7} {name:14} {printable(detail)}", flush=True)
    return verdict == "ok"


def _libraries() -> str:
    names = ("cv2", "av", "numpy", "numba", "onnxruntime")
    return ", ".join(f"{name} {import_module(name).__version__}" for name in names)


def _detector() -> str:
    from mer_sdk.faces.yunet import load_detector

    return load_detector().name


def _model(folder: Path | None) -> str:
    from mer_sdk.bundle import Bundle

    bundle = Bundle.load(folder)
    labels = ", ".join(bundle.manifest.vocabulary.labels)
    return f"{bundle.manifest.name} ({labels}) in {bundle.folder}"


def _cpu(folder: Path | None) -> str:
    from mer_sdk import Recognizer
    from mer_sdk.backends.cpu import CpuRunner
    from mer_sdk.backends.runner import TOLERANCE, check_error
    from mer_sdk.bundle import Bundle

    bundle = Bundle.load(folder)
    if not (error := check_error(CpuRunner(bundle), bundle)) <= TOLERANCE:
        raise BundleError(f"the model's check input comes out wrong by {error:.2g}")
    with Recognizer(folder, "cpu") as recognizer:
        recognizer.warmup()
    return f"kernels compiled; the model's check input agrees to {error:.0e}"


def _driver(gpu: int) -> str:
    from mer_sdk.gpu import driver

    driver.require_gpu(gpu)
    return f"for CUDA up to {driver.cuda_version()}"


def _kernels() -> str:
    from mer_sdk.gpu.launch import kernel_image

    return f"compiled, {len(kernel_image()) / 1e6:.1f} MB"


def _tensorrt() -> str:
    from mer_sdk.gpu.trt import tensorrt

    return tensorrt().__version__


def _gpu_device(device: Device, folder: Path | None, gpu: int) -> str:
    from mer_sdk.backends import open_runner
    from mer_sdk.backends.runner import check_error
    from mer_sdk.bundle import Bundle

    bundle = Bundle.load(folder)
    with closing(open_runner(bundle, device, Config(gpu=gpu))) as runner:
        error = check_error(runner, bundle)
        return f"on {runner.hardware}; the model's check input agrees to {error:.0e}"


def _extra(extra: str, *packages: str) -> str:
    try:
        return ", ".join(f"{package} {version(package)}" for package in packages)
    except PackageNotFoundError as error:
        raise SetupError(f"in mer-sdk's folder, run pip install '.[{extra}]'") from error
