"""One movement of one face, and pictures of it at chosen phases."""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import Annotated, ClassVar

import cv2
import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Window
from mer_sdk.faces.moments import Moment
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import stabilise
from mer_sdk.faces.view import View
from mer_sdk.motion import Magnification, Magnifier

_USUAL_RISE_S = 0.15


def _ascending(phases: tuple[float, ...]) -> tuple[float, ...]:
    if not all(a < b for a, b in pairwise(phases)):
        raise ValueError("the phases must ascend")
    return phases


Phases = Annotated[
    tuple[Annotated[float, Field(ge=0, le=2)], ...],
    Field(min_length=1, max_length=64),
    AfterValidator(_ascending),
]
"""Times within a movement: 0 is its onset, 1 its apex and 2 its offset."""


class Framing(BaseModel):
    """A square crop of a face.

    The default puts the pupils near (0.24, 0.24) and (0.76, 0.24) of the width and height, and the
    lips near 0.78.

    Attributes:
        is_flow: Whether the tensor is maps of u, v and strain, not pixels.
        size: The crop's side in pixels.
        span: The crop's side, in distances between the pupils.
        top: Where the crop starts, in the same unit, counted down from the pupils.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    is_flow: ClassVar[bool] = False

    kind: str
    size: int = Field(default=224, ge=16, le=1024)
    span: float = Field(default=1.9, ge=1, le=3)
    top: float = Field(default=-0.46, ge=-2, le=0)

    @property
    def window(self) -> Window:
        return Window(self.size, self.span, self.top)


@dataclass(frozen=True, kw_only=True)
class Clip:
    """All that any model is shown of a movement.

    Attributes:
        telling: The frame to compare with the onset: the apex, unless that is too far for flow.
        amplitude: How far the skin moved, in face units.
        around: Other frames of the face. Those from before the onset or after the offset go unused.
        brows_only: The mouth was only talking meanwhile, so crops show it at rest.
    """

    onset: Moment
    apex: Moment
    offset: Moment
    telling: Moment
    amplitude: float
    around: tuple[Moment, ...] = ()
    brows_only: bool = False

    @classmethod
    def of_pair(cls, onset: Patch, apex: Patch, amplitude: float = 0) -> Clip:
        """A movement that takes the usual time, and goes back the way it came."""
        first, peak, last = (
            Moment(index * _USUAL_RISE_S, index, patch)
            for index, patch in enumerate((onset, apex, onset))
        )
        return cls(onset=first, apex=peak, offset=last, telling=peak, amplitude=amplitude)

    def pictures(
        self,
        window: Window,
        phases: tuple[float, ...],
        *,
        colour: bool = False,
        magnification: Magnification | None = None,
    ) -> list[Image]:
        """Crops aligned with the onset. A phase that falls between two frames blends them."""
        keys = (self.onset, self.apex, self.offset)
        inside = (m for m in self.around if self.onset.time_s < m.time_s < self.offset.time_s)
        times, moments = zip(*sorted({m.time_s: m for m in (*inside, *keys)}.items()), strict=True)
        rest = View.of(self.onset.patch)

        @cache
        def aligned(index: int) -> Image:
            patch = stabilise(moments[index].patch, rest) if index else self.onset.patch
            picture = (patch.in_colour() if colour else patch).render_smooth(window)
            if index and self.brows_only:
                return still_mouth(aligned(0), picture, window)
            return picture

        wanted_s = np.interp(phases, [0, 1, 2], [key.time_s for key in keys])
        places = np.interp(wanted_s, times, range(len(times)))
        sides = [(math.floor(place), math.ceil(place), place % 1) for place in places]
        if magnification and magnification.alpha:
            magnifier, count = Magnifier(magnification), sides[-1][1] + 1
            frames = {index: magnifier.push(aligned(index), times[index]) for index in range(count)}
        else:
            frames = {index: aligned(index) for side in sides for index in side[:2]}
        return [cv2.addWeighted(frames[a], 1 - share, frames[b], share, 0) for a, b, share in sides]


def still_mouth(onset_crop: Image, later_crop: Image, window: Window) -> Image:
    """A crop that fades below the cheekbones into the onset, so that only the upper face moves."""
    share = np.interp(window.points()[:, 0].imag, [0.25, 0.5], [1, 0])
    return (share * later_crop.T + (1 - share) * onset_crop.T).T.round().astype(np.uint8, order="C")
