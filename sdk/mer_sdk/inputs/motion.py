"""Inputs that are TV-L1 flow: maps of u and v in pixels, and of strain."""

from itertools import pairwise
from typing import Annotated, Literal

import cv2
import numpy as np
from pydantic import Field

from mer_sdk.arrays import Floats, Image
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import stabilise
from mer_sdk.faces.view import View
from mer_sdk.inputs.clip import Clip, Framing, Phases, still_mouth
from mer_sdk.motion import FlowSettings, optical_flow, optical_strain


class MotionSpec(Framing):
    """3 x size x size: one map, from onset to apex. `flow` has the TV-L1 parameters."""

    is_flow = True

    kind: Literal["motion"] = "motion"
    flow: FlowSettings = FlowSettings()

    @property
    def shape(self) -> tuple[int, ...]:
        return 3, self.size, self.size

    def crops(self, clip: Clip) -> Image:
        onset, apex = crop_pair(clip.onset.patch, clip.telling.patch, self)
        return np.stack([onset, still_mouth(onset, apex, self.window) if clip.brows_only else apex])

    def tensor(self, crops: Image) -> Floats:
        return motion_map(crops[0], crops[1], self)


class FlowSpec(Framing):
    """K x 3 x size x size: a map to each of `phases` but the first.

    Attributes:
        pairs: Whether each map starts from the phase before, or from the first.
    """

    is_flow = True

    kind: Literal["flow"] = "flow"
    phases: Annotated[Phases, Field(min_length=2)] = tuple(step / 5 for step in range(11))
    pairs: Literal["consecutive", "from-first"] = "consecutive"
    flow: FlowSettings = FlowSettings()

    @property
    def shape(self) -> tuple[int, ...]:
        return len(self.phases) - 1, 3, self.size, self.size

    def crops(self, clip: Clip) -> Image:
        first, *later = map(even_light, clip.pictures(self.window, self.phases))
        if self.pairs == "consecutive":
            return np.array(list(pairwise([first, *later])))
        return np.array([(first, picture) for picture in later])

    def tensor(self, crops: Image) -> Floats:
        return np.stack([motion_map(first, second, self) for first, second in crops])


def crop_pair(onset: Patch, apex: Patch, spec: MotionSpec) -> tuple[Image, Image]:
    """Both moments as grey crops, aligned with each other and evenly lit."""
    apex = stabilise(apex, View.of(onset))
    return even_light(onset.render(spec.window)), even_light(apex.render(spec.window))


def even_light(crop: Image) -> Image:
    """Divide by the local brightness, so that neither exposure nor skin tone changes the flow."""
    side = len(crop) // 10 * 2 + 1
    brightness = cv2.boxFilter(crop, cv2.CV_32F, (side, side)) + 4
    return cv2.divide(crop, brightness, scale=128, dtype=cv2.CV_8U)


def motion_map(first_crop: Image, second_crop: Image, spec: MotionSpec | FlowSpec) -> Floats:
    return with_strain(optical_flow(first_crop, second_crop, spec.flow))


def with_strain(flow: Floats) -> Floats:
    """An H x W x 2 flow as 3 x H x W: u, v and strain."""
    return np.stack([flow[..., 0], flow[..., 1], optical_strain(flow)])
