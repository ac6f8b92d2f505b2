"""`mer magnify`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Threads, limit_threads, say
from mer_sdk.cli.options import Fps
from mer_sdk.errors import InputError

_FORMATS = (".mp4", ".mkv", ".mov")


def magnify(
    video: Annotated[Path, typer.Argument(help="A video or a frame folder.")],
    out: Annotated[Path, typer.Option(help="A new video to write, such as larger.mp4.")],
    alpha: Annotated[
        float, typer.Option(min=0, max=100, help="Movements grow about 1 + alpha times.")
    ] = 3,
    low: Annotated[float, typer.Option(help="The slowest movement to enlarge, in Hz.")] = 0.3,
    high: Annotated[float, typer.Option(help="The fastest, in Hz.")] = 10,
    face: Annotated[
        bool, typer.Option("--face", help="Show only the largest face, with its head held still.")
    ] = False,
    fps: Fps = None,
    threads: Threads = None,
) -> None:
    """Enlarge small movements, so that people can see them. The copy has no sound.

    Example: mer magnify clip.mp4 --face --out larger.mp4
    """
    if out.suffix.lower() not in _FORMATS:
        raise typer.BadParameter(f"its name must end in {', '.join(_FORMATS)}", param_hint="--out")
    if not 0 < low < high:
        raise typer.BadParameter("it must be above 0 and below --high", param_hint="--low")
    if os.path.lexists(out):
        raise InputError(f"{out} already exists: choose a new name")
    limit_threads(threads)
    from mer_sdk.motion import Magnification
    from mer_sdk.outputs.magnified import write_magnified

    settings = Magnification(alpha=alpha, low_hz=low, high_hz=high)
    count = write_magnified(video, out, settings, face=face, fps=fps, threads=threads or 1)
    say(f"Wrote {out}: {count} frames")
