"""Where a rise began or a fall ended, on a curve of no particular shape."""

import statistics
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats

_LEVEL_FOR_S = 0.1
_STILL_FALLING = 0.12  # of the depth so far, within `_LEVEL_FOR_S`
# From 20% of the height to the foot takes this share of the time from 80% to 20%. A straight ramp
# gives 0.33 and a half cosine 0.72.
_TAIL = 0.55


@dataclass(frozen=True, slots=True)
class Flank:
    """One side of a peak: the time of its foot, and the peak's height above that foot."""

    foot_s: float
    height: float


def trace_flank(times: Floats, curve: Floats) -> Flank | None:
    """Follow `curve` from its peak, at index 0, until it levels out. Time may run either way."""
    away_s, depth = np.abs(times - times[0]), curve[0] - curve
    if depth.max() <= 0:
        return None
    for foot in np.flatnonzero(depth >= 0.75 * depth.max()):
        beyond = depth[foot : max(away_s.searchsorted(away_s[foot] + _LEVEL_FOR_S) + 1, foot + 2)]
        if beyond.max() - depth[foot] < _STILL_FALLING * beyond.max():
            break
    height = float(max(statistics.median(beyond.tolist()), depth[foot]))

    def crossing_s(share: float) -> float:
        after = int(np.argmax(depth >= share * height))
        return np.interp(share * height, depth[after - 1 : after + 1], times[after - 1 : after + 1])

    shoulder_s, knee_s = crossing_s(0.2), crossing_s(0.8)
    return Flank(float(knee_s + _TAIL * (knee_s - shoulder_s)), height)
