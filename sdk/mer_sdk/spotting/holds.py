"""Longer movements: one stroke goes out, the face holds, and a later stroke comes back."""

import math
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.moments import Moment
from mer_sdk.spotting.flanks import trace_flank
from mer_sdk.spotting.history import History, Movement
from mer_sdk.spotting.signal import symmetric_part

MAX_EVENT_S = 4.0
_MIN_HOLD_S = 0.55  # anything shorter is the pulse finder's to accept or refuse
_MAX_STROKE_S = 1.2
_SETTLE_S = 0.15
_LOOK_EVERY_S = 0.09
_UNRETURNED_MARGIN = 1.8
_MAX_OPEN = 3
_FORGET_S = 60
_RETURNED = 0.4  # of its extent, left when a hold counts as over
_HEAD_LEAK = 0.3  # of the head's travel, which a turn can pass off as movement of the skin


@dataclass
class _Hold:
    """A stroke that has not come back. `level` is the share of its extent that is still held."""

    onset: Moment
    apex: Moment
    telling: Moment
    extent: Floats
    floor: float
    level: float = 1
    reported: bool = False

    def until(self, offset: Moment, *, truncated: bool) -> list[Movement]:
        # Half the evidence is the return. Without one, a small stroke may be no more than drift.
        least = self.floor * (_UNRETURNED_MARGIN if truncated else 1)
        strength = float(np.linalg.norm(self.extent)) / least
        movement = Movement(
            self.onset, self.apex, offset, self.telling, self.extent, strength, truncated
        )
        fresh = not self.reported and movement.duration_s >= _MIN_HOLD_S
        self.reported = True
        return [movement] if fresh and strength >= 1 else []


class HoldFinder:
    """Watches one part of the face. Holds may nest, as when a smile is broadened for a moment."""

    def __init__(self, channels: slice) -> None:
        self.channels = channels
        # Over a second or more a head turns and tilts, which shows up as lopsided movement.
        self._part = symmetric_part(channels)
        self._since_s = -math.inf  # the end of the last stroke
        self._looked_s = -math.inf
        self._open: list[_Hold] = []

    def find(self, history: History, floor: float, *, last: bool = False) -> list[Movement]:
        """The holds that have just ended or run out of time. `floor` is the least that counts."""
        now = history.moments[-1]
        if now.time_s - self._looked_s < _LOOK_EVERY_S and not last:
            return []
        self._looked_s, found = now.time_s, []
        if rows := self._stroke(history, floor, last):
            found = self._apply(history, *rows, floor)
        for hold in self._open:
            if last or now.time_s - hold.onset.time_s >= MAX_EVENT_S:
                found += hold.until(now, truncated=True)
        # A reported hold stays a while, so that its release is not taken for a new expression.
        self._open = [hold for hold in self._open if now.time_s - hold.onset.time_s < _FORGET_S]
        return found

    def skip(self, pulse: Movement) -> None:
        """Leave alone the two strokes that made up this pulse."""
        self._open = [hold for hold in self._open if hold.apex.time_s <= pulse.onset.time_s]
        self._since_s = max(self._since_s, pulse.offset.time_s)

    def _stroke(self, history: History, floor: float, last: bool) -> tuple[int, int, int] | None:
        """The rows where a stroke began, ended, and stood farthest, once it has stopped growing."""
        times = history.times
        first = min(history.index(max(times[-1] - _MAX_STROKE_S, self._since_s)), len(times) - 1)
        far, distances = history.farthest(first, first, self._part)
        if (distance := distances[far - first]) < floor:
            return None
        earlier = distances[: max(history.index(times[-1] - _SETTLE_S) - first + 1, 1)]
        if earlier.max() < 0.92 * distance and not last:
            return None

        away = (history.signal[first : far + 1] - history.signal[first]) @ self._part
        span, curve = times[first : far + 1], away @ away[-1]
        begins, ends = trace_flank(span[::-1], curve[::-1]), trace_flank(span, -curve)
        assert begins and ends  # the curve has risen by at least `floor`
        self._since_s = span[-1]
        begin = min(max(history.nearest(begins.foot_s), first), far - 1)
        return begin, max(history.nearest(ends.foot_s), begin + 1), far

    def _apply(
        self, history: History, begin: int, end: int, far: int, floor: float
    ) -> list[Movement]:
        """Let a stroke release, deepen or start a hold."""
        stroke = (history.signal[far] - history.signal[begin]) @ self._part
        size = float(np.linalg.norm(stroke))
        found = []
        for hold in self._open[::-1]:
            if _cosine(stroke, hold.extent) < -0.4:
                released = min(-stroke @ hold.extent / (hold.extent @ hold.extent), hold.level)
                stroke, hold.level = stroke + released * hold.extent, hold.level - released
                if hold.level < _RETURNED:
                    self._open = [other for other in self._open if other is not hold]
                    found += hold.until(history.moments[end], truncated=False)

        # What is left over is a new movement, unless it is a release's slack or the head's doing.
        travel = abs(history.head[far] - history.head[begin])
        if np.linalg.norm(stroke) < max(floor, 0.7 * size, _HEAD_LEAK * travel):
            return found
        latest = self._open[-1] if self._open else None
        if latest and not latest.reported and _cosine(stroke, latest.extent) > 0.6:
            extent = latest.level * latest.extent + stroke
            if np.linalg.norm(extent) > np.linalg.norm(latest.extent):
                latest.apex = history.moments[far]
                if np.linalg.norm(latest.extent) < 0.4 * np.linalg.norm(extent):
                    latest.telling = history.telling(begin, far, self.channels)
            latest.extent, latest.level = extent, 1
        else:
            telling = history.telling(begin, far, self.channels)
            onset, apex = history.moments[begin], history.moments[far]
            self._open.append(_Hold(onset, apex, telling, stroke, floor))
            if len(self._open) > _MAX_OPEN:
                found += self._open.pop(0).until(history.moments[begin], truncated=True)
        return found


def _cosine(a: Floats, b: Floats) -> float:
    return float(a @ b / (np.linalg.norm(a) * np.linalg.norm(b) + 1e-12))
