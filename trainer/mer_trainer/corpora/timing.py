"""An annotation's onset, apex and offset: made consistent, then found among a clip's frames."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from mer_sdk.errors import InputError
from mer_trainer.corpora.notes import Note

MOMENTS = ("onset", "apex", "offset")

_INSTEAD = {"onset": "the first frame is used", "apex": "treated as missing", "offset": "ignored"}


@dataclass(frozen=True)
class Timing:
    """Frame numbers; None where one is not known."""

    onset: int | None = None
    apex: int | None = None
    offset: int | None = None

    @classmethod
    def parse(cls, cells: Mapping[str, str], note: Note) -> Timing:
        """From a table's cells. A number that contradicts the others is dropped."""
        onset, apex, offset = (_number(name, cells.get(name), note) for name in MOMENTS)
        if offset is not None and offset <= (onset or 0):
            note(f"offset {offset} is not after the onset, {onset or 0}: {_INSTEAD['offset']}")
            offset = None
        if apex is not None and apex <= (onset or 0):
            note(f"apex {apex} is not after the onset, {onset or 0}: {_INSTEAD['apex']}")
            apex = None
        if apex is not None and offset is not None and apex > offset:
            note(f"apex {apex} is after the offset, {offset}: {_INSTEAD['apex']}")
            apex = None
        return cls(onset, apex, offset)

    def bounded(self, fps: float, note: Note) -> Timing:
        """With an offset, without which a sample would run to the end of a long recording."""
        if self.onset is None or self.offset is not None:
            return self
        if self.apex is None:
            note("no offset: taken to be half a second after the onset")
            return replace(self, offset=self.onset + round(fps / 2))
        note("no offset: taken to be as long after the apex as the onset is before it")
        return replace(self, offset=2 * self.apex - self.onset)

    def among(self, numbers: Sequence[int], note: Note) -> Timing:
        """As positions, counted from 0, in a clip whose frames have these ascending numbers."""
        if self.onset is None or self.offset is None:
            raise InputError("it has no onset")
        if numbers[0] < self.onset and len(numbers) == self.offset - self.onset + 1:
            note(f"the frames are numbered from {numbers[0]}: taken to start at the onset")
            numbers = range(self.onset, self.offset + 1)

        first, last = bisect_left(numbers, self.onset), bisect_right(numbers, self.offset) - 1
        if last <= first:
            raise InputError(
                f"frames {self.onset} to {self.offset} are missing; "
                f"the clip has {numbers[0]} to {numbers[-1]}"
            )
        peak = None
        if self.apex is not None:
            peak = min(max(bisect_left(numbers, self.apex), first + 1), last)

        wanted = (self.onset, self.apex, self.offset)
        for name, number, position in zip(MOMENTS, wanted, (first, peak, last), strict=True):
            if position is not None and numbers[position] != number:
                note(f"the {name}, frame {number}, is missing: frame {numbers[position]} is used")
        return Timing(first, peak, last)


def _number(name: str, cell: str | None, note: Note) -> int | None:
    if cell is None:
        return None
    if cell == "-1" or not re.search(r"\d", cell):  # how tables say that it was not coded
        note(f"{name} is {cell!r}: {_INSTEAD[name]}")
        return None
    # Not three decimals, where the point could be a thousands separator.
    if not re.fullmatch(r"\d{1,12}([.,](?!\d{3}$)\d+)?", cell):
        raise InputError(f"{name}: {cell!r} is not a frame number; write it as plain digits")
    number = float(cell.replace(",", "."))
    if not number.is_integer():
        note(f"{name} {number:.10g} is not a whole frame: rounded")
    return math.floor(number + 0.5)
