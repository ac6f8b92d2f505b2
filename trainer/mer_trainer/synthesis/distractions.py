"""What moves in a face besides an expression, and what could be taken for one."""

from dataclasses import replace

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Points
from mer_sdk.faces.geometry import depth
from mer_trainer.synthesis.anatomy import ACTION_UNITS, BLINK, IRIS, JAW_SHIFT, PUCKER, Pull
from mer_trainer.synthesis.expressions import (
    draw_expression,
    express,
    on_both_sides,
)


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def scaled(pulls: list[Pull], amplitude: float) -> list[Pull]:
    return [replace(pull, by=amplitude * pull.by) for pull in pulls]


def patchy(rng: np.random.Generator, size: int, cells: int) -> Floats:
    """Smooth size x size noise of unit spread, with about `cells` patches a side."""
    coarse = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(coarse, (size, size), interpolation=cv2.INTER_CUBIC)


def draw_head_motion(rng: np.random.Generator, grid: Points) -> Points:
    """What alignment leaves of a nod or turn, at about unit size: parallax, and foreshortening."""
    turn, spin, shift = (complex(*rng.normal(0, spread, 2)) for spread in (0.7, 0.15, 1.2))
    relief = depth(grid) + 0.05 * patchy(rng, len(grid), 6)
    # A face that was already turned narrows or widens as it turns further.
    facing = complex(*rng.normal(0, 0.25, 2))
    relief += facing.real * grid.real + facing.imag * (grid.imag - 0.5)
    # The neck and the wall stay where they were, so beyond the jaw they seem to slide back.
    wide, tall = rng.normal([1.08, 1.5], [0.08, 0.08])
    beyond = np.clip(12 * (np.hypot(grid.real / wide, (grid.imag - 0.2) / tall) - 0.96), 0, 1)
    slide = -rng.uniform(0, 1.5) * turn + complex(*rng.normal(0, 0.4, 2))
    return turn * relief + spin * (grid - 0.5j) + shift + slide * beyond


def draw_drift(rng: np.random.Generator, size: int) -> Points:
    """Skin, hair and the flow's own errors wander in patches."""
    cells = int(rng.integers(4, 10))
    return patchy(rng, size, cells) + 1j * patchy(rng, size, cells)


def draw_blink(rng: np.random.Generator) -> list[Pull]:
    """Closing lids, and brows that follow them a little."""
    return on_both_sides(rng, BLINK, 1, 1) + scaled(
        express(rng, "", (1, 2)).pulls, rng.normal(0, 0.04)
    )


def draw_glance(rng: np.random.Generator) -> list[Pull]:
    by = complex(rng.choice([-1, 1]), rng.normal(0, 0.3))
    return [replace(IRIS, at=side * IRIS.at, by=by) for side in (-1, 1)]


def draw_twitch(rng: np.random.Generator) -> list[Pull]:
    """Any one action unit, to be added faintly: real faces seldom move one thing alone."""
    return express(rng, "", (int(rng.choice(list(ACTION_UNITS))),), one_sided=True).pulls


def draw_syllable(rng: np.random.Generator) -> list[Pull]:
    """A mouth that opens to speak, its lips rounded or not."""
    rounding = rng.uniform(0, 1) ** 2
    sideways = [replace(JAW_SHIFT, by=rng.normal(0, 0.2))]
    opening = scaled(express(rng, "", (25, 26)).pulls, 1 - 0.7 * rounding)
    return opening + on_both_sides(rng, PUCKER, rounding, rounding) + sideways


def draw_fading_smile(rng: np.random.Generator) -> list[Pull]:
    """A video that starts in mid-smile shows only its end, which is no frown."""
    return scaled(draw_expression(rng, "positive").pulls, -1)
