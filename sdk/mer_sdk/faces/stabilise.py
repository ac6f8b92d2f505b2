"""Sub-pixel rigid alignment of one face between two frames.

Landmarks jitter by as much as a micro-expression moves, so this aligns the pixels instead, on the
parts of the face that expressions move least.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Points
from mer_sdk.faces.geometry import Pose, Window
from mer_sdk.faces.patch import Patch
from mer_sdk.jit import kernel
from mer_sdk.motion import FlowSettings, optical_flow

VIEW = Window(size=80, span=2.5, top=-0.8)
"""The small picture on which every frame's work is done."""

SAME_FACE = 0.74
"""A likeness that two people do not reach."""

_LEVELS = 3
_MORPH = FlowSettings(levels=((1, 30, 0.1), (2, 30, 0.1)))
_CONTRAST_BOX = (13, 13)
_CONTRAST_FLOOR = 0.04  # of the local brightness; keeps the noise of plain skin from being enlarged


def rigidity(points: Points) -> Floats:
    """How much each place counts in alignment: nose and temples most, the eyes not at all."""
    x, y = np.abs(points.real), points.imag
    face = np.exp(-(((x / 0.95) ** 2 + ((y - 0.4) / 1.1) ** 2) ** 4))
    middle = np.exp(-(((y - 0.3) / 0.38) ** 4))
    eyes = np.exp(-((((x - 0.5) / 0.3) ** 2 + (y / 0.2) ** 2) ** 2))
    return (face * (0.15 + middle) * (1 - eyes)).astype(np.float32)


def _weight_pyramid() -> list[Floats]:
    weights = [rigidity(VIEW.points())]
    while len(weights) < _LEVELS:
        weights.append(cv2.pyrDown(weights[-1]))
    return [np.where(level > 0.05, level, 0).astype(np.float32) for level in weights]


_WEIGHTS = _weight_pyramid()
_TEXTURE_WEIGHTS = np.sqrt(_WEIGHTS[0])


@dataclass(frozen=True)
class View:
    """A patch seen through `VIEW` with its lighting taken out, as a pyramid from full size down."""

    levels: list[Floats]

    @classmethod
    def of(cls, patch: Patch) -> View:
        grey = cv2.GaussianBlur(patch.render_smooth(VIEW).astype(np.float32), (3, 3), 0.7)
        brightness = cv2.blur(grey, _CONTRAST_BOX)
        detail = grey - brightness
        energy = cv2.blur(detail * detail, _CONTRAST_BOX)
        levels = [detail / np.sqrt(energy + (_CONTRAST_FLOOR * brightness) ** 2 + 1)]
        while len(levels) < _LEVELS:
            levels.append(cv2.pyrDown(levels[-1]))
        return cls(levels)

    @property
    def pixels(self) -> Floats:
        return self.levels[0]

    @cached_property
    def texture(self) -> Floats:
        """The rigid parts' finest detail, as a unit vector. Coarser detail is every face's."""
        fine = (self.pixels - cv2.GaussianBlur(self.pixels, (5, 5), 1)) * _TEXTURE_WEIGHTS
        return fine.ravel() / np.float32(cv2.norm(fine) + 1e-6)

    def likeness(self, other: View) -> float:
        """Near 1 for one face a frame apart; about 0.35, and seldom over 0.65, for two people."""
        return float(self.texture @ other.texture)

    def morphed_onto(self, other: View) -> View:
        """This view bent to match `other` as well as optical flow can."""
        first, second = (cv2.convertScaleAbs(view.pixels, None, 40, 128) for view in (other, self))
        rows, columns = np.indices(first.shape, np.float32)
        u, v = cv2.split(optical_flow(first, second, _MORPH))
        bent = cv2.remap(
            self.pixels, columns + u, rows + v, cv2.INTER_CUBIC, None, cv2.BORDER_REPLICATE
        )
        return View([bent])


def stabilise(patch: Patch, reference: View) -> Patch:
    """`patch` with its pose corrected, so that its view lies on `reference`."""
    view = View.of(patch)
    scale, shift = 1 + 0j, 0j
    for depth in reversed(range(_LEVELS)):
        scale, shift = _refine(
            reference.levels[depth], view.levels[depth], _WEIGHTS[depth], scale, 2 * shift
        )
    return patch.moved(VIEW.to_face @ Pose(scale, shift) @ VIEW.to_face.inverse())


@kernel
def _refine(
    reference: Floats, image: Floats, weights: Floats, scale: complex, shift: complex
) -> tuple[complex, complex]:
    """Gauss-Newton steps toward image(scale * z + shift) = reference(z), with Cauchy weights."""
    size = len(reference)
    centre = size / 2
    for _ in range(6):
        # The normal equations for the changes of scale, angle, x and y. The damping keeps a blank
        # view where it is.
        system = np.eye(4, 5) * 0.05
        for y in range(1, size - 1):
            for x in range(1, size - 1):
                if weights[y, x] == 0:
                    continue
                at = scale * complex(x, y) + shift
                if not (0 <= at.real < size - 1 and 0 <= at.imag < size - 1):
                    continue
                i, j = int(at.imag), int(at.real)
                upper = image[i, j] + (at.real - j) * (image[i, j + 1] - image[i, j])
                lower = image[i + 1, j] + (at.real - j) * (image[i + 1, j + 1] - image[i + 1, j])
                error = upper + (at.imag - i) * (lower - upper) - reference[y, x]
                weight = weights[y, x] / (1 + 4 * error * error)
                gx = (reference[y, x + 1] - reference[y, x - 1]) / 2
                gy = (reference[y + 1, x] - reference[y - 1, x]) / 2
                dx, dy = x / centre - 1, y / centre - 1
                row = (gx * dx + gy * dy, gy * dx - gx * dy, float(gx), float(gy), error)
                for a in range(4):
                    for b in range(5):
                        system[a, b] += weight * row[a] * row[b]
        for a in range(4):  # Gauss-Jordan; np.linalg would make Numba depend on SciPy
            for b in range(4):
                if a != b:
                    factor = system[b, a] / system[a, a]
                    for c in range(5):
                        system[b, c] -= factor * system[a, c]
        turn = complex(system[0, 4] / system[0, 0], system[1, 4] / system[1, 1])
        move = complex(system[2, 4] / system[2, 2], system[3, 4] / system[3, 3])
        # The step was solved for the reference, so the image takes its inverse.
        scale /= 1 + turn / centre
        shift -= scale * (move - turn * (1 + 1j))
        if abs(turn) + abs(move) < 0.1:
            break
    return scale, shift
