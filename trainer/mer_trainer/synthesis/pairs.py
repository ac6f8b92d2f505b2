"""Pairs of pictures whose true flow is known, for teaching and testing a flow estimator."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.faces.geometry import Window
from mer_trainer.synthesis import distractions
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.distractions import log_uniform, scaled
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression


def draw_pair(
    rng: np.random.Generator, face: Image, window: Window, alpha: float = 0
) -> tuple[Floats, Floats, Floats]:
    """A C x H x W face before and after a movement, and the 2 x H x W flow between, in pixels.

    With `alpha`, the change is magnified as a video's would be, and the flow is what that imitates.
    """
    grid = window.points().astype(np.complex64)
    amplitude = log_uniform(rng, 0.01, 0.08)
    pulls = scaled(draw_expression(rng, str(rng.choice(list(PROTOTYPES)))).pulls, amplitude)
    if rng.random() < 0.2:
        pulls += scaled(distractions.draw_blink(rng), log_uniform(rng, 0.01, 0.1))
    moved = displacement(pulls, grid[0].real, grid[:, 0].imag) * rng.choice([1, -1])
    moved += amplitude * log_uniform(rng, 0.02, 0.5) * distractions.draw_head_motion(rng, grid)
    moved += amplitude * log_uniform(rng, 0.02, 0.3) * distractions.draw_drift(rng, window.size)
    flow = np.stack([moved.real, moved.imag]).astype(np.float32) * (window.size / window.span)

    # Both are resampled, so that neither is the sharper. The first is drawn from the second, since
    # flow is given at the first one's pixels.
    rest = np.indices(grid.shape, np.float32)[::-1] + rng.uniform(-2, 2, (2, 1, 1)).astype("f4")
    planes = face[..., :: rng.choice([1, -1])].astype(np.float32) * rng.uniform(0.6, 1.15)
    noise = log_uniform(rng, 0.2, 2)
    first, second = (
        np.stack([_resampled(plane, *at) for plane in planes])
        + noise * rng.standard_normal(grid.shape, np.float32)
        for at in (rest + flow, rest)
    )
    second += alpha * (second - first)
    return first.clip(0, 255), second.clip(0, 255), (1 + alpha) * flow


def _resampled(plane: Floats, x: Floats, y: Floats) -> Floats:
    return cv2.remap(plane, x, y, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT)
