"""Spreadsheets and CSV files as rows of text, and the records below a header."""

import csv
import io
import re
from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path

from mer_sdk.errors import InputError, needing
from mer_trainer.corpora.notes import Note, unheard

SHEET_SUFFIXES = (".csv", ".xlsx", ".xls")
_NEAR = 0.61  # as ApexFrame is to apex, and Notes is not to onset

Sheet = list[list[str]]
Records = dict[int, dict[str, str]]
"""By row number, counted from 1 as a spreadsheet shows it: the cells that are not empty."""


def read_sheets(path: Path) -> list[Sheet]:
    """A workbook's sheets. A CSV file counts as one sheet for each delimiter that it may have."""
    try:
        return _read_csv(path) if path.suffix.lower() == ".csv" else _read_workbook(path)
    except UnicodeDecodeError as error:
        raise InputError(f"{path}: not UTF-8; save it as 'CSV UTF-8'") from error
    except (csv.Error, OSError) as error:
        raise InputError(f"{path}: not a readable table ({error})") from error


def find_records(
    sheets: list[Sheet],
    columns: Mapping[str, str],
    optional: Iterable[str] = (),
    note: Note = unheard,
) -> Records | None:
    """The rows below the first header that has these columns; None if no sheet has one.

    Args:
        sheets: Title rows, empty rows and other columns are passed over.
        columns: Each field's heading. Case, spaces and punctuation make no difference.
        optional: The fields that a header may lack.
        note: Hears of each other column whose heading is nearly that of a field which is lacking.
    """
    fields = {_bare(heading): field for field, heading in columns.items()}
    required = columns.keys() - optional
    for sheet in sheets:
        for start, row in enumerate(sheet, start=1):
            header = [fields.get(_bare(cell)) for cell in row]
            if required.issubset(header):
                if twice := [field for field in columns if header.count(field) > 1]:
                    raise InputError(f"the column {columns[twice[0]]} appears twice")
                _require_no_overflow(sheet, start)
                lacking = [name for name, field in fields.items() if field not in header]
                for cell, field in zip(row, header, strict=True):
                    if not field and (near := get_close_matches(_bare(cell), lacking, 1, _NEAR)):
                        note(f"the column {cell} is passed over: rename it if it is {near[0]}")
                return records(sheet, header, start)
    return None


def records(sheet: Sheet, header: list[str | None], start: int = 0) -> Records:
    """The rows from `start` on, by field. A column whose field is None is passed over."""
    rows = {
        number: {field: cell for field, cell in zip(header, row, strict=False) if field and cell}
        for number, row in enumerate(sheet[start:], start=start + 1)
    }
    return {number: cells for number, cells in rows.items() if cells}


def _require_no_overflow(sheet: Sheet, start: int) -> None:
    """An unquoted 4,7 would silently move every later cell into the wrong column."""
    width = len(sheet[start - 1])
    for number, row in enumerate(sheet[start:], start=start + 1):
        if any(row[width:]):
            raise InputError(f"line {number} has more cells than the header: quote any with commas")


def _read_csv(path: Path) -> list[Sheet]:
    text = path.read_text(encoding="utf-8-sig")
    return [
        _as_text(csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True))
        for mark in ",;\t"
    ]


def _read_workbook(path: Path) -> list[Sheet]:
    with needing("train"):  # late, so that scoring a bundle on a CSV file needs no extra
        from python_calamine import CalamineError, CalamineWorkbook

    try:
        with CalamineWorkbook.from_path(path) as book:
            sheets = (
                book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
            )
            return [_as_text(sheet.to_python(skip_empty_area=False)) for sheet in sheets]
    except CalamineError as error:
        raise InputError(f"{path}: not a readable workbook ({error})") from error


def _as_text(rows: Iterable[Iterable[object]]) -> Sheet:
    # A workbook stores every number as a float, the subject 6 too.
    return [
        [f"{cell:.15g}" if isinstance(cell, float) else str(cell).strip() for cell in row]
        for row in rows
    ]


def _bare(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())
