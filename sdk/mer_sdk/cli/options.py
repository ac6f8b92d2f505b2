"""The options that the verbs which run a Recognizer share."""

import os
from pathlib import Path
from typing import Annotated, Literal

import typer

from mer_sdk.cli.console import limit_threads
from mer_sdk.config import Config, Device, Landmarks

LineFormat = Literal["table", "jsonl", "csv"]
Format = Literal[LineFormat, "eaf", "vtt"]


Model = Annotated[Path | None, typer.Option(help="A bundle's folder, in place of the default.")]
DeviceName = Annotated[Device, typer.Option(help="Where flow and network run.")]
Faces = Annotated[Landmarks, typer.Option(help="Where the landmarks come from.")]
Fps = Annotated[float | None, typer.Option(help="The rate of a frame folder or a bare stream.")]
Sensitivity = Annotated[
    float, typer.Option(min=0.25, max=4, help="Higher finds fainter movements, and more noise.")
]
Interval = Annotated[
    float, typer.Option(min=0.1, max=3600, help="Seconds between a still-image model's labels.")
]
Emotions = Annotated[bool, typer.Option(help="Give an emotion label, or only the movement.")]


def configure(
    sensitivity: float,
    emotions: bool,
    faces: Landmarks,
    threads: int | None,
    gpu: int,
    interval_s: float = 1,
) -> Config:
    """Call it before anything heavy is imported, as it also caps the libraries' threads."""
    limit_threads(threads)
    return Config(
        sensitivity=sensitivity,
        emotions=emotions,
        faces=faces,
        threads=threads or 1,
        gpu=gpu,
        interval_s=interval_s,
    )


def parse_source(name: str) -> str | int:
    """Digits are a camera's index, unless a file has that name."""
    return int(name) if name.isdecimal() and len(name) < 5 and not os.path.lexists(name) else name
