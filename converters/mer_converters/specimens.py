"""Clips of nobody, for checking one way of running a model against another."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.geometry import Pose, Window
from mer_sdk.faces.patch import Patch
from mer_sdk.features import Clip
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression

_SHOT = Window(size=384, span=3.2, top=-1.15)
_PEAK_PX = 2.0
_SENSOR_NOISE = 1.5


def specimen_clips() -> list[Clip]:
    """Skin-like texture that makes each kind of expression, with a camera's noise."""
    rng = np.random.default_rng(0)
    return [_clip(rng, label) for label in PROTOTYPES]


def _clip(rng: np.random.Generator, label: str) -> Clip:
    shape = (_SHOT.size, _SHOT.size)
    # Amplitude grows with scale, as it does in photographs.
    scales = [s * cv2.GaussianBlur(rng.normal(size=shape), (0, 0), s) for s in (1, 3, 9)]
    skin = (128 + 30 * np.sum(scales, axis=0)).astype(np.float32)
    grid = _SHOT.points()
    field = displacement(draw_expression(rng, label).pulls, grid[0].real, grid[:, 0].imag)
    field *= _PEAK_PX / np.abs(field).max()
    y, x = np.indices(shape, np.float32)
    moved = cv2.remap(
        skin, x - field.real, y - field.imag, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    return Clip.of_pair(_filmed(rng, skin), _filmed(rng, moved))


def _filmed(rng: np.random.Generator, skin: Floats) -> Patch:
    grey = np.clip(skin + rng.normal(0, _SENSOR_NOISE, skin.shape), 0, 255).astype(np.uint8)
    tinted = (grey[..., None] * (0.6, 0.75, 1)).astype(np.uint8)
    return Patch(grey, _SHOT.to_face.inverse(), Pose(1, 0), tinted)
