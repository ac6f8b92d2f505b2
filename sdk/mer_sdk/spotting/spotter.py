"""One face's spotter: its finders, and what they have reported already."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.moments import Moment
from mer_sdk.spotting.history import History, Movement
from mer_sdk.spotting.holds import HoldFinder
from mer_sdk.spotting.noise import Noise
from mer_sdk.spotting.parallax import Parallax
from mer_sdk.spotting.pulses import PulseFinder
from mer_sdk.spotting.signal import BROWS, CORNERS, MOUTH

_LOOK_EVERY_S = 0.025  # a fast camera's frames all count, but need not each be searched
_SAME_EVENT = 0.4  # overlap
_RELEASE_S = 0.25
_EMPHASIS = 0.1  # a speaker's brows that jump this far are stressing a word


class Spotter:
    """Causal: a movement is returned about 0.2 s after it ends."""

    def __init__(self, sensitivity: float = 1) -> None:
        self._parallax = Parallax()
        self._history = History()
        self._noise = Noise(sensitivity)
        self._pulses = PulseFinder()
        self._holds = HoldFinder(MOUTH), HoldFinder(BROWS)
        self._reported: deque[Movement] = deque(maxlen=4)
        self._looked_s = -math.inf

    @property
    def speaking(self) -> bool:
        """Whether the mouth is too busy to judge, so that only the brows are watched closely."""
        return self._noise.speaking

    def push(self, moment: Moment, step: Floats, head_step: complex) -> list[Movement]:
        """Take one frame, with how far each channel and the head moved since the last."""
        step = self._parallax.removed_from(step, head_step, moment.time_s)
        self._history.append(moment, step, head_step)
        if moment.time_s - self._looked_s < _LOOK_EVERY_S:
            return []
        self._looked_s = moment.time_s
        self._noise.update(self._history)
        return self._find(last=False)

    def flush(self) -> list[Movement]:
        """What was still under way."""
        return self._find(last=True)

    def _find(self, *, last: bool) -> list[Movement]:
        pulse = self._pulses.find(self._history, self._noise, last=last)
        emphasis = pulse and self.speaking and pulse.amplitude > _EMPHASIS
        found = [pulse] if pulse and not emphasis else []
        for finder in self._holds:
            if pulse and pulse.extent[finder.channels].any():
                finder.skip(pulse)
            for hold in finder.find(
                self._history, self._noise.least_hold(finder.channels), last=last
            ):
                if self.speaking and _could_be_speech(hold):
                    continue
                found.append(hold)
                if not hold.truncated:
                    self._pulses.skip(hold)

        fresh = []
        for movement in found:
            if not any(_is_echo(movement, other) for other in self._reported):
                self._reported.append(movement)
                fresh.append(replace(movement, during_speech=self.speaking))
        return fresh


def _is_echo(movement: Movement, earlier: Movement) -> bool:
    """The same event again, or its release as another part of the face felt it."""
    elsewhere = not (movement.extent * earlier.extent).any()
    in_release = 0 < earlier.offset.time_s - movement.onset.time_s < _RELEASE_S
    return movement.overlap(earlier) >= _SAME_EVENT or (elsewhere and in_release)


def _could_be_speech(hold: Movement) -> bool:
    """Speech opens, closes and rounds the mouth. What it does not do is lift the corners."""
    lift = -hold.extent[CORNERS].mean()
    return bool(hold.extent[MOUTH].any() and lift < 0.5 * np.abs(hold.extent).max())
