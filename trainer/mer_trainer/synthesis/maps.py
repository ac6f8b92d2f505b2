"""Synthetic motion maps: a portrait is moved, filmed badly, and measured by the SDK's own flow."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image, Points
from mer_sdk.faces.view import rigidity
from mer_sdk.features import MotionSpec, motion_map, with_strain
from mer_sdk.motion import FlowSettings
from mer_trainer.synthesis import appearance, distractions
from mer_trainer.synthesis.anatomy import Pull
from mer_trainer.synthesis.distractions import log_uniform, scaled
from mer_trainer.synthesis.expressions import Expression
from mer_trainer.synthesis.portraits import Portrait, sample

MAP_SIZE = 28
_SPEC = MotionSpec()
# Corpora come with other people's flow too, which is often rougher than ours.
_ROUGH_SPEC = MotionSpec(flow=FlowSettings(levels=((1, 20, 0.6), (2, 12, 0.8)), coupling=0.3))
_LOOKALIKES = {
    "static": 0.04,
    "nothing": 0.24,
    "head": 0.26,
    "blink": 0.17,
    "speech": 0.09,
    "fade": 0.07,
    "hand": 0.13,
}


def draw_map(rng: np.random.Generator, portrait: Portrait, expression: Expression | None) -> Floats:
    """A 3 x 28 x 28 map of `expression` among distractions, or with None, of a mere lookalike."""
    lookalike = None if expression else rng.choice(list(_LOOKALIKES), p=list(_LOOKALIKES.values()))
    if lookalike == "static":
        return _static(rng)
    large = lookalike in ("speech", "fade") or rng.random() < 0.18
    amplitude = log_uniform(rng, *((0.04, 0.22) if large else (0.004, 0.05)))
    size = int(rng.choice([80, 112, 224], p=[0.35, 0.5, 0.15]))
    grid = _framing(rng, size)

    pulls = _side_movements(rng, amplitude)
    if expression:
        pulls += scaled(expression.pulls, amplitude)
    elif lookalike == "blink":
        pulls += scaled(
            distractions.draw_blink(rng), rng.choice([1, -0.6]) * rng.uniform(0.04, 0.2)
        )
    elif lookalike == "speech":
        pulls += scaled(distractions.draw_syllable(rng), amplitude)
    elif lookalike == "fade":
        pulls += scaled(distractions.draw_fading_smile(rng), amplitude)
    skin = portrait.field(pulls, grid)
    head = (
        log_uniform(rng, 0.004, 0.1)
        if lookalike == "head"
        else amplitude * log_uniform(rng, 0.04, 0.8)
    )
    moved = skin + min(head, 0.07) * distractions.draw_head_motion(rng, grid)
    moved += (
        min(amplitude, 0.05) * log_uniform(rng, 0.01, 0.16) * distractions.draw_drift(rng, size)
    )

    grey = cv2.cvtColor(portrait.pixels, cv2.COLOR_BGR2GRAY)
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 1.1) * max(112 / size, 1))
    if rng.random() < 0.5:
        grey = cv2.flip(grey, 1)
    if rng.random() < 0.5:
        moved -= _taken_for_the_head(skin, grid, sample(grey, grid))
    onset, apex = (sample(grey, points).astype(np.float32) for points in (grid, grid - moved))
    apex = appearance.wrinkle(rng, apex, skin, _SPEC.span / size)
    if rng.random() < 0.6:
        apex = appearance.keep_shading(rng, onset, apex)
    frames = [onset, appearance.part_lips(rng, apex, grid, skin, portrait.mouth.imag)]
    if lookalike == "hand":
        frames = appearance.cover(rng, frames, grid, log_uniform(rng, 0.04, 0.5))

    first, second = appearance.film(rng, frames, amplitude * size / _SPEC.span)
    return _shrink(rng, motion_map(first, second, _SPEC if rng.random() < 0.5 else _ROUGH_SPEC))


def _taken_for_the_head(skin: Points, grid: Points, face: Image) -> Points:
    """The share of an expression that alignment removes: a wrinkled nose drags the rest along."""
    weights = rigidity(grid) * np.square(np.gradient(face.astype(np.float32))).sum(axis=0) + 1e-6
    centred = grid - np.average(grid, weights=weights)
    twist = np.vdot(weights * centred, skin) / np.vdot(weights * centred, centred)
    return np.average(skin, weights=weights) + twist * centred


def _static(rng: np.random.Generator) -> Floats:
    """Noise that never saw a face."""
    noise = rng.standard_normal((3, MAP_SIZE, MAP_SIZE), np.float32)
    return noise if rng.random() < 0.5 else with_strain(cv2.merge([noise[0], noise[1]]))


def _side_movements(rng: np.random.Generator, amplitude: float) -> list[Pull]:
    pulls = []
    if rng.random() < 0.3:  # either frame may catch the lids on their way
        size = rng.choice([1, 1, -0.5]) * log_uniform(rng, 0.006, 0.2)
        pulls += scaled(distractions.draw_blink(rng), size)
    if rng.random() < 0.25:
        pulls += scaled(distractions.draw_glance(rng), log_uniform(rng, 0.004, 0.06))
    if rng.random() < 0.4:
        pulls += scaled(distractions.draw_twitch(rng), amplitude * rng.uniform(-0.3, 0.3))
    return pulls


def _framing(rng: np.random.Generator, size: int) -> Points:
    """A crop near the SDK's own. Other people's often show more forehead, squeezed to a square."""
    ramp = (np.arange(size) + 0.5) / size
    width, height = _SPEC.span * np.exp(rng.normal([0.03, 0.08], [0.08, 0.075]))
    x = (ramp - rng.normal(0.5, 0.045)) * width
    y = (ramp - rng.normal(0.03 - _SPEC.top / _SPEC.span, 0.05)) * height
    return (x + 1j * y[:, None]).astype(np.complex64)


def _shrink(rng: np.random.Generator, motion: Floats) -> Floats:
    """Down to the map's size, in any of the ways that people shrink flow."""
    size = (MAP_SIZE, MAP_SIZE)
    flow = cv2.merge([motion[0], motion[1]]) * (_SPEC.size / motion.shape[1])
    flow = cv2.GaussianBlur(flow, (0, 0), len(flow) / MAP_SIZE * rng.uniform(0.05, 0.5))
    method = cv2.INTER_AREA if rng.random() < 0.6 else cv2.INTER_LINEAR
    if rng.random() < 0.25:
        return with_strain(cv2.resize(flow, size, interpolation=method))
    return np.stack([cv2.resize(plane, size, interpolation=method) for plane in with_strain(flow)])
