"""The last two seconds of one face, and the movements that are found in them."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.moments import Moment
from mer_sdk.jit import kernel
from mer_sdk.spotting.signal import CHANNELS, MOUTH, telling_row
from mer_sdk.types import interval_overlap

SPAN_S = 2.0
_ROOM = 1024  # rows; a stream analyses at most about 210 in that time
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
        self._raw: list[tuple[float, Floats]] = []
        # The attributes are views of these, which slide along them and now and then start again.
        self._times, self._frame_times = np.empty((2, _ROOM))
        self._signal, self._head = np.empty((_ROOM, CHANNELS)), np.zeros(_ROOM, complex)
        self._show(slice(0, 0))

    def append(self, moment: Moment, step: Floats, head_step: complex) -> None:
        raw = moment.time_s, step + self._raw[-1][1] if self._raw else step
        self._raw = [old for old in self._raw if old[0] > moment.time_s - _SMOOTHING_S] + [raw]
        times, signals = zip(*self._raw, strict=True)
        head = self._head[self._rows.stop - 1] + head_step

        expired = max(self.index(moment.time_s - SPAN_S), len(self.moments) - _ROOM // 2)
        self.moments = [*self.moments[expired:], moment]
        start, row = self._rows.start + expired, self._rows.stop
        if row == _ROOM:
            for column in (self._times, self._frame_times, self._signal, self._head):
                column[: row - start] = column[start:]
            start, row = 0, row - start
        self._times[row], self._frame_times[row] = sum(times) / len(times), moment.time_s
        self._signal[row], self._head[row] = sum(signals[1:], signals[0]) / len(times), head
        self._show(slice(start, row + 1))

    def farthest(self, origin: int, first: int, matrix: Floats) -> tuple[int, Floats]:
        """The row from `first` on that is farthest from row `origin`, and each one's distance.

        Distances are measured after multiplying by `matrix`.
        """
        return _farthest(self.signal, origin, first, matrix)

    def index(self, time_s: float) -> int:
        """The first row at or after `time_s`."""
        return int(self.times.searchsorted(time_s))

    def telling(self, onset: int, apex: int, channels: slice) -> Moment:
        """The frame of this rise that shows it best, going by these channels."""
        rise = self.signal[onset : apex + 1, channels] - self.signal[onset, channels]
        return self.moments[onset + telling_row(rise)]

    def nearest(self, time_s: float) -> int:
        """The row whose frame is nearest to `time_s`."""
        return int(np.abs(self._frame_times[self._rows] - time_s).argmin())

    def _show(self, rows: slice) -> None:
        self._rows = rows
        self.times, self.signal, self.head = self._times[rows], self._signal[rows], self._head[rows]


@kernel
def _farthest(signal: Floats, origin: int, first: int, matrix: Floats) -> tuple[int, Floats]:
    distances, far = np.empty(len(signal) - first), 0
    for row in range(len(distances)):
        total = 0.0
        for column in range(matrix.shape[1]):
            along = 0.0
            for channel in range(len(matrix)):
                change = signal[first + row, channel] - signal[origin, channel]
                along += change * matrix[channel, column]
            total += along * along
        distances[row] = np.sqrt(total)
        if distances[row] > distances[far]:
            far = row
    return first + far, distances
