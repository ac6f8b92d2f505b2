"""What every verb shares: messages and progress on stderr, and thread limits."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

Threads = Annotated[int | None, typer.Option(min=1, max=256, help="Use at most this many threads.")]
Jobs = Annotated[int | None, typer.Option(min=1, max=4096, help="Run this many at once.")]
RayAddress = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster; 'auto' finds one.")
]
GpuIndex = Annotated[int, typer.Option(min=0, max=255, help="Which GPU, counted from 0.")]

_PLAIN_PROGRESS_LINES = 20


def say(message: str) -> None:
    """One line on stderr. A file's name cannot break the line or steer the terminal."""
    print(printable(message), file=sys.stderr, flush=True)


def complain(error: Exception | str) -> None:
    if isinstance(error, OSError) and error.filename:
        error = f"{error.filename}: {error.strerror}"
    say(f"mer: {error}")


def printable(text: str) -> str:
    return "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def limit_threads(threads: int | None) -> None:
    """Cap the pools of OpenCV, BLAS and OpenMP. Call it before the libraries are imported."""
    if threads is not None:
        for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
            os.environ[variable] = str(threads)


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A callback for (what, done, total): a bar on a terminal, now and then a line in a log."""
    from rich.console import Console
    from rich.progress import Progress

    terminal = sys.stderr.isatty()
    with Progress(console=Console(stderr=True), transient=True, disable=not terminal) as bar:
        task = bar.add_task("")

        def report(doing: str, done: int, total: int) -> None:
            bar.update(task, description=doing, completed=done, total=total)
            if not terminal and (done == total or done % -(-total // _PLAIN_PROGRESS_LINES) == 0):
                say(f"{doing}: {done}/{total}")

        yield report
