"""`mer recognize` and `mer classify`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer

from mer_sdk.cli.console import GpuIndex, Jobs, RayAddress, Threads, complain, say
from mer_sdk.cli.options import (
    DeviceName,
    Emotions,
    Faces,
    Format,
    Fps,
    Interval,
    LineFormat,
    Model,
    Sensitivity,
    configure,
    parse_source,
)
from mer_sdk.cli.printer import DOCUMENTS, Printer
from mer_sdk.errors import InputError, NoFaceError, SourceError
from mer_sdk.outputs.lines import summary_line
from mer_sdk.outputs.tables import PREDICTION_COLUMNS

if TYPE_CHECKING:
    from mer_sdk import Recognizer
    from mer_sdk.frames import Source

_T = TypeVar("_T")


def recognize(
    sources: Annotated[
        list[str],
        typer.Argument(help="Videos, frame folders, folders of either, URLs or a camera's index."),
    ],
    output: Annotated[
        Format | None,
        typer.Option("--format", help="What to print on stdout. By default a table, unless --out."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results. A stopped run carries on there.")
    ] = None,
    report: Annotated[
        bool, typer.Option("--report", help="Also write a page, with pictures of the faces.")
    ] = False,
    video: Annotated[bool, typer.Option("--video", help="Also save annotated copies.")] = False,
    jobs: Jobs = None,
    ray: RayAddress = None,
    model: Model = None,
    device: DeviceName = "auto",
    fps: Fps = None,
    sensitivity: Sensitivity = 1.0,
    interval: Interval = 1.0,
    emotions: Emotions = True,
    faces: Faces = "yunet",
    threads: Threads = None,
    gpu: GpuIndex = 0,
) -> None:
    """Find and label the facial movements in videos.

    Example: mer recognize talk.mp4 --format jsonl > events.jsonl

    Example: mer recognize interviews/ --out results/ --report --jobs 4
    """
    for option, given in {
        "--report": report,
        "--video": video,
        "--jobs": jobs,
        "--ray": ray,
    }.items():
        if given and out is None:
            raise typer.BadParameter("it needs --out FOLDER", param_hint=option)
    if out and output in DOCUMENTS:
        raise typer.BadParameter(f"--out writes {output} for each source", param_hint="--format")
    if jobs and jobs > 1:
        threads = threads or 1  # or every worker's libraries would reach for every core
    config = configure(sensitivity, emotions, faces, threads, gpu, interval)
    parsed = [parse_source(name) for name in sources]

    if out is None:
        from mer_sdk import Recognizer

        with Recognizer(model, device, config) as recognizer:
            _print_events(recognizer, parsed, fps, output or "table")
    else:
        from mer_sdk.batch import Batch
        from mer_sdk.cli.batch import run_batch

        batch = Batch(
            parsed,
            out,
            model=model,
            device=device,
            config=config,
            fps=fps,
            video=video,
            report=report,
        )
        run_batch(batch, output, jobs, ray)


def classify(
    clips: Annotated[
        list[str],
        typer.Argument(help="Short videos or frame folders; or photos, for a still-image model."),
    ],
    output: Annotated[LineFormat, typer.Option("--format", help="What to print.")] = "table",
    model: Model = None,
    device: DeviceName = "auto",
    fps: Fps = None,
    sensitivity: Sensitivity = 1.0,
    emotions: Emotions = True,
    faces: Faces = "yunet",
    threads: Threads = None,
    gpu: GpuIndex = 0,
) -> None:
    """Label clips that are already cut to one movement each.

    Example: mer classify clips/*.avi
    """
    config = configure(sensitivity, emotions, faces, threads, gpu)
    from mer_sdk import Recognizer
    from mer_sdk.frames import describe

    with (
        Recognizer(model, device, config) as recognizer,
        Printer(output, [describe(clip) for clip in clips], PREDICTION_COLUMNS) as printer,
    ):
        _for_each(clips, lambda clip: printer.add(clip, recognizer.classify(clip, fps=fps)))


def _print_events(
    recognizer: Recognizer, given: Sequence[Source], fps: float | None, output: Format
) -> None:
    from mer_sdk.frames import describe
    from mer_sdk.frames.finding import expand

    sources = [source for each in given for source in expand(each, has_fps=fps is not None)]
    if output in DOCUMENTS and len(sources) > 1:
        raise typer.BadParameter(f"{output} takes one source; use --out", param_hint="--format")

    def run(source: Source) -> None:
        stream, count = recognizer.stream(), 0
        for event in stream.read(source, fps=fps):
            printer.add(describe(source), event)
            count += 1
        say(f"{describe(source)}: {summary_line(stream.summary, count)}")

    with Printer(output, [describe(source) for source in sources]) as printer:
        _for_each(sources, run)


def _for_each(inputs: Sequence[_T], run: Callable[[_T], None]) -> None:
    """One bad input does not stop the rest, but it does set the exit status."""
    failed = False
    for each in inputs:
        try:
            run(each)
        except (SourceError, NoFaceError, InputError) as error:
            complain(error)
            failed = True
    if failed:
        raise typer.Exit(1)
