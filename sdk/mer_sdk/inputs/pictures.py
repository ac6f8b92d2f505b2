"""Inputs that are the pixels themselves: RGB or grey, channels first, from 0 to 255."""

from typing import Literal

import cv2
import numpy as np
from pydantic import Field

from mer_sdk.arrays import Floats, Image
from mer_sdk.frames.images import to_grey
from mer_sdk.inputs.clip import Clip, Framing, Phases
from mer_sdk.motion import Magnification

_EQUALISED_SHARES = {"equalise": 1.0, "stretch": 0.0, "both": 0.5}


class _Pictures(Framing):
    colour: bool = True

    @property
    def picture_shape(self) -> tuple[int, int, int]:
        return 3 if self.colour else 1, self.size, self.size

    def tensor(self, crops: Image) -> Floats:
        return crops.astype(np.float32)


class FramesSpec(_Pictures):
    """T x C x size x size: the face at each of `phases`, after any `magnification`."""

    kind: Literal["frames"] = "frames"
    phases: Phases = (1,)
    magnification: Magnification | None = None

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.phases), *self.picture_shape

    def crops(self, clip: Clip) -> Image:
        pictures = clip.pictures(
            self.window, self.phases, colour=self.colour, magnification=self.magnification
        )
        return np.stack([_planes(picture) for picture in pictures])


class PhotoSpec(_Pictures):
    """C x size x size: one picture, which needs no movement. Of a clip, it is the apex.

    Attributes:
        illumination: Equalise the histogram, stretch it to the full range, or take half of each.
    """

    kind: Literal["photo"] = "photo"
    size: int = Field(default=256, ge=16, le=1024)
    span: float = Field(default=2.6, ge=1, le=3)
    top: float = Field(default=-0.85, ge=-2, le=0)
    illumination: Literal["both", "equalise", "stretch", "none"] = "both"

    @property
    def shape(self) -> tuple[int, ...]:
        return self.picture_shape

    def crops(self, clip: Clip) -> Image:
        patch = clip.apex.patch
        picture = (patch.in_colour() if self.colour else patch).render_smooth(self.window)
        if self.illumination != "none":
            picture = normalise_illumination(picture, _EQUALISED_SHARES[self.illumination])
        return _planes(picture)


def normalise_illumination(picture: Image, equalised_share: float) -> Image:
    """A blend of the equalised and the stretched picture. All colours go through one curve."""
    counts = np.bincount(to_grey(picture).ravel(), minlength=256)
    equalised = (counts.cumsum() - counts / 2) / counts.sum()
    darkest, lightest = int(picture.min()), int(picture.max())
    stretched = np.clip((np.arange(256) - darkest) / max(lightest - darkest, 1), 0, 1)
    curve = equalised_share * equalised + (1 - equalised_share) * stretched
    return cv2.LUT(picture, (255 * curve).round().astype(np.uint8))


def _planes(picture: Image) -> Image:
    """BGR or grey, as C x H x W with red first."""
    return np.ascontiguousarray(np.atleast_3d(picture).transpose(2, 0, 1)[::-1])
