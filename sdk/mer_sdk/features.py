"""From two moments of a face to a network's input. Training and streams share every line of it."""

from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, Field

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.faces.geometry import Window
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import View, stabilise
from mer_sdk.motion import FlowSettings, optical_flow, optical_strain


class MotionSpec(BaseModel):
    """How to make a 3 x size x size map of u, v and strain, from onset to apex.

    It travels unchanged from recipe to checkpoint to bundle. The default framing puts the pupils
    near (0.24, 0.24) and (0.76, 0.24) of the width and height, and the lips near 0.78.

    Attributes:
        size: The crop's side in pixels.
        span: The crop's side, in distances between the pupils.
        top: Where the crop starts, in the same unit, counted down from the pupils.
        flow: The TV-L1 parameters.
    """

    model_config = ConfigDict(frozen=True, extra="forbid")

    kind: Literal["motion"] = "motion"
    size: int = Field(default=224, ge=16, le=1024)
    span: float = Field(default=1.9, ge=1, le=3)
    top: float = Field(default=-0.46, ge=-2, le=0)
    flow: FlowSettings = FlowSettings()

    @property
    def window(self) -> Window:
        return Window(self.size, self.span, self.top)


def crop_pair(onset: Patch, apex: Patch, spec: MotionSpec) -> tuple[Image, Image]:
    """Both moments as grey crops, aligned with each other and evenly lit."""
    apex = stabilise(apex, View.of(onset))
    return even_light(onset.render(spec.window)), even_light(apex.render(spec.window))


def even_light(crop: Image) -> Image:
    """Divide by the local brightness, so that neither exposure nor skin tone changes the flow."""
    side = len(crop) // 10 * 2 + 1
    brightness = cv2.boxFilter(crop, cv2.CV_32F, (side, side)) + 4
    return cv2.divide(crop, brightness, scale=128, dtype=cv2.CV_8U)


def still_mouth(onset_crop: Image, apex_crop: Image, spec: MotionSpec) -> Image:
    """The apex, fading below the cheekbones into the onset, so that only the upper face moves."""
    heights = spec.top + spec.span * (np.arange(spec.size)[:, None] + 0.5) / spec.size
    share = np.interp(heights, [0.25, 0.5], [1, 0])
    return (share * apex_crop + (1 - share) * onset_crop).round().astype(np.uint8)


def motion_map(onset_crop: Image, apex_crop: Image, spec: MotionSpec) -> Floats:
    """The network's input, in pixels. Normalising is the network's own first layer."""
    return with_strain(optical_flow(onset_crop, apex_crop, spec.flow))


def with_strain(flow: Floats) -> Floats:
    """An H x W x 2 flow as 3 x H x W: u, v and strain."""
    return np.stack([flow[..., 0], flow[..., 1], optical_strain(flow)])


def is_coherent(motion: Floats) -> bool:
    """Whether neighbouring parts of a map move together, as skin does and noise does not."""
    for plane in motion[:2]:
        cells = cv2.resize(plane, (28, 28), interpolation=cv2.INTER_AREA)
        # Two cells apart, as resizing makes adjacent ones alike. Noise gives twice its variance.
        unlike = (np.var(cells[2:] - cells[:-2]) + np.var(cells[:, 2:] - cells[:, :-2])) / 2
        if unlike < 1.6 * cells.var():
            return True
    return False


def adopt_motion_map(uvs: Floats, spec: MotionSpec) -> Floats:
    """Someone else's H x W x 3 map, of any size, scale and zero point, as the network's input."""
    uvs = np.asarray(uvs)
    if uvs.ndim != 3 or uvs.shape[2] != 3 or min(uvs.shape[:2]) < 4 or uvs.dtype.kind not in "fiu":
        raise InputError(
            f"a motion map is H x W x 3 numbers (u, v, strain), at least 4 x 4; "
            f"got {uvs.dtype} of shape {uvs.shape}"
        )
    if not np.isfinite(uvs).all():
        raise InputError("the motion map holds NaN or infinity")
    channels = np.moveaxis(uvs, 2, 0).astype(np.float64, order="C")
    spread = np.ptp(channels, axis=(1, 2), keepdims=True)
    unit = (channels - channels.min(axis=(1, 2), keepdims=True)) / np.where(spread > 0, spread, 1)
    size = (spec.size, spec.size)
    return np.stack(
        [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in unit.astype(np.float32)]
    )
