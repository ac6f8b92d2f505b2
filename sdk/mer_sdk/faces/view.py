"""The small, evenly lit picture of a face on which every frame's work is done."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image, Points
from mer_sdk.faces.geometry import Window
from mer_sdk.faces.patch import Patch
from mer_sdk.jit import kernel
from mer_sdk.motion import FlowSettings, optical_flow

VIEW = Window(size=80, span=2.5, top=-0.8)

SAME_FACE = 0.74
"""A likeness that two people do not reach."""

_MORPH = FlowSettings(levels=((1, 30, 0.1), (2, 30, 0.1)))
_CONTRAST_FLOOR = np.float32(0.04)  # of the local brightness; keeps plain skin's noise small
_index = np.uint64


def rigidity(points: Points) -> Floats:
    """How much each place counts in alignment: nose and temples most, the eyes not at all."""
    x, y = np.abs(points.real), points.imag
    face = np.exp(-(((x / 0.95) ** 2 + ((y - 0.4) / 1.1) ** 2) ** 4))
    middle = np.exp(-(((y - 0.3) / 0.38) ** 4))
    return (face * (0.15 + middle) * (1 - _eyes(points))).astype(np.float32)


def _eyes(points: Points) -> Floats:
    return np.exp(-((((np.abs(points.real) - 0.5) / 0.3) ** 2 + (points.imag / 0.2) ** 2) ** 2))


def pyramid(picture: Floats) -> list[Floats]:
    """A view's three levels, from full size down."""
    half = cv2.pyrDown(picture)
    return [picture, half, cv2.pyrDown(half)]


WEIGHTS = [level * (level > 0.05) for level in pyramid(rigidity(VIEW.points()))]
"""`rigidity` at each level."""

_TEXTURE_WEIGHTS = np.sqrt(WEIGHTS[0])
_BUT_THE_EYES = (pyramid(_eyes(VIEW.points()))[-1] < 0.1).astype(np.uint8)
# Tuples, so that a kernel is compiled for each length and unrolls it.
_SOFT = tuple(map(np.float32, cv2.getGaussianKernel(3, 0.7).flat))
_COARSE = tuple(map(np.float32, cv2.getGaussianKernel(5, 1).flat))
_AROUND = (np.float32(1 / 13),) * 13


@dataclass(frozen=True)
class View:
    """A patch seen through `VIEW`, with its lighting taken out."""

    pixels: Floats

    @classmethod
    def of(cls, patch: Patch) -> View:
        return cls(_contrast(patch.render_smooth(VIEW)))

    @cached_property
    def levels(self) -> list[Floats]:
        return pyramid(self.pixels)

    @cached_property
    def texture(self) -> Floats:
        """The rigid parts' finest detail, as a unit vector. Coarser detail is every face's."""
        fine = ((self.pixels - _filtered(self.pixels, _COARSE)) * _TEXTURE_WEIGHTS).ravel()
        return fine * (1 / math.sqrt(fine @ fine + 1e-12))

    def likeness(self, other: View) -> float:
        """Near 1 for one face a frame apart; about 0.35, and seldom over 0.65, for two people."""
        return float(self.texture @ other.texture)

    def change(self, other: View) -> float:
        """Where the two differ most, blinks aside: about 0.1 from noise, and 1 under a hand."""
        return cv2.norm(self.levels[-1], other.levels[-1], cv2.NORM_INF, _BUT_THE_EYES)

    def morphed_onto(self, other: View) -> View:
        """This view bent to match `other` as well as optical flow can."""
        first, second = (cv2.convertScaleAbs(view.pixels, None, 40, 128) for view in (other, self))
        rows, columns = np.indices(first.shape, np.float32)
        u, v = cv2.split(optical_flow(first, second, _MORPH))
        bent = cv2.remap(
            self.pixels, columns + u, rows + v, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        return View(bent)


def _contrast(picture: Image) -> Floats:
    """Each pixel's difference from those around it, over the size of such differences there."""
    grey = _filtered(picture.astype(np.float32), _SOFT)
    brightness = _filtered(grey, _AROUND)
    detail = grey - brightness
    return _normalised(detail, _filtered(detail * detail, _AROUND), brightness)


@kernel
def _normalised(detail: Floats, energy: Floats, brightness: Floats) -> Floats:
    for y in range(len(detail)):
        for x in range(len(detail)):
            floor = _CONTRAST_FLOOR * brightness[y, x]
            detail[y, x] /= np.sqrt(energy[y, x] + floor * floor + np.float32(1))
    return detail


@kernel
def _filtered(picture: Floats, taps: tuple[np.float32, ...]) -> Floats:
    """cv2.sepFilter2D. On so small a picture, calling OpenCV costs more than the sums do."""
    size, reach = len(picture), len(taps) // 2
    wide = size + 2 * reach
    padded = np.empty((wide, wide), np.float32)
    for y in range(wide):
        row = picture[size - 1 - abs(size - 1 - abs(y - reach))]
        for x in range(size):
            padded[y, _index(x + reach)] = row[x]
        for x in range(reach):
            padded[y, x], padded[y, wide - 1 - x] = row[reach - x], row[size - 1 - reach + x]
    sums = _sums(_sums(padded.ravel(), taps, _index(wide)), taps, _index(1))
    out = np.empty_like(picture)
    for y in range(size):
        for x in range(size):
            out[y, x] = sums[_index(y * wide + x)]
    return out


@kernel
def _sums(values: Floats, taps: tuple[np.float32, ...], gap: np.uint64) -> Floats:
    """Of each value and those after it, `gap` apart, as one long row that LLVM vectorises."""
    sums = np.empty(len(values) - (len(taps) - 1) * np.int64(gap), np.float32)
    for i in range(len(sums)):
        total = np.float32(0)
        for k in range(len(taps)):
            total += taps[k] * values[_index(i) + _index(k) * gap]
        sums[i] = total
    return sums
