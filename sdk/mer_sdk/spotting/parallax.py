"""Takes out of the signal what merely follows from the head's travel.

A head turns on the neck, so as it crosses the picture its features slide in proportion. How far
depends on the face, and a shaking camera adds none, so the proportion is fitted as it goes.
"""

import math

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.jit import kernel
from mer_sdk.spotting.signal import CHANNELS

_MEMORY_S = 3.0
_RIDGE = 0.05  # a second of travel at a fifth of the pupils' distance counts about as much


class Parallax:
    def __init__(self) -> None:
        # The head's x and y speeds times its x and y steps, and then times each channel's.
        self._sums = np.zeros((2, 2 + CHANNELS))
        self._time_s = -math.inf

    def removed_from(self, step: Floats, head_step: complex, time_s: float) -> Floats:
        elapsed_s, self._time_s = time_s - self._time_s, time_s
        kept = math.exp(-elapsed_s / _MEMORY_S)
        return _residual(self._sums, kept, head_step / elapsed_s, head_step, step)


@kernel
def _residual(sums: Floats, kept: float, speed: complex, head: complex, step: Floats) -> Floats:
    """Add a frame to the least-squares fit, and return what that does not explain of its step."""
    for column in range(sums.shape[1]):
        seen = head.real if column == 0 else head.imag if column == 1 else step[column - 2]
        sums[0, column] = kept * sums[0, column] + speed.real * seen
        sums[1, column] = kept * sums[1, column] + speed.imag * seen
    xx, xy, yy = sums[0, 0] + _RIDGE, sums[0, 1], sums[1, 1] + _RIDGE
    x = (yy * head.real - xy * head.imag) / (xx * yy - xy * xy)
    y = (xx * head.imag - xy * head.real) / (xx * yy - xy * xy)
    residual = np.empty_like(step)
    for channel in range(len(step)):
        residual[channel] = step[channel] - x * sums[0, 2 + channel] - y * sums[1, 2 + channel]
    return residual
