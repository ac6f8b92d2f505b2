"""`mer bench`."""

import statistics
from contextlib import closing
from itertools import takewhile
from typing import Annotated

import typer

from mer_sdk.cli.console import GpuIndex, Threads
from mer_sdk.cli.options import DeviceName, Faces, Fps, Model, configure


def bench(
    video: Annotated[str, typer.Argument(help="A video or frame folder like those you will use.")],
    seconds: Annotated[float, typer.Option(min=0.1, help="Stop after this much of it.")] = 60,
    model: Model = None,
    device: DeviceName = "auto",
    fps: Fps = None,
    faces: Faces = "yunet",
    threads: Threads = None,
    gpu: GpuIndex = 0,
) -> None:
    """Time each stage on this machine.

    Example: mer bench talk.mp4 --threads 1
    """
    config = configure(1, True, faces, threads, gpu)
    from mer_sdk import Recognizer
    from mer_sdk.frames import read_frames
    from mer_sdk.stopwatch import time_stages

    with (
        Recognizer(model, device, config) as recognizer,
        closing(read_frames(video, fps, config.threads)) as frames,
    ):
        timings = time_stages(recognizer, takewhile(lambda frame: frame.time_s < seconds, frames))
        hardware = recognizer.classifier.runner.hardware

    count, total = len(timings.waits), sum(timings.stages.values())
    print(f"{'stage':<26}{'ms a frame':>11}{'share':>7}")
    for stage, spent in [*timings.stages.items(), ("all", total)]:
        print(f"{stage:<26}{1000 * spent / count:11.3f}{spent / total:7.0%}")
    print(
        f"{count} frames at {count / total:.0f} a second, "
        f"{timings.footage_s / total:.1f} times as fast as they play\n"
        f"push: median {1000 * statistics.median(timings.waits):.2f} ms, "
        f"slowest {1000 * max(timings.waits):.1f} ms\n"
        f"movements judged on {hardware}: {timings.judged}"
    )
