"""How a face's signal behaves between events, which decides how much movement counts."""

import math

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.jit import kernel
from mer_sdk.spotting.history import SPAN_S, History
from mer_sdk.spotting.signal import BROWS, CHANNELS, CHIN

_LAG_S = 0.12
_MEASURE_EVERY_S = 0.15
# Distances between the pupils, summed in squares over the channels.
_PULSE_FLOOR = 0.008
_PULSE_MARGIN = 3.1
_HOLD_FLOOR = 0.03
_HOLD_MARGIN = 4

# Which channels are the brows' and which the mouth's. They are clipped apart, or a brow flash would
# pass as small beside speech.
_PARTS = np.eye(2)[(np.arange(CHANNELS) >= BROWS.stop).astype(int)]

_SYLLABLE = 0.012  # the least that the chin moves in one
_SPEECH_WINDOW_S = 1.5
_SPEECH_TURNS = 4
_SPEECH_LINGERS_S = 1.0  # a pause for breath is still speech


class Noise:
    """Grain, sway and speech each stir the channels in their own few patterns. It learns those.

    Attributes:
        whitening: Maps a change of the signal to a vector whose length is 1 if it just counts.
        speaking: The mouth is too busy to judge, so `whitening` leaves it out.
    """

    def __init__(self, sensitivity: float) -> None:
        self.whitening = np.zeros((CHANNELS, CHANNELS))
        self.speaking = False
        self._sensitivity = sensitivity
        self._variances = [0.0] * CHANNELS
        self._measured_s = self._spoke_s = -math.inf

    @property
    def watched(self) -> slice:
        """The channels in which a brief movement can be told from noise."""
        return BROWS if self.speaking else slice(None)

    def update(self, history: History) -> None:
        now_s = history.times[-1]
        if now_s - self._measured_s < _MEASURE_EVERY_S:
            return
        self._measured_s = now_s
        chin = history.signal[history.index(now_s - _SPEECH_WINDOW_S) :, CHIN]
        if _count_turns(chin.copy(), _SYLLABLE) >= _SPEECH_TURNS:
            self._spoke_s = now_s
        self.speaking = bool(now_s - self._spoke_s < _SPEECH_LINGERS_S)

        covariance = _covariance(history)
        self._variances = covariance.diagonal().tolist()
        spread = _PULSE_FLOOR**2 * np.eye(CHANNELS) + _PULSE_MARGIN**2 * covariance
        # This root is triangular, so its brow columns hold what the mouth does not explain: the jaw
        # drags the alignment, and with it the brows' signal.
        root = np.linalg.cholesky(np.linalg.inv(spread))
        self.whitening = np.ascontiguousarray(self._sensitivity * root[:, self.watched])

    def least_hold(self, channels: slice) -> float:
        """The smallest stroke of these channels that counts."""
        variances = self._variances[channels]
        pace = math.sqrt(sum(variances) / len(variances))
        return math.hypot(_HOLD_FLOOR, _HOLD_MARGIN * pace) / self._sensitivity


def _covariance(history: History) -> Floats:
    """Of the changes over a short lag, each clipped to their median: an event is not noise."""
    times, signal = history.times, history.signal
    earlier = np.minimum(times.searchsorted(times - _LAG_S), np.arange(-1, len(times) - 1))
    changes = signal - signal[np.maximum(earlier, 0)]
    # Time before the face appeared counts as still, or a short clip would drown its own event.
    filled = min((times[-1] - times[0]) / SPAN_S, 1)
    middle = int(len(times) * (0.25 + 0.25 * filled))
    sizes = np.sqrt(np.square(changes) @ _PARTS) + 1e-9
    changes *= np.minimum(np.sort(sizes, axis=0)[middle] / sizes, 1) @ _PARTS.T
    return changes.T @ changes / len(changes)


@kernel
def _count_turns(values: Floats, least: float) -> int:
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
