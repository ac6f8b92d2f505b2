"""A recording's faces over time, small enough to draw however long it is."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypedDict

from mer_sdk.frames.frame import MAX_GAP_S
from mer_sdk.stream import GAP, NO_FACE
from mer_sdk.trace import motion_height
from mer_sdk.types import Face

Sighting = tuple[float, tuple[Face, ...]]
"""A frame's time, and the faces in it."""

Stretch = tuple[float, float, str]
"""From, to, and why that time was unusable."""

COLUMNS, ROWS = 20_000, 100
"""The grid that a motion signal is drawn on: an hour gets five columns a second."""


class Lane(TypedDict):
    face_id: int
    motion: str  # an SVG path on the grid
    unusable: list[Stretch]


class Timeline(TypedDict):
    unusable: list[Stretch]  # for want of any face, or of frames
    lanes: list[Lane]


def summarise(sightings: Sequence[Sighting]) -> Timeline:
    column_s = (sightings[-1][0] or 1) / COLUMNS
    peaks = defaultdict[int, dict[int, float]](dict)
    unusable = defaultdict[int | None, list[Stretch]](list)
    for (time_s, faces), (next_s, _) in itertools.pairwise([*sightings, sightings[-1]]):
        is_gap = next_s - time_s > MAX_GAP_S
        if is_gap or not faces:
            _extend(unusable[None], time_s, next_s, GAP if is_gap else NO_FACE)
        for face in faces:
            # The highest in each column, where a mean would flatten the briefest events.
            column, highest = round(time_s / column_s), peaks[face.face_id]
            highest[column] = max(face.motion, highest.get(column, 0))
            if face.hindrance and not is_gap:
                _extend(unusable[face.face_id], time_s, next_s, face.hindrance)

    reach = max(MAX_GAP_S / column_s, 1)
    lanes = [
        Lane(
            face_id=face_id, motion=_path(peaks[face_id].items(), reach), unusable=unusable[face_id]
        )
        for face_id in sorted(peaks)
    ]
    return Timeline(unusable=unusable[None], lanes=lanes)


def _extend(stretches: list[Stretch], start_s: float, end_s: float, cause: str) -> None:
    if stretches and stretches[-1][1:] == (start_s, cause):
        start_s = stretches.pop()[0]
    stretches.append((start_s, end_s, cause))


def _path(points: Iterable[tuple[int, float]], reach: float) -> str:
    """A line through (column, motion), lifted wherever the next is more than `reach` away."""
    steps, last = [], None
    for column, motion in points:
        pen = "M" if last is None or column - last > reach else " "
        steps.append(f"{pen}{column} {round(ROWS * (1 - motion_height(motion)))}")
        last = column
    return "".join(steps)
