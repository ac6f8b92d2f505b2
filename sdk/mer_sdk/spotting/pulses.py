"""Brief movements: a rise and a return along one line, between two stretches of calm."""

import math
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.spotting.flanks import Flank, trace_flank
from mer_sdk.spotting.history import History, Movement
from mer_sdk.spotting.noise import Noise
from mer_sdk.spotting.signal import CHANNELS

_MAX_PULSE_S = 0.8
_MAX_FLANK_S = 0.5
_CALM_BEFORE_S = 0.3
_CALM_AFTER_S = 0.19
_MAX_DELAY_S = 0.3
_MAX_UNREST = 0.5  # of the pulse's height, in the calm on either side
_MIN_RETURN = 0.5  # of the higher flank, for the lower
_SPEAKERS_SLACK = 0.65
_HEAD_LEAK = 0.3  # of the head's swing, which a nod can pass off as movement of the skin
# Drift makes slow bumps, so the longer a pulse is, the higher it must be.
_DURATIONS_S, _LEAST_HEIGHTS = (0, 0.5, 0.65), (1, 1.15, 1.7)
_LEAST_STRENGTH_UNCALMED = 1.5


@dataclass(frozen=True)
class _Peak:
    """The signal seen along one line, on which 1 just counts, and its highest point."""

    curve: Floats
    row: int
    rise: Flank
    fall: Flank

    @property
    def height(self) -> float:
        return min(self.rise.height, self.fall.height)

    @property
    def duration_s(self) -> float:
        return self.fall.foot_s - self.rise.foot_s

    @property
    def strength(self) -> float:
        return self.height / float(np.interp(self.duration_s, _DURATIONS_S, _LEAST_HEIGHTS))


class PulseFinder:
    def __init__(self) -> None:
        self._since_s = -math.inf  # no rise may begin before the last movement ended

    def skip(self, hold: Movement) -> None:
        """The release of a hold is not the rise of a pulse, even if the hold is taken up again."""
        self._since_s = max(self._since_s, hold.offset.time_s)

    def find(self, history: History, noise: Noise, *, last: bool = False) -> Movement | None:
        """The pulse that has just ended, if any. With `last`, it does not wait for calm."""
        times = history.times
        first = history.index(max(times[-1] - _MAX_FLANK_S - _CALM_AFTER_S, self._since_s))
        if first >= len(times) - 1:
            return None
        far, distances = history.farthest(-1, first, noise.whitening)
        if distances[far - first] < 1:  # as in most frames
            return None
        white = history.signal @ noise.whitening
        if not (peak := self._trace(history, white, white[far] - white[-1], first, last)):
            return None
        # That line is skewed by drift. The one from between the feet to the top is not.
        feet = [history.nearest(peak.rise.foot_s), history.nearest(peak.fall.foot_s)]
        line = white[peak.row] - white[feet].mean(axis=0)
        if not (peak := self._trace(history, white, line, first, last)):
            return None

        apex = min(max(history.nearest(times[peak.row]), 1), len(times) - 2)
        onset = min(history.nearest(peak.rise.foot_s), apex - 1)
        offset = max(history.nearest(peak.fall.foot_s), apex + 1)
        moments = history.moments
        calm_s = moments[-1].time_s - moments[offset].time_s
        may_skip_calm = last and peak.strength >= _LEAST_STRENGTH_UNCALMED
        if (calm_s < _CALM_AFTER_S and not may_skip_calm) or calm_s > _MAX_DELAY_S:
            return None
        if not self._stands_out(history, peak, onset, offset):
            return None
        # Back along this line but off somewhere else is two movements, not one. A speaker's brows
        # are seldom still, so they are held to more.
        slack = max(peak.height, 1.2) * (_SPEAKERS_SLACK if noise.speaking else 1)
        if np.linalg.norm(white[offset] - white[onset]) > slack:
            return None

        ends, extent = [onset, offset], np.zeros(CHANNELS)
        signal = history.signal[:, noise.watched]
        extent[noise.watched] = signal[peak.row] - signal[ends].mean(axis=0)
        swing = history.head[peak.row] - np.interp(times[peak.row], times[ends], history.head[ends])
        if np.linalg.norm(extent) < _HEAD_LEAK * abs(swing):
            return None
        self._since_s = peak.fall.foot_s
        telling = history.telling(onset, apex, noise.watched)
        return Movement(
            moments[onset], moments[apex], moments[offset], telling, extent, peak.strength
        )

    def _trace(
        self, history: History, white: Floats, line: Floats, first: int, last: bool
    ) -> _Peak | None:
        if (length := math.sqrt(line @ line)) < 1:
            return None
        times, curve = history.times, white @ (line / length)
        row = first + int(curve[first:].argmax())
        start = history.index(max(times[row] - _MAX_FLANK_S, self._since_s))
        too_soon = times[-1] - times[row] < _CALM_AFTER_S and not last  # for the fall to be over
        if start >= row or too_soon:
            return None
        before = curve[start:row].tolist()
        if max(before) > curve[row] or curve[row] - min(before) < 1:
            return None
        rise = trace_flank(times[start : row + 1][::-1], curve[start : row + 1][::-1])
        fall = trace_flank(times[row:], curve[row:])
        return _Peak(curve, row, rise, fall) if rise and fall else None

    def _stands_out(self, history: History, peak: _Peak, onset: int, offset: int) -> bool:
        returned = peak.height >= _MIN_RETURN * max(peak.rise.height, peak.fall.height)
        if peak.strength < 1 or peak.duration_s > _MAX_PULSE_S or not returned:
            return False
        calm = min(history.index(max(peak.rise.foot_s - _CALM_BEFORE_S, self._since_s)), onset)
        unrest = max(np.ptp(peak.curve[calm : onset + 1]), np.ptp(peak.curve[offset:]))
        return bool(unrest <= _MAX_UNREST * peak.height)
