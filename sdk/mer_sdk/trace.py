"""A face's many channels of movement as one number, for people to look at. It decides nothing."""

import math
from collections import deque

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.spotting.signal import CHANNELS

_SAMPLE_EVERY_S = 0.2
_SAMPLES = 20
_DRIFT_PER_S = 0.008  # what is no faster than this is the head, or the alignment, wandering
_HALF_HEIGHT = 0.03


class Trace:
    """Rest is the median of the last four seconds: it follows a new pose, not an expression."""

    def __init__(self) -> None:
        self._now = self._rest = np.zeros(CHANNELS)
        self._samples: deque[Floats] = deque([self._rest] * _SAMPLES, maxlen=_SAMPLES)
        self._time_s = self._sampled_s = -math.inf

    @property
    def motion(self) -> float:
        """How far the channel that has moved most is from rest, in face units."""
        return max(map(abs, (self._now - self._rest).tolist()))

    def advance(self, step: Floats, time_s: float) -> None:
        drift = _DRIFT_PER_S * min(time_s - self._time_s, 1)
        now, self._time_s = self._now + step, time_s
        self._now = np.maximum(np.minimum(self._rest, now + drift), now - drift)
        if time_s - self._sampled_s >= _SAMPLE_EVERY_S:
            self._sampled_s = time_s
            self._samples.append(self._now)
            self._rest = np.sort(self._samples, axis=0)[_SAMPLES // 2]


def motion_height(motion: float) -> float:
    """From 0 to 1 on a chart that shows a micro-expression well, and a broad smile unclipped."""
    return motion / (motion + _HALF_HEIGHT)
