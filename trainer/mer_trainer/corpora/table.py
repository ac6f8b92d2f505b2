"""The user's own list of samples: `labels.csv` or `labels.xlsx`."""

import csv
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from mer_sdk.errors import InputError
from mer_sdk.files import first_problem
from mer_sdk.frames.naming import naming
from mer_sdk.outputs.tables import defuse, restore
from mer_trainer.corpora.notes import Note, prefixed, unheard
from mer_trainer.corpora.sheets import SHEET_SUFFIXES, find_records, read_sheets
from mer_trainer.corpora.timing import Timing

TABLE = "labels.csv"
NO_EXPRESSION = "none"
"""The label of a sample with no expression. It teaches the model to abstain, and is no class."""

_REQUIRED = ("file", "subject", "label")


class Sample(BaseModel):
    """One row.

    Attributes:
        file: A clip, a frame folder, or motion maps (see `MapReader`); relative to the table.
        aus: Action unit numbers, written as 4+7; None where they were not coded.
        onset: A clip's frame number, counted from 0. Likewise `apex` and `offset`.
        fps: A frame folder's rate.
        row: Which map of a stack.
        corpus: Scores are broken down by this.
        split: Scoring can be limited to one value of this.
    """

    model_config = ConfigDict(frozen=True)

    file: str
    subject: str
    label: str
    aus: tuple[int, ...] | None = None
    onset: int | None = Field(default=None, ge=0)
    apex: int | None = Field(default=None, ge=0)
    offset: int | None = Field(default=None, ge=0)
    fps: float | None = Field(default=None, gt=0, allow_inf_nan=False)
    row: int | None = Field(default=None, ge=0)
    corpus: str | None = None
    split: str | None = None

    @field_validator("file")
    @classmethod
    def _forward_slashes(cls, file: str) -> str:
        return file.replace("\\", "/")

    @field_validator("aus", mode="before")
    @classmethod
    def _numbers_in(cls, cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return re.findall(r"(\d+)(?:\.0+\b)?", cell) or None  # pandas writes a lone 4 as 4.0

    @field_validator("fps", mode="before")
    @classmethod
    def _decimal_comma(cls, cell: Any) -> Any:
        # Not before three digits, where it could be a thousands separator.
        return re.sub(r",(?=\d\d?$)", ".", cell) if isinstance(cell, str) else cell

    @field_validator("label")
    @classmethod
    def _one_case(cls, label: str) -> str:
        if not label.isprintable():
            raise ValueError(f"{label!r} holds a control character")
        return label.lower()


def find_table(folder: Path) -> Path | None:
    """The folder's table, if it has one."""
    names = {f"labels{suffix}" for suffix in SHEET_SUFFIXES}
    tables = sorted(path for path in folder.glob("*") if path.name.lower() in names)
    if len(tables) > 1:
        raise InputError(
            f"{folder} has both {tables[0].name} and {tables[1].name}: give the path of one"
        )
    return tables[0] if tables else None


def read_table(path: Path, note: Note = unheard) -> list[Sample]:
    """The samples of a table, or of a folder's table. `note` hears of each repair."""
    table = path if path.is_file() else find_table(path)
    if table is None:
        raise InputError(f"{path} has no {TABLE}")
    columns = {name: name for name in Sample.model_fields}
    with naming(table):
        optional = columns.keys() - _REQUIRED
        rows = find_records(read_sheets(table), columns, optional, prefixed(note, table.name))
        if rows is None:
            raise InputError(f"no header row with the columns {', '.join(_REQUIRED)}")
        if not rows:
            raise InputError("it lists no samples")

    samples, spellings = [], dict[tuple[str, str], str]()
    lines: dict[tuple[object, ...], int] = {}
    for number, row in rows.items():
        cells = {name: restore(cell) for name, cell in row.items()}
        # If S01 and s1 were two subjects, one person would be on both sides of a split.
        for name in cells.keys() & {"subject", "corpus", "split"}:
            folded = unicodedata.normalize("NFKC", cells[name]).casefold()
            folded = re.sub(r"(?<!\d)0+(?=\d)", "", folded)
            cells[name] = spellings.setdefault((name, folded), cells[name])
        with naming(f"{table}, line {number}"):
            samples.append(_sample(cells, prefixed(note, f"{table.name}, line {number}")))
        first = lines.setdefault((samples[-1].file, samples[-1].onset, samples[-1].row), number)
        if first != number:
            note(f"{table.name}, line {number}: the same sample as line {first}")
    return samples


def write_table(folder: Path, samples: Iterable[Sample]) -> None:
    rows = [
        sample.model_dump(exclude_none=True) | {"aus": "+".join(map(str, sample.aus or ()))}
        for sample in samples
    ]
    columns = [name for name in Sample.model_fields if any(name in row for row in rows)]
    with (folder / TABLE).open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, columns)
        writer.writeheader()
        for row in rows:
            writer.writerow({name: defuse(str(cell)) for name, cell in row.items()})


def _sample(cells: dict[str, str], note: Note) -> Sample:
    try:
        return Sample.model_validate(cells | asdict(Timing.parse(cells, note)))
    except ValidationError as error:
        raise InputError(first_problem(error)) from error
