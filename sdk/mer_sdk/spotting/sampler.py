"""In place of a spotter, for a model that labels still pictures."""

import math

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.moments import Moment
from mer_sdk.spotting.history import Movement
from mer_sdk.spotting.signal import CHANNELS

_ROUNDING_S = 1e-6


class Sampler:
    """Cuts a face's time into intervals, whatever it does. Each one's apex is its middle frame."""

    speaking = False

    def __init__(self, interval_s: float) -> None:
        self._interval_s = interval_s
        self._first: Moment | None = None
        self._middle: Moment | None = None
        self._last: Moment | None = None

    def push(self, moment: Moment, step: Floats, head_step: complex) -> list[Movement]:
        self._first, self._last = self._first or moment, moment
        elapsed_s = moment.time_s - self._first.time_s + _ROUNDING_S
        if elapsed_s >= self._interval_s / 2:
            self._middle = self._middle or moment
        return self._end(truncated=False) if elapsed_s >= self._interval_s else []

    def flush(self) -> list[Movement]:
        """The interval under way."""
        return [] if self._first is self._last else self._end(truncated=True)

    def _end(self, *, truncated: bool) -> list[Movement]:
        first, last = self._first, self._last
        assert first and last
        middle, self._first, self._middle = self._middle or last, last, None
        return [Movement(first, middle, last, middle, np.zeros(CHANNELS), math.inf, truncated)]
