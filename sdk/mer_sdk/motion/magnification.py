"""Eulerian video magnification (Wu et al., 2012): band-pass each pixel in time, and add it back.

A pattern that moves by d changes a pixel by about d times its gradient. Adding alpha times that
change looks like a movement of (1 + alpha) d, as long as the result is small beside the pattern.
"""

import math
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError

# Butterworth dampings. The high-pass is of second order, since a steeper one rings after a pulse.
_HIGH_PASS = math.sqrt(2)
_LOW_PASS = (2 * math.cos(math.pi / 8), 2 * math.sin(math.pi / 8))
_NEAR_NYQUIST = 0.49  # cycles a frame


@dataclass(frozen=True, kw_only=True)
class Magnification:
    """Movements between `low_hz` and `high_hz` are enlarged about 1 + `alpha` times."""

    alpha: float = 3
    low_hz: float = 0.3
    high_hz: float = 10

    def __post_init__(self) -> None:
        if not 0 <= self.alpha <= 100:
            raise InputError(f"alpha must be from 0 to 100, got {self.alpha}")
        if not 0 < self.low_hz < self.high_hz < math.inf:
            raise InputError(f"a band needs 0 < low < high, got {self.low_hz} to {self.high_hz} Hz")


class Magnifier:
    """Magnifies one video frame by frame. It is causal, and takes the first frame to be at rest."""

    def __init__(self, settings: Magnification | None = None) -> None:
        self._settings = settings or Magnification()
        self._sections: list[_Section] = []
        self._time_s = -math.inf

    def push(self, frame: Image, time_s: float) -> Image:
        """The next uint8 frame, magnified. Times must increase, but need not be evenly spaced."""
        if not self._time_s < time_s < math.inf:
            raise InputError(
                f"time_s must be finite and increase; got {time_s} after {self._time_s}"
            )
        settings, pixels = self._settings, frame.astype(np.float32)
        step_s, self._time_s = time_s - self._time_s, time_s
        if not self._sections or self._sections[0].shape != frame.shape:
            self._sections = [_Section(settings.low_hz, _HIGH_PASS, pixels.copy())]
            self._sections += [
                _Section(settings.high_hz, damping, np.zeros_like(pixels)) for damping in _LOW_PASS
            ]
            return frame.copy()

        change, _ = self._sections[0].split(pixels, step_s)
        for section in self._sections[1:]:
            _, change = section.split(change, step_s)
        return (pixels + settings.alpha * change).round().clip(0, 255).astype(np.uint8)


class _Section:
    """A second-order filter as two trapezoidal integrators, which stays stable as steps vary."""

    def __init__(self, cutoff_hz: float, damping: float, rest: Floats) -> None:
        self.shape = rest.shape
        self._cutoff_hz, self._damping = cutoff_hz, damping
        self._high, self._band, self._low = np.zeros_like(rest), np.zeros_like(rest), rest

    def split(self, pixels: Floats, step_s: float) -> tuple[Floats, Floats]:
        """What lies above the cutoff, and what below."""
        gain = math.tan(math.pi * min(self._cutoff_hz * step_s, _NEAR_NYQUIST))
        band, low = self._band + gain * self._high, self._low + gain * self._band
        slope = self._damping + gain
        self._high = (pixels - slope * band - low) / (1 + gain * slope)
        self._band = band + gain * self._high
        self._low = low + gain * self._band
        return self._high, self._low
