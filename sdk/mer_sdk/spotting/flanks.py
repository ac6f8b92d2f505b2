"""Where a rise began or a fall ended, on a curve of no particular shape."""

import bisect
import statistics
from dataclasses import dataclass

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
    # Lists, because on a few dozen values NumPy's overhead is most of its time.
    start_s, stamps = times[0].item(), times.tolist()
    away_s, depths = [abs(time_s - start_s) for time_s in stamps], (curve[0] - curve).tolist()
    if (deepest := max(depths)) <= 0:
        return None
    for foot in (row for row, depth in enumerate(depths) if depth >= 0.75 * deepest):
        level = bisect.bisect_left(away_s, away_s[foot] + _LEVEL_FOR_S)
        beyond = depths[foot : max(level + 1, foot + 2)]
        if max(beyond) - depths[foot] < _STILL_FALLING * max(beyond):
            break
    height = max(statistics.median(beyond), depths[foot])

    def crossing_s(share: float) -> float:
        row = next(row for row, depth in enumerate(depths) if depth >= share * height)
        back = (depths[row] - share * height) / (depths[row] - depths[row - 1])
        return stamps[row] - back * (stamps[row] - stamps[row - 1])

    shoulder_s, knee_s = crossing_s(0.2), crossing_s(0.8)
    return Flank(knee_s + _TAIL * (knee_s - shoulder_s), height)
