"""`labels.csv`: the list of a data folder's samples."""

import csv
import re
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from mer_sdk.errors import InputError
from mer_sdk.files import first_problem

TABLE = "labels.csv"
NO_EXPRESSION = "none"
"""The label of a sample with no expression. It teaches the model to abstain, and is no class."""

_REQUIRED = ("file", "subject", "label")
# A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
_FORMULA = re.compile(r"^(?='*[=+\-@])")
_APOSTROPHE = re.compile(r"^'(?='*[=+\-@])")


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
    fps: float | None = Field(default=None, gt=0)
    row: int | None = Field(default=None, ge=0)
    corpus: str | None = None
    split: str | None = None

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


def read_table(folder: Path) -> list[Sample]:
    """The samples of a data folder. Title rows, empty rows and other columns are passed over."""
    path = folder / TABLE
    try:
        lines = path.read_text(encoding="utf-8-sig").splitlines(keepends=True)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}; a data folder needs a {TABLE}") from error
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8: save it as 'CSV UTF-8'") from error

    start, delimiter, names = _find_header(lines, path)
    rows = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True)
    samples = []
    for row in rows:
        texts = (_APOSTROPHE.sub("", cell.strip()) for cell in row)
        cells = {name: text for name, text in zip(names, texts, strict=False) if text}
        try:
            if cells:
                samples.append(Sample.model_validate(cells))
        except ValidationError as error:
            line = start + rows.line_num
            raise InputError(f"{path}, line {line}: {first_problem(error)}") from error
    if not samples:
        raise InputError(f"{path} lists no samples")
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
            writer.writerow({name: _FORMULA.sub("'", str(cell)) for name, cell in row.items()})


def _find_header(lines: list[str], path: Path) -> tuple[int, str, list[str]]:
    """The header's line number, its delimiter and its column names."""
    for number, line in enumerate(lines, start=1):
        for delimiter in ",;\t":
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            names = [cell.strip().lower() for cell in cells]
            if set(_REQUIRED) <= set(names):
                if twice := [name for name in Sample.model_fields if names.count(name) > 1]:
                    raise InputError(f"{path}: the column {twice[0]} appears twice")
                return number, delimiter, names
    raise InputError(f"{path}: no header row with the columns {', '.join(_REQUIRED)}")
