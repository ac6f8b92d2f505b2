"""Results as flat rows, for CSV files and data frames."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, fields
from typing import TextIO

from mer_sdk.outputs.words import describe_movement, writable
from mer_sdk.types import Box, Event, Prediction

FORMAT = 1
"""The version of the tables. It rises when a column goes or changes its meaning."""

Row = dict[str, str | float | None]

_OWN = [field.name for field in fields(Event)[len(fields(Prediction)) :] if field.name != "box"]
_BOX = [f"box_{field.name}" for field in fields(Box)]
PREDICTION_COLUMNS = ("source", "label", "confidence", "movement")
EVENT_COLUMNS = (*PREDICTION_COLUMNS, *_OWN, *_BOX)
"""A row also has a column for each of its model's labels and action units."""

# A spreadsheet runs a cell that looks like a formula, unless an apostrophe comes first. Where lists
# are separated by semicolons, it starts a new cell after each of those too.
_CELL_START, _FORMULA = r"(?:^|(?<=;))", r"""(?=[' "]*[=+\-@])"""


def rows(results: Iterable[Prediction], source: str | None = None) -> Iterator[Row]:
    """Events or predictions with one value a column: `pandas.DataFrame(rows(events))`."""
    for result in results:
        row: Row = {} if source is None else {"source": source}
        row |= {"label": result.label, "confidence": result.confidence}
        row["movement"] = describe_movement(result)
        if isinstance(result, Event):
            row |= {name: getattr(result, name) for name in _OWN}
            row |= zip(_BOX, asdict(result.box).values(), strict=True)
        row |= {f"score_{label}": score for label, score in result.scores.items()}
        yield row | result.action_units


class CsvWriter:
    """Writes rows as they come. The first one names the columns; `close` does if none came."""

    def __init__(self, file: TextIO, columns: Iterable[str]) -> None:
        self._writer = csv.writer(file, lineterminator="\n")
        self._columns, self._started = list(columns), False

    def write(self, row: Row) -> None:
        if not self._started:
            self._columns = list(row)
            self.close()
        self._writer.writerow([*(_cell(row[column]) for column in self._columns), FORMAT])

    def close(self) -> None:
        if not self._started:
            self._writer.writerow([*map(_cell, self._columns), "format"])
        self._started = True


def write_csv(file: TextIO, table: Iterable[Row], columns: Iterable[str] = EVENT_COLUMNS) -> None:
    writer = CsvWriter(file, columns)
    for row in table:
        writer.write(row)
    writer.close()


def defuse(text: str) -> str:
    """Text that a spreadsheet will not run. `restore` undoes it."""
    return re.sub(_CELL_START + _FORMULA, "'", text)


def restore(cell: str) -> str:
    return re.sub(f"{_CELL_START}'{_FORMULA}", "", cell)


def _cell(value: str | float | None) -> str | float | None:
    if not isinstance(value, str):
        return round(value, 6) if isinstance(value, float) else value
    return defuse(writable(value))
