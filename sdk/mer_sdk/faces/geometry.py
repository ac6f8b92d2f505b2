"""Face coordinates, and the transforms between them and pixels.

A point is a complex number. In face coordinates the origin lies between the pupils, the unit is the
distance between them, x points to the image's right and y down, so the lips are near 1j.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, TypeVar

import numpy as np

from mer_sdk.arrays import Floats, Points

_Z = TypeVar("_Z", complex, Points)

# The pupils and the middle of the mouth. The corners would make a smile look like a nearer face.
_ANCHORS = np.array([-0.5, 0.5, 1j])


class Pose(NamedTuple):  # a frame makes dozens, and a tuple is the quickest to make
    """A similarity transform, z -> scale * z + origin. The scale's angle is the rotation."""

    scale: complex
    origin: complex

    @classmethod
    def of_landmarks(cls, landmarks: Points) -> Pose:
        """Face coordinates to pixels, from both eyes, the nose and both mouth corners."""
        seen = np.array([landmarks[0], landmarks[1], landmarks[3:].mean()])
        centred = _ANCHORS - _ANCHORS.mean()
        scale = np.vdot(centred, seen) / np.vdot(centred, centred)
        return cls(complex(scale), complex(seen.mean() - scale * _ANCHORS.mean()))

    def __call__(self, points: _Z) -> _Z:
        return self.scale * points + self.origin

    def __matmul__(self, inner: Pose) -> Pose:
        """The transform that applies `inner` first, then this one."""
        return Pose(self.scale * inner.scale, self.scale * inner.origin + self.origin)

    def inverse(self) -> Pose:
        return Pose(1 / self.scale, -self.origin / self.scale)

    def toward(self, other: Pose, share: float) -> Pose:
        """The pose `share` of the way from this one to `other`."""
        return Pose(
            self.scale + share * (other.scale - self.scale),
            self.origin + share * (other.origin - self.origin),
        )

    def distance(self, other: Pose) -> float:
        """How far apart the two put a face's centre, in this one's units."""
        return abs(self(0.5j) - other(0.5j)) / abs(self.scale)

    def matrix(self) -> Floats:
        """The same transform as OpenCV's 2 x 3 matrix."""
        a, b = self.scale, self.origin
        return np.array([[a.real, -a.imag, b.real], [a.imag, a.real, b.imag]], float)


def enlargement(factor: float) -> Pose:
    """Pixels of an image to pixels of the same image resized by `factor`."""
    return Pose(factor, (factor - 1) / 2 * (1 + 1j))


@dataclass(frozen=True)
class Window:
    """A square picture of a face.

    Attributes:
        size: The side in pixels.
        span: The side in face units.
        top: The y of the top edge in face coordinates. The face is centred from left to right.
    """

    size: int
    span: float
    top: float

    @cached_property
    def doubled(self) -> Window:
        return Window(2 * self.size, self.span, self.top)

    @cached_property
    def to_face(self) -> Pose:
        """This window's pixels to face coordinates."""
        step = self.span / self.size
        return Pose(step, complex((step - self.span) / 2, self.top + step / 2))

    def points(self) -> Points:
        """The face coordinates of every pixel."""
        ramp = np.arange(self.size)
        return self.to_face(ramp + 1j * ramp[:, None])


def depth(points: Points) -> Floats:
    """How far a typical face stands out at each point, in face units: a dome with a nose."""
    x, y = points.real, points.imag
    dome = np.exp(-((x / 0.95) ** 2) - ((y - 0.4) / 1.9) ** 2)
    nose = np.exp(-((x / 0.17) ** 2) - ((y - 0.5) / np.where(y < 0.5, 0.4, 0.15)) ** 2)
    return (0.9 * dome + 0.3 * nose - 0.7).astype(np.float32)
