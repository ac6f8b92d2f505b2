"""Synthetic motion maps: a portrait is moved, filmed badly, and measured by the SDK's own flow."""

from dataclasses import replace

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image, Points
from mer_sdk.faces.geometry import depth
from mer_sdk.features import MotionSpec, even_light, motion_map, with_strain
from mer_sdk.motion import FlowSettings
from mer_trainer.synthesis.expressions import Expression, draw_blink, draw_glance, draw_twitch
from mer_trainer.synthesis.portraits import Portrait, sample

MAP_SIZE = 28
_SPEC = MotionSpec()
# Corpora come with other people's flow too, which is often rougher than ours.
_ROUGH_SPEC = MotionSpec(flow=FlowSettings(levels=((1, 20, 0.2), (2, 20, 0.3)), coupling=0.3))


def draw_map(rng: np.random.Generator, portrait: Portrait, expression: Expression | None) -> Floats:
    """A 3 x 28 x 28 map of `expression` among distractions, or of the distractions alone."""
    size = int(rng.choice([28, 56, 112, 224], p=[0.12, 0.23, 0.55, 0.1]))
    grid = _framing(rng, size)
    amplitude = _log_uniform(rng, 0.004, 0.05) * (4 if rng.random() < 0.12 else 1)
    moved = _distractions(rng, portrait, grid, amplitude)
    if expression:
        moved += amplitude * portrait.field(expression.pulls, grid)

    grey = cv2.cvtColor(portrait.pixels, cv2.COLOR_BGR2GRAY)
    grey = cv2.GaussianBlur(grey, (0, 0), rng.uniform(0.3, 1.1) * max(112 / size, 1))
    if rng.random() < 0.5:
        grey = cv2.flip(grey, 1)
    onset, apex = _film(rng, sample(grey, grid), sample(grey, grid - moved), amplitude)
    return _shrink(rng, motion_map(onset, apex, _SPEC if rng.random() < 0.5 else _ROUGH_SPEC))


def _framing(rng: np.random.Generator, size: int) -> Points:
    """A crop near the SDK's own. Other people's are often taller, and squeezed to a square."""
    ramp = (np.arange(size) + 0.5) / size
    width, height = _SPEC.span * np.exp(rng.normal([0, 0.03], [0.08, 0.08]))
    x = (ramp - rng.normal(0.5, 0.035)) * width
    y = (ramp - rng.normal(-_SPEC.top / _SPEC.span, 0.035)) * height
    return (x + 1j * y[:, None]).astype(np.complex64)


def _distractions(
    rng: np.random.Generator, portrait: Portrait, points: Points, amplitude: float
) -> Points:
    """What moves in a real pair of frames besides the expression."""
    turn, spin = (complex(*rng.normal(0, spread, 2)) for spread in (0.25, 0.06))
    head = turn * depth(points) + spin * (points - 0.5j) + complex(*rng.normal(0, 0.5, 2))
    moved = amplitude * _log_uniform(rng, 0.15, 2.5) * head
    # Skin, hair and the flow's own errors drift in patches.
    cells = int(rng.integers(4, 10))
    drift = cv2.resize(
        rng.standard_normal((cells, cells, 2), np.float32),
        points.shape,
        None,
        0,
        0,
        cv2.INTER_CUBIC,
    )
    moved += amplitude * _log_uniform(rng, 0.01, 0.16) * drift.view(np.complex64)[..., 0]

    extras = []
    if rng.random() < 0.25:  # either frame may catch the lids on their way
        extras.append((draw_blink(rng), rng.choice([1, 1, -0.5]) * _log_uniform(rng, 0.004, 0.12)))
    if rng.random() < 0.25:
        extras.append((draw_glance(rng), _log_uniform(rng, 0.004, 0.06)))
    if rng.random() < 0.4:
        extras.append((draw_twitch(rng), amplitude * rng.uniform(-0.3, 0.3)))
    pulls = [replace(pull, by=size * pull.by) for extra, size in extras for pull in extra]
    return moved + portrait.field(pulls, points)


def _film(
    rng: np.random.Generator, onset: Image, apex: Image, amplitude: float
) -> tuple[Image, Image]:
    """Both frames with a camera's exposure, noise and compression."""
    exposure = rng.uniform(0.45, 1.1)
    # A faint movement in heavy noise has no label that could be learnt.
    noise = _log_uniform(rng, 0.3, 3) * min(amplitude * len(onset) / 2, 1) ** 0.7
    quality = int(rng.integers(60, 96)) if rng.random() < 0.3 and len(onset) > 56 else None
    evened = rng.random() < 0.7
    frames = []
    for frame in (onset, apex):
        gain = exposure * (1 + rng.normal(0, 0.02 if evened else 0.005))
        noisy = gain * frame + noise * rng.standard_normal(frame.shape, np.float32)
        shot = noisy.round().clip(0, 255).astype(np.uint8)
        if quality:
            _, data = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, quality])
            shot = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
        frames.append(even_light(shot) if evened else shot)
    return frames[0], frames[1]


def _shrink(rng: np.random.Generator, motion: Floats) -> Floats:
    """Down to the map's size, in any of the ways that people shrink flow."""
    size = (MAP_SIZE, MAP_SIZE)
    flow = cv2.merge([motion[0], motion[1]]) * (_SPEC.size / motion.shape[1])
    method = cv2.INTER_AREA if rng.random() < 0.6 else cv2.INTER_LINEAR
    if rng.random() < 0.25:
        return with_strain(cv2.resize(flow, size, interpolation=method))
    return np.stack([cv2.resize(plane, size, interpolation=method) for plane in with_strain(flow)])


def _log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))
