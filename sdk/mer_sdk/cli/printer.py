"""Results on stdout, in the format that was asked for."""

from __future__ import annotations

import sys
from collections.abc import Sequence

from mer_sdk.cli.console import printable
from mer_sdk.cli.options import Format
from mer_sdk.outputs import lines
from mer_sdk.outputs.tables import EVENT_COLUMNS, CsvWriter, rows
from mer_sdk.outputs.webvtt import to_webvtt
from mer_sdk.types import Event, Prediction

DOCUMENTS: tuple[Format, ...] = ("eaf", "vtt")
"""These describe one source, and can be printed only when it has ended."""


class Printer:
    """Prints each result as it comes. Leaving its block prints what had to wait.

    Args:
        sources: The names of all that will be read.
        columns: The header of a CSV that stays empty.
    """

    def __init__(
        self, output: Format, sources: Sequence[str], columns: Sequence[str] = EVENT_COLUMNS
    ) -> None:
        self._output, self._sources = output, sources
        self._width = max(len(printable(name)) for name in [*sources, "clip"])
        self._csv = CsvWriter(sys.stdout, columns)
        self._held: list[Event] = []
        self._latest: str | None = None

    def add(self, source: str, result: Prediction) -> None:
        if self._output == "jsonl":
            print(lines.json_line(source, result))
        elif self._output == "csv":
            self._csv.write(*rows([result], source))
        elif not isinstance(result, Event):
            self._add_clip_row(source, result)
        elif self._output == "table":
            self._add_event_row(source, result)
        else:
            self._held.append(result)
        self._latest = source
        sys.stdout.flush()

    def __enter__(self) -> Printer:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._output == "csv":
            self._csv.close()
        elif self._output == "vtt":
            sys.stdout.buffer.write(to_webvtt(self._held).encode())
        elif self._output == "eaf":
            from mer_sdk.outputs.elan import to_elan

            sys.stdout.buffer.write(to_elan(self._held, self._sources[0]).encode())
        sys.stdout.flush()

    def _add_event_row(self, source: str, event: Event) -> None:
        if source != self._latest:
            title = f"{printable(source)}\n" if len(self._sources) > 1 else ""
            print(title + lines.EVENT_HEADER)
        print(printable(lines.event_row(event)))

    def _add_clip_row(self, source: str, prediction: Prediction) -> None:
        if self._latest is None:
            print(f"{'clip':<{self._width}}  {lines.PREDICTION_HEADER}")
        print(f"{printable(source):<{self._width}}  {printable(lines.prediction_row(prediction))}")
