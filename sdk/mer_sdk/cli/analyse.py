"""`mer recognize` and `mer classify`."""

from __future__ import annotations

from collections.abc import Callable
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, cast, get_args

import typer

from mer_sdk.cli.console import GpuIndex, Threads, complain, limit_threads, printable, say
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError, NoFaceError, SourceError
from mer_sdk.outputs import lines

if TYPE_CHECKING:
    from mer_sdk import Recognizer


class Format(str, Enum):
    table = "table"
    jsonl = "jsonl"


FormatOption = Annotated[Format, typer.Option("--format", help="What to print on stdout.")]
Model = Annotated[Path | None, typer.Option(help="A bundle's folder, in place of the default.")]
DeviceName = Annotated[str, typer.Option(metavar="|".join(get_args(Device)), help="Where to run.")]
Fps = Annotated[float | None, typer.Option(help="The frame rate of a folder of pictures.")]
Sensitivity = Annotated[
    float, typer.Option(min=0.25, max=4, help="Higher finds fainter movements, and more noise.")
]
Emotions = Annotated[bool, typer.Option(help="Give an emotion label, or only the movement.")]


def recognize(
    sources: Annotated[
        list[str], typer.Argument(help="Videos, frame folders, stream URLs or a camera's index.")
    ],
    output: FormatOption = Format.table,
    model: Model = None,
    device: DeviceName = "auto",
    fps: Fps = None,
    sensitivity: Sensitivity = 1.0,
    emotions: Emotions = True,
    threads: Threads = None,
    gpu: GpuIndex = 0,
) -> None:
    """Find and label the facial movements in a video.

    Example: mer recognize talk.mp4 --format jsonl > events.jsonl
    """
    with _open(model, device, sensitivity, emotions, threads, gpu) as recognizer:
        from mer_sdk.frames import describe

        def run(name: str) -> None:
            source = int(name) if name.isdecimal() and not Path(name).exists() else name
            stream, count = recognizer.stream(), 0
            for count, event in enumerate(stream.read(source, fps=fps), start=1):
                if output is Format.jsonl:
                    print(lines.json_line(describe(source), event), flush=True)
                    continue
                if count == 1:
                    title = f"{printable(describe(source))}\n" if len(sources) > 1 else ""
                    print(title + lines.EVENT_HEADER)
                print(printable(lines.event_row(event)), flush=True)
            say(f"{describe(source)}: {lines.summary_line(stream.summary, count)}")

        _for_each(sources, run)


def classify(
    clips: Annotated[list[str], typer.Argument(help="Short videos or frame folders.")],
    output: FormatOption = Format.table,
    model: Model = None,
    device: DeviceName = "auto",
    fps: Fps = None,
    sensitivity: Sensitivity = 1.0,
    emotions: Emotions = True,
    threads: Threads = None,
    gpu: GpuIndex = 0,
) -> None:
    """Label clips that are already cut to one movement each.

    Example: mer classify clips/*.avi
    """
    with _open(model, device, sensitivity, emotions, threads, gpu) as recognizer:
        from mer_sdk.frames import describe

        width = max(len(printable(describe(clip))) for clip in [*clips, "clip"])
        header = [f"{'clip':<{width}}  {lines.PREDICTION_HEADER}"]

        def run(clip: str) -> None:
            prediction = recognizer.classify(clip, fps=fps)
            if output is Format.jsonl:
                print(lines.json_line(clip, prediction), flush=True)
                return
            if header:
                print(header.pop())
            row = printable(lines.prediction_row(prediction))
            print(f"{printable(clip):<{width}}  {row}", flush=True)

        _for_each(clips, run)


def _open(
    model: Path | None,
    device: str,
    sensitivity: float,
    emotions: bool,
    threads: int | None,
    gpu: int,
) -> Recognizer:
    if device not in get_args(Device):
        raise typer.BadParameter(
            f"choose from {', '.join(get_args(Device))}", param_hint="--device"
        )
    limit_threads(threads)
    from mer_sdk import Recognizer

    config = Config(sensitivity=sensitivity, emotions=emotions, threads=threads or 1, gpu=gpu)
    return Recognizer(model, cast(Device, device), config)


def _for_each(names: list[str], run: Callable[[str], None]) -> None:
    """One bad input does not stop the rest, but it does set the exit status."""
    failed = False
    for name in names:
        try:
            run(name)
        except (SourceError, NoFaceError, InputError) as error:
            complain(error)
            failed = True
    if failed:
        raise typer.Exit(1)
