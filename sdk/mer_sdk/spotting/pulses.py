"""Brief movements: a rise and a return along one line, between two stretches of calm."""

import math

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.spotting.flanks import trace_flank
from mer_sdk.spotting.history import History, Movement

_MAX_PULSE_S = 0.8
_MAX_FLANK_S = 0.5
_CALM_BEFORE_S = 0.3
_CALM_AFTER_S = 0.2
_MAX_UNREST = 0.5  # of the pulse's height, in the calm on either side
_MIN_RETURN = 0.5  # of the higher flank, for the lower
_HEAD_LEAK = 0.3  # of the head's swing, which a nod can pass off as movement of the skin


class PulseFinder:
    def __init__(self) -> None:
        self._since_s = -math.inf  # no rise may begin before the last pulse ended

    def skip(self, hold: Movement) -> None:
        """The release of a hold is not the rise of a pulse, even if the hold is taken up again."""
        self._since_s = max(self._since_s, hold.offset.time_s)

    def find(self, history: History, floor: Floats, *, last: bool = False) -> Movement | None:
        """The pulse that has just ended, if any.

        Args:
            history: The face's signal.
            floor: Per channel, the movement that is just enough to count.
            last: No more frames will come, so do not wait for calm.
        """
        times, signal, now_s = history.times, history.signal, history.times[-1]
        first = history.index(max(now_s - _MAX_FLANK_S - _CALM_AFTER_S, self._since_s))
        away = (signal[first:] - signal[-1]) / floor
        squares = np.einsum("ij,ij->i", away, away)
        if len(squares) < 2 or squares.max() < 1:
            return None

        # The signal along the line from here to the farthest point, where 1 is just enough.
        peak = first + int(squares.argmax())
        curve = signal @ (away[peak - first] / math.sqrt(squares.max()) / floor)
        start = history.index(max(times[peak] - _MAX_FLANK_S, self._since_s))
        if start >= peak or curve[start:peak].max() > curve[peak]:
            return None
        rise = trace_flank(times[start : peak + 1][::-1], curve[start : peak + 1][::-1])
        fall = trace_flank(times[peak:], curve[peak:])
        if rise is None or fall is None or (now_s - fall.foot_s < _CALM_AFTER_S and not last):
            return None
        low, high = sorted([rise.height, fall.height])
        if low < max(1, _MIN_RETURN * high) or fall.foot_s - rise.foot_s > _MAX_PULSE_S:
            return None

        apex = min(max(history.nearest(times[peak]), 1), len(times) - 2)
        onset = min(history.nearest(rise.foot_s), apex - 1)
        offset = max(history.nearest(fall.foot_s), apex + 1)
        calm = min(history.index(max(rise.foot_s - _CALM_BEFORE_S, self._since_s)), onset)
        if max(np.ptp(curve[calm : onset + 1]), np.ptp(curve[offset:])) > _MAX_UNREST * low:
            return None

        if np.linalg.norm((signal[offset] - signal[onset]) / floor) > max(low, 1.2):
            return None  # back along this line, but off somewhere else: two movements, not one

        extent = np.where(
            np.isfinite(floor), signal[peak] - signal[[onset, offset]].mean(axis=0), 0
        )
        ends = [onset, offset]
        swing = history.head[peak] - np.interp(times[peak], times[ends], history.head[ends])
        if np.linalg.norm(extent) < _HEAD_LEAK * abs(swing):
            return None
        self._since_s = fall.foot_s
        moments = (history.moments[row] for row in (onset, apex, offset))
        return Movement(*moments, history.telling(onset, apex, np.isfinite(floor)), extent)
