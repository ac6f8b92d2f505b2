"""Results. All are plain frozen data; `dataclasses.asdict` makes any of them JSON."""

from dataclasses import dataclass
from typing import Literal

MICRO_MAX_S = 0.5


@dataclass(frozen=True, kw_only=True)
class Box:
    """A face's upright bounds in frame pixels, from the top left corner."""

    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, kw_only=True)
class Face:
    """A face in one frame.

    Attributes:
        face_id: Never given to another person within a stream.
        motion: How far its skin is from rest, as a share of the distance between the pupils.
        hindrance: Why it cannot be judged in full just now, such as "speech"; else None.
    """

    face_id: int
    box: Box
    motion: float
    hindrance: str | None


@dataclass(frozen=True, kw_only=True)
class Prediction:
    """How a movement looks. It is no evidence of what the person felt, or of a lie.

    Attributes:
        label: The best-scoring label, or None if the model abstains.
        confidence: The label's score, or 0 if there is no label.
        scores: A probability for each of the model's labels; they sum to 1.
        action_units: A probability for each action unit that the model knows, such as "AU12".
    """

    label: str | None
    confidence: float
    scores: dict[str, float]
    action_units: dict[str, float]


@dataclass(frozen=True, kw_only=True)
class Event(Prediction):
    """One movement of one face, with its prediction.

    Attributes:
        kind: "micro" if it lasted at most 0.5 s from onset to offset, else "macro".
        onset_s: When it began, on the stream's clock. Likewise `apex_s` and `offset_s`.
        onset_frame: The frame it began in, counted from 0. Likewise the other two.
        box: The face at the apex.
        amplitude: How far the skin moved, as a share of the distance between the pupils.
        emitted_s: The time of the frame that completed the event.
        truncated: The video, the sight of the face or the length limit ended before it did.
    """

    face_id: int
    kind: Literal["micro", "macro"]
    onset_s: float
    apex_s: float
    offset_s: float
    onset_frame: int
    apex_frame: int
    offset_frame: int
    box: Box
    amplitude: float
    emitted_s: float
    truncated: bool


@dataclass(frozen=True, kw_only=True)
class Update:
    """What one pushed frame brought: the faces in it, and the events that it completed."""

    faces: tuple[Face, ...]
    events: tuple[Event, ...]


@dataclass(frozen=True, kw_only=True)
class Summary:
    """What a stream has seen so far.

    Attributes:
        frames: How many were pushed.
        seconds: From the first to the last.
        faces: How many ids were given out.
        usable_s: The time in which at least one face could be judged in full.
        unusable_s: The rest of the time, by cause.
        dropped_frames: How many more the source had, which came too fast or could not be read.
        retimed_frames: How many had a missing, repeated or backward timestamp, which was repaired.
    """

    frames: int
    seconds: float
    faces: int
    usable_s: float
    unusable_s: dict[str, float]
    dropped_frames: int
    retimed_frames: int


def interval_overlap(first: tuple[float, float], second: tuple[float, float]) -> float:
    """The intersection of two (start, end) intervals over their union."""
    starts, ends = zip(first, second, strict=True)
    return max(min(ends) - max(starts), 0) / (max(ends) - min(starts))
