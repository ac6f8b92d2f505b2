"""A face's many channels of movement as one number, for people to look at. It decides nothing."""

import math
from collections import deque

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.spotting.signal import CHANNELS

_SAMPLE_EVERY_S = 0.2
_SAMPLES = 20


class Trace:
    """Rest is the median of the last four seconds, which follows drift but not an expression."""

    def __init__(self) -> None:
        self._now = self._rest = np.zeros(CHANNELS)
        self._samples: deque[Floats] = deque(maxlen=_SAMPLES)
        self._sampled_s = -math.inf

    @property
    def motion(self) -> float:
        """How far the channel that has moved most is from rest, in face units."""
        return max(map(abs, (self._now - self._rest).tolist()))

    def advance(self, step: Floats, time_s: float) -> None:
        self._now = self._now + step
        if time_s - self._sampled_s >= _SAMPLE_EVERY_S:
            self._sampled_s = time_s
            self._samples.append(self._now)
            self._rest = np.sort(self._samples, axis=0)[len(self._samples) // 2]
