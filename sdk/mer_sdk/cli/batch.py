"""A batch, as someone at a terminal sees it."""

import signal
import sys
from collections import Counter
from contextlib import ExitStack, closing

import typer
from rich.console import Console
from rich.progress import Progress

from mer_sdk.batch import Batch
from mer_sdk.cli.console import complain, say
from mer_sdk.cli.options import Format
from mer_sdk.cli.printer import Printer
from mer_sdk.frames import Frame
from mer_sdk.outputs.lines import summary_line
from mer_sdk.outputs.words import count

_FRAMES_A_DRAWING = 50


def run_batch(batch: Batch, output: Format | None, jobs: int | None, ray: str | None) -> None:
    total, statuses = len(batch.sources), Counter[str]()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the tables are written
    # Left to itself, Rich would send stdout through the bars' console, which is stderr.
    bars = Progress(
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        auto_refresh=False,  # which takes a thread, and a process with one cannot safely fork
        disable=not sys.stderr.isatty(),
        redirect_stdout=sys.stdout.isatty(),
    )
    overall, current = bars.add_task("Recordings", total=total), bars.add_task("", visible=False)

    def show(doing: str, frame: Frame) -> None:
        if frame.index % _FRAMES_A_DRAWING == 0:
            bars.update(current, description=doing, completed=frame.time_s, total=frame.end_s)
            bars.update(current, visible=True, refresh=True)

    with bars, ExitStack() as stack:
        printer = stack.enter_context(Printer(output, batch.sources)) if output else None
        results = batch.run(jobs=jobs, ray=ray, fork=True, progress=show)
        stack.enter_context(closing(results))
        for number, result in enumerate(results, start=1):
            if number == 1 and batch.done:  # only now is the folder known to be free
                say(f"{len(batch.done)} of {total} already done")
            statuses[result.status] += 1
            bars.advance(overall)
            bars.reset(current, visible=False)
            if printer:
                for event in result.events:
                    printer.add(result.source, event)
            if result.summary and number > len(batch.done):
                line = summary_line(result.summary, len(result.events))
                say(f"[{number}/{total}] {result.source}: {line}")
            if result.problem:
                complain(f"{result.source}: {result.problem}")

    tally = ", ".join(f"{number} {status}" for status, number in sorted(statuses.items()))
    say(f"{count(total, 'recording')}: {tally}. Wrote {', '.join(map(str, batch.written))}")
    if statuses["done"] < total:
        raise typer.Exit(1)
