"""One face's spotter: how much movement counts just now, and what has been reported already."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.spotting.history import SPAN_S, History, Moment, Movement
from mer_sdk.spotting.holds import HoldFinder
from mer_sdk.spotting.pulses import PulseFinder
from mer_sdk.spotting.signal import BROWS, CHANNELS, CHIN, MOUTH

# In distances between the pupils, summed in squares over the channels.
_PULSE_FLOOR = 0.012
_HOLD_FLOOR = 0.03
_NOISE_MARGIN = 5
_NOISE_LAG_S = 0.12
_NOISE_EVERY_S = 0.15
_SYLLABLE = 0.012  # the least that the chin moves in one
_SPEECH_WINDOW_S = 1.5
_SPEECH_TURNS = 4
_SPEECH_LINGERS_S = 1.0  # a pause for breath is still speech
_SAME_EVENT = 0.4  # overlap


class Spotter:
    """Causal: a movement is returned about 0.2 s after it ends.

    Attributes:
        speaking: The mouth is too busy to judge, so only the brows are watched.
    """

    def __init__(self, sensitivity: float = 1) -> None:
        self.speaking = False
        self._sensitivity = sensitivity
        self._history = History()
        self._pulses = PulseFinder()
        self._brow_holds, self._mouth_holds = HoldFinder(BROWS), HoldFinder(MOUTH)
        self._noise = np.zeros(CHANNELS)
        self._measured_s = self._spoke_s = -math.inf
        self._reported: deque[Movement] = deque(maxlen=4)

    def push(self, moment: Moment, step: Floats, head_step: complex) -> list[Movement]:
        """Take one frame, with how far each channel and the head moved since the last."""
        self._history.append(moment, step, head_step)
        if moment.time_s - self._measured_s >= _NOISE_EVERY_S:
            self._measured_s = moment.time_s
            self._measure_noise()
            self._listen()
        return self._find(last=False)

    def flush(self) -> list[Movement]:
        """What was still under way."""
        return self._find(last=True) if self._history.moments else []

    def _measure_noise(self) -> None:
        """The median pace of each channel, which one expression hardly changes and speech does."""
        times, signal = self._history.times, self._history.signal
        earlier = np.minimum(
            times.searchsorted(times - _NOISE_LAG_S), np.arange(-1, len(times) - 1)
        )
        changes = np.sort(np.abs(signal - signal[np.maximum(earlier, 0)]), axis=0)
        # Time before the face appeared counts as still, or a short clip would drown its own event.
        filled = min((times[-1] - times[0]) / SPAN_S, 1)
        self._noise = changes[int(len(times) * 0.5 * filled)]

    def _listen(self) -> None:
        """Speech is a chin that keeps changing direction."""
        history, now_s = self._history, self._history.times[-1]
        chin = history.signal[history.index(now_s - _SPEECH_WINDOW_S) :, CHIN]
        if _count_turns(chin.tolist(), _SYLLABLE) >= _SPEECH_TURNS:
            self._spoke_s = now_s
        self.speaking = now_s - self._spoke_s < _SPEECH_LINGERS_S

    def _find(self, *, last: bool) -> list[Movement]:
        history, margin = self._history, _NOISE_MARGIN * self._noise
        floor = np.hypot(_PULSE_FLOOR, margin) / self._sensitivity
        if self.speaking:
            floor[MOUTH] = math.inf

        found = [pulse] if (pulse := self._pulses.find(history, floor, last=last)) else []
        for finder, part in ((self._mouth_holds, MOUTH), (self._brow_holds, BROWS)):
            if pulse:
                finder.skip(pulse)
            least = math.hypot(_HOLD_FLOOR, np.median(margin[part])) / self._sensitivity
            for hold in finder.find(history, least, last=last):
                found.append(hold)
                if not hold.truncated:
                    self._pulses.skip(hold)

        fresh = []
        for movement in found:
            if all(movement.overlap(other) < _SAME_EVENT for other in self._reported):
                self._reported.append(movement)
                fresh.append(replace(movement, during_speech=self.speaking))
        return fresh


def _count_turns(values: list[float], least: float) -> int:
    """How often the values change direction, counting only swings of more than `least`."""
    low = high = values[0]
    heading, turns = 0, 0
    for value in values:
        low, high = min(low, value), max(high, value)
        now = 1 if value - low > least else -1 if high - value > least else 0
        if now:
            turns += now == -heading
            heading, low, high = now, value, value
    return turns
