"""The last two seconds of one face, and the movements that are found in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.moments import Moment
from mer_sdk.spotting.signal import CHANNELS, MOUTH, telling_row
from mer_sdk.types import interval_overlap

SPAN_S = 2.0
_SMOOTHING_S = 0.025  # averages a fast camera's frames, and leaves a slow camera's alone


@dataclass(frozen=True, slots=True)
class Movement:
    """A rise and a return.

    Attributes:
        telling: The frame to compare with the onset: the apex, unless that is too far for flow.
        extent: Each channel's displacement at the apex, in face units.
        strength: Its size over the least that counted at the time.
    """

    onset: Moment
    apex: Moment
    offset: Moment
    telling: Moment
    extent: Floats
    strength: float
    truncated: bool = False
    during_speech: bool = False

    @property
    def duration_s(self) -> float:
        return self.offset.time_s - self.onset.time_s

    @property
    def amplitude(self) -> float:
        return float(np.abs(self.extent).max())

    @property
    def brows_only(self) -> bool:
        """Whether the mouth was only talking meanwhile, and should not sway the label."""
        return self.during_speech and not self.extent[MOUTH].any()

    def overlap(self, other: Movement) -> float:
        return interval_overlap(
            (self.onset.time_s, self.offset.time_s), (other.onset.time_s, other.offset.time_s)
        )


class History:
    """Row by row, oldest first.

    Attributes:
        moments: The frames.
        times: When each row of `signal` applies, which smoothing puts a little before its frame.
        signal: Where each channel stands, counted from the face's first frame.
        head: Where the head stands in the picture, likewise, as a complex number.
    """

    def __init__(self) -> None:
        self.moments: list[Moment] = []
        self._rows = np.empty((0, 2 + CHANNELS))  # the frame's time, the row's time, the signal
        self._raw: list[Floats] = []
        self.head = np.empty(0, complex)

    @property
    def times(self) -> Floats:
        return self._rows[:, 1]

    @property
    def signal(self) -> Floats:
        return self._rows[:, 2:]

    def append(self, moment: Moment, step: Floats, head_step: complex) -> None:
        row = np.concatenate([[moment.time_s], step + (self._raw[-1][1:] if self._raw else 0)])
        self._raw = [old for old in self._raw if old[0] > moment.time_s - _SMOOTHING_S] + [row]
        head = head_step + (self.head[-1] if self.moments else 0)

        kept = self.index(moment.time_s - SPAN_S)
        self.moments = [*self.moments[kept:], moment]
        smoothed = np.concatenate([[moment.time_s], np.add.reduce(self._raw) / len(self._raw)])
        self._rows = np.concatenate([self._rows[kept:], [smoothed]])
        self.head = np.concatenate([self.head[kept:], [head]])

    def index(self, time_s: float) -> int:
        """The first row at or after `time_s`."""
        return int(self.times.searchsorted(time_s))

    def telling(self, onset: int, apex: int, channels: slice) -> Moment:
        """The frame of this rise that shows it best, going by these channels."""
        rise = self.signal[onset : apex + 1, channels] - self.signal[onset, channels]
        return self.moments[onset + telling_row(rise)]

    def nearest(self, time_s: float) -> int:
        """The row whose frame is nearest to `time_s`."""
        return int(np.abs(self._rows[:, 0] - time_s).argmin())
