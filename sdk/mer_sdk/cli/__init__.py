"""The `mer` command. Each verb imports what it needs when it runs, so that --help is quick."""

import io
import os
import sys
from collections.abc import Callable
from importlib.metadata import entry_points

import typer

from mer_sdk.cli.analyse import classify, recognize
from mer_sdk.cli.bench import bench
from mer_sdk.cli.camera import camera
from mer_sdk.cli.console import complain
from mer_sdk.cli.doctor import doctor
from mer_sdk.cli.magnify import magnify
from mer_sdk.errors import MerError, needing_opencv


def build_app() -> typer.Typer:
    app = typer.Typer(
        help="Find and label facial micro-expressions. Labels describe how a movement looks; "
        "they are no evidence of feelings or lies.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
    )
    verbs: list[Callable[..., None]] = [recognize, classify, camera, magnify, bench, doctor]
    for verb in verbs + [entry.load() for entry in entry_points(group="mer_sdk.verbs")]:
        app.command()(verb)
    return app


def main() -> None:
    # OpenCV's own log would only repeat our errors, less clearly.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "OFF")
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    if isinstance(sys.stdout, io.TextIOWrapper):  # a file's name may not fit a pipe's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with needing_opencv():
            build_app()()
    except (MerError, OSError) as error:
        complain(error)
        sys.exit(1)
