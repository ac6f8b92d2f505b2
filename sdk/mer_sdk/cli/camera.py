"""`mer camera`."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from mer_sdk.cli.console import GpuIndex, Threads, say
from mer_sdk.cli.options import (
    DeviceName,
    Emotions,
    Faces,
    Fps,
    Interval,
    LineFormat,
    Model,
    Sensitivity,
    configure,
    parse_source,
)
from mer_sdk.cli.printer import Printer
from mer_sdk.outputs.lines import summary_line


def camera(
    source: Annotated[
        str, typer.Argument(help="A camera's index, a URL, a GStreamer pipeline or a recording.")
    ] = "0",
    window: Annotated[bool, typer.Option(help="Show a window, if there is a display.")] = True,
    output: Annotated[LineFormat, typer.Option("--format", help="What to print.")] = "table",
    max_delay: Annotated[
        float, typer.Option(min=0, help="Drop a frame that has waited this many seconds.")
    ] = 0.5,
    reconnect: Annotated[
        float, typer.Option(min=0, help="Try for this many seconds to get a lost stream back.")
    ] = 30,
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
    """Watch a live source in a window, and print its events. Q or Ctrl-C ends it.

    Example: mer camera 0

    Example: mer camera rtsp://camera.local/live --no-window --format jsonl
    """
    config = configure(sensitivity, emotions, faces, threads, gpu, interval)
    from mer_sdk import Camera, Recognizer, Update
    from mer_sdk.frames import Frame
    from mer_sdk.outputs.window import Window, status_line

    live = Camera(parse_source(source), fps=fps, max_delay_s=max_delay, reconnect_s=reconnect)
    with (
        _on_request_to_end(live.stop),
        Recognizer(model, device, config) as recognizer,
        live,
        Window(live, recognizer.device, wanted=window) as view,
        Printer(output, [live.name]) as printer,
    ):
        recognizer.warmup()  # before capture starts, or its first seconds would be dropped
        stream, count = recognizer.stream(), 0

        def on_frame(frame: Frame, update: Update) -> None:
            if stream.summary.frames == 1:
                unseen = " No window can be opened here." * (window and not view.is_open)
                say(f"Watching {live.name} on {recognizer.device}.{unseen} Ctrl-C ends it.")
            view.show(frame, update)

        try:
            for event in stream.follow(live.frames(view.poll), on_frame):
                printer.add(live.name, event)
                count += 1
        finally:
            if stream.summary.frames:
                say(f"{live.name}: {summary_line(stream.summary, count)}")
                say(status_line(live, recognizer.device))


@contextmanager
def _on_request_to_end(stop: Callable[[], None]) -> Iterator[None]:
    """Have Ctrl-C or SIGTERM end the loop between frames. A second one acts as it always does."""
    usual = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}

    def end(*_: object) -> None:
        stop()
        for number, handler in usual.items():
            signal.signal(number, handler)

    for number in usual:
        signal.signal(number, end)
    try:
        yield
    finally:
        end()
