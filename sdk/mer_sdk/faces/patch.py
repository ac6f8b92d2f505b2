"""The pixels around one face in one frame: all that is kept of a frame."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import cv2

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Pose, Window, enlargement

_RADIUS = 1.6  # face units: room for every window, and for the face to move within a frame
_MAX_EYE_PIXELS = 128  # a larger face is shrunk, which bounds a patch at about 170 kB


@dataclass(frozen=True)
class Patch:
    """A grey copy of a face, not yet warped, so that each window costs one interpolation.

    Attributes:
        pixels: The copy.
        pose: Face coordinates to its pixels.
        to_frame: Its pixels to those of the frame it was cut from.
        colour: The same pixels in BGR, kept only for a model that asks for them.
    """

    pixels: Image
    pose: Pose
    to_frame: Pose
    colour: Image | None = None

    @classmethod
    def cut(cls, grey: Image, pose: Pose, radius: float = _RADIUS) -> Patch:
        """Copy the face at `pose` out of a frame."""
        height, width = grey.shape
        shrink = 1
        while abs(pose.scale) > shrink * _MAX_EYE_PIXELS and 2 * shrink <= min(height, width):
            shrink *= 2
        centre, reach = pose(0.45j), radius * abs(pose.scale)
        left, columns = _extent(centre.real, reach, width, shrink)
        top, rows = _extent(centre.imag, reach, height, shrink)
        to_frame = Pose(1, complex(left, top)) @ enlargement(shrink)
        return cls(_copy(grey, to_frame, rows, columns), to_frame.inverse() @ pose, to_frame)

    def with_colour(self, bgr: Image) -> Patch:
        """This patch, with its colour copied from the same frame."""
        return replace(self, colour=_copy(bgr, self.to_frame, *self.pixels.shape))

    def in_colour(self) -> Patch:
        """A patch that renders as BGR."""
        assert self.colour is not None
        return Patch(self.colour, self.pose, self.to_frame)

    @cached_property
    def frame_pose(self) -> Pose:
        """Face coordinates to the frame's pixels."""
        return self.to_frame @ self.pose

    def moved(self, correction: Pose) -> Patch:
        """The same pixels, with the face taken to lie at `correction` in face coordinates."""
        return Patch(self.pixels, self.pose @ correction, self.to_frame, self.colour)

    def render(self, window: Window) -> Image:
        """The face, upright, as `window` frames it."""
        return cv2.warpAffine(
            self.pixels,
            (self.pose @ window.to_face).matrix(),
            (window.size, window.size),
            flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
            borderMode=cv2.BORDER_REPLICATE,
        )

    def render_smooth(self, window: Window) -> Image:
        """The same for a small window, which would alias if it were sampled directly."""
        double = self.render(window.doubled)
        return cv2.resize(double, (window.size, window.size), interpolation=cv2.INTER_AREA)


def _copy(image: Image, to_frame: Pose, rows: int, columns: int) -> Image:
    """The part of a frame that a patch of this place and size holds."""
    shrink, corner = round(to_frame.scale.real), to_frame(-0.5 - 0.5j) + 0.5 + 0.5j
    left, top = round(corner.real), round(corner.imag)
    area = image[top : top + rows * shrink, left : left + columns * shrink]
    pixels = area.copy() if shrink == 1 else area
    while len(pixels) > rows:  # by halves, the one ratio that OpenCV averages with SIMD
        pixels = cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
    return pixels


def _extent(centre: float, reach: float, limit: int, shrink: int) -> tuple[int, int]:
    """The first pixel and the count of shrunk pixels along one axis; never empty."""
    # Whole blocks from the frame's corner, so a still face is averaged alike in every frame.
    blocks = limit // shrink
    first = min(max(int((centre - reach) / shrink), 0), blocks - 1)
    last = min(max(int((centre + reach) / shrink), first), blocks - 1)
    return first * shrink, last - first + 1
