"""`mer export`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import needing, say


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
