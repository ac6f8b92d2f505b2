"""Reads the corpora of `layouts.py`: finds each one's table and frames, and joins the two."""

import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

from mer_sdk.errors import InputError, SourceError
from mer_sdk.frames.images import list_images
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.corpus import tally
from mer_trainer.corpora.labels import LabelSet, Row, by_length
from mer_trainer.corpora.layouts import LAYOUTS, Layout, plain
from mer_trainer.corpora.notes import Note, prefixed
from mer_trainer.corpora.sheets import Sheet, read_sheets
from mer_trainer.corpora.survey import Survey, is_video
from mer_trainer.corpora.table import Sample
from mer_trainer.corpora.timing import Timing


@dataclass(frozen=True)
class Shipment:
    """One corpus in a folder: its rows, and where each one's clip is, if anywhere."""

    layout: Layout
    folder: Path
    rows: list[Row]
    files: list[str | None]

    def samples(self, label_set: LabelSet, note: Note) -> list[Sample]:
        """The rows of a label set, less those that cannot be repaired."""
        layout = self.layout
        frame_numbers = lru_cache(maxsize=8)(_frame_numbers)  # a recording's rows come together
        samples: dict[Sample, None] = {}
        outside = []
        for row, file in zip(self.rows, self.files, strict=True):
            if (label := label_set(row)) is None:
                outside.append("macro" if by_length(row) == "macro" else row.get("label", "blank"))
                continue
            repairs: list[str] = []
            try:
                if not row["subject"]:
                    raise InputError("it names no subject")
                if file is None:
                    raise InputError("its frames were not found")
                timing = Timing.parse(row, repairs.append).bounded(layout.fps, repairs.append)
                if layout.table:
                    timing = timing.among(frame_numbers(self.folder / file), repairs.append)
                sample = self._sample(row, file, label, timing)
                if sample in samples:
                    raise InputError("it is listed twice")
                samples[sample] = None
            except (InputError, SourceError) as error:
                repairs = [f"left out, as {error}"]
            if repairs:
                note(f"{layout.title} {row['subject']}/{row['clip']}: {'; '.join(repairs)}")
        if outside:
            note(f"{layout.title}: {len(outside)} rows are not in the label set ({tally(outside)})")
        return list(samples)

    def _sample(self, row: Row, file: str, label: str, timing: Timing) -> Sample:
        layout = self.layout
        subject = f"{layout.people or layout.name}-{plain(row['subject']):0>2}"
        cells = {"file": file, "subject": subject, "label": label, "aus": row.get("aus")}
        return Sample.model_validate(
            cells | asdict(timing) | {"fps": layout.fps, "corpus": layout.name}
        )


def find_shipments(survey: Survey, note: Note) -> list[Shipment]:
    """The corpora under a folder. `note` hears of those that are there only in part."""
    books = dict(_workbooks(survey, note))
    shipments = [found for layout in LAYOUTS if (found := _shipment(layout, survey, books, note))]
    for places in dict.fromkeys(layout.places for layout in LAYOUTS):  # CASME's are CASME II's
        claimed = any(shipment.layout.places == places for shipment in shipments)
        if not claimed and (copies := survey.copies(places)):
            titles = " or ".join(layout.title for layout in LAYOUTS if layout.places == places)
            note(f"{next(iter(copies[0].clips))} looks like {titles}, but no table lists it")
    return shipments


def _workbooks(survey: Survey, note: Note) -> Iterator[tuple[str, list[Sheet]]]:
    for table in survey.tables:
        try:
            yield table, read_sheets(survey.folder / table)
        except InputError as error:
            note(str(error))


def _shipment(
    layout: Layout, survey: Survey, books: dict[str, list[Sheet]], note: Note
) -> Shipment | None:
    note = prefixed(note, layout.title)
    copies = survey.copies(layout.places)
    if layout.table:
        tables = {name: rows for name in books if (rows := _rows(layout, name, books[name]))}
    else:  # the fullest copy's names stand in for one, which is beside no copy in particular
        listings = (list(copy.clips.values()) for copy in copies)
        tables = {"": max(listings, key=len)} if copies else {}
    if not tables:
        return None
    (table, rows), *others = tables.items()

    # The copy with most of the clips; of equals, the one beside the table, then the least altered.
    home = Path(table).parent
    copies.sort(key=lambda copy: (not Path(copy.root).is_relative_to(home), copy.losses))
    files = min((copy.locate(rows) for copy in copies), key=lambda f: f.count(None), default=[])
    if not any(files):
        note(f"{table} is its table, but no frames such as {layout.example} were found")
        return None
    for other, _ in others:
        note(f"{table} is read, and {other} is not")
    return Shipment(layout, survey.folder, rows, files)


def _rows(layout: Layout, name: str, book: list[Sheet]) -> list[Row]:
    """The workbook's annotations, if it is this corpus's."""
    assert layout.table
    with naming(name):
        found = layout.table(book) or {}
    rows = [{"subject": ""} | row for row in found.values() if "clip" in row]
    matches = [re.fullmatch(layout.clip, row["clip"], re.IGNORECASE) for row in rows]
    if matches.count(None) * 2 > len(rows):
        return []
    return [row | (m.groupdict() if m else {}) for row, m in zip(rows, matches, strict=True)]


def _frame_numbers(clip: Path) -> Sequence[int]:
    """The owner's number for each frame: the last digits of its name, or its place from 1."""
    if is_video(clip.name):
        return range(1, sys.maxsize)
    digits = [re.findall(r"\d+", path.stem) for path in list_images(clip)]
    numbers = [int(runs[-1]) for runs in digits if runs]
    if len(numbers) < len(digits) or numbers != sorted(set(numbers)):
        raise InputError(f"the pictures in {clip} are not one numbered series")
    return numbers
