"""Changes to the pixels that no displacement explains: wrinkles, teeth, hands, and the camera."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image, Points
from mer_sdk.features import even_light
from mer_trainer.synthesis.distractions import log_uniform, patchy


def keep_shading(rng: np.random.Generator, onset: Floats, apex: Floats) -> Floats:
    """Skin slides over the skull, but broad light and shade stay where the bone puts them."""
    breadth = len(onset) * log_uniform(rng, 0.01, 0.06)
    return apex + rng.uniform(0, 1) * cv2.GaussianBlur(onset - apex, (0, 0), breadth)


def wrinkle(rng: np.random.Generator, frame: Floats, moved: Points, step: float) -> Floats:
    """Crease and shade the skin where `moved` strains it. `step` is a pixel in face units."""
    across, down = np.gradient(moved.real, step, axis=1), np.gradient(moved.imag, step, axis=0)
    creases = 0.3 + rng.uniform(0, 1) * patchy(rng, len(frame), int(rng.integers(12, 28)))
    stretch = np.clip(across + down, -0.5, 0.5)
    shade = rng.uniform(0, 0.5) * creases * np.minimum(stretch, 0) + rng.normal(0.1, 0.2) * stretch
    return frame * (1 + shade)


def part_lips(
    rng: np.random.Generator, frame: Floats, grid: Points, moved: Points, lips: float
) -> Floats:
    """Show teeth or darkness between lips that `moved` draws apart. They meet at height `lips`."""
    upper, lower = (
        moved.flat[np.abs(grid - 1j * (lips + offset)).argmin()].imag for offset in (-0.08, 0.12)
    )
    if (gap := lower - upper) < 0.02:
        return frame
    inside = _oval(grid, 1j * (lips + (upper + lower) / 2), rng.uniform(0.25, 0.45), gap / 2)
    return frame + inside * (rng.choice([30, 200]) - frame)


def cover(
    rng: np.random.Generator, frames: list[Floats], grid: Points, moved_by: float
) -> list[Floats]:
    """Put a hand over part of the second frame. In the first it is a little way off, or absent."""
    centre = complex(rng.uniform(-0.7, 0.7), rng.uniform(0, 1.4))
    wide, tall = rng.uniform(0.3, 0.9, 2)
    turn = np.exp(1j * rng.uniform(0, np.pi))
    tone, contrast = frames[0].mean() * rng.uniform(0.7, 1.25), rng.uniform(0.05, 0.3)
    path = np.exp(1j * rng.uniform(0, 2 * np.pi)) * (moved_by if rng.random() < 0.6 else 9)
    covered = []
    for frame, at in zip(frames, (centre + path, centre), strict=True):
        inside, shade = hand((grid - at) * turn, wide, tall, contrast)
        covered.append(frame + inside * (tone * shade - frame))
    return covered[:: rng.choice([1, -1])]


def hand(grid: Points, wide: float, tall: float, contrast: float) -> tuple[Floats, Floats]:
    """An oval of fingers at the grid's origin: what it covers, and its shading."""
    shade = 1 - contrast * np.sin(9 * grid.real) ** 8 + 0.04 * np.sin(14 * grid.imag)
    return _oval(grid, 0, wide, tall), shade


def film(rng: np.random.Generator, frames: list[Floats], moved_pixels: float) -> list[Image]:
    """The frames with a camera's exposure, noise and compression."""
    exposure = rng.uniform(0.45, 1.1)
    # A faint movement in heavy noise has no label that could be learnt.
    noise = log_uniform(rng, 0.3, 3) * min(moved_pixels, 1) ** 0.7
    quality = int(rng.integers(60, 96)) if rng.random() < 0.3 and len(frames[0]) > 80 else None
    evened = rng.random() < 0.55
    flicker = 0.02 if evened else log_uniform(rng, 0.002, 0.02) * min(moved_pixels, 1) ** 0.5
    shots = []
    for frame in frames:
        gain = exposure * (1 + rng.normal(0, flicker))
        # Focus breathes, and resampling softens one frame more than another.
        softer = rng.uniform(0, 0.25) * min(moved_pixels, 1)
        frame = frame + softer * (cv2.GaussianBlur(frame, (3, 3), 0) - frame)
        noisy = gain * frame + noise * rng.standard_normal(frame.shape, np.float32)
        shot = noisy.round().clip(0, 255).astype(np.uint8)
        if quality:
            _, data = cv2.imencode(".jpg", shot, [cv2.IMWRITE_JPEG_QUALITY, quality])
            shot = np.asarray(cv2.imdecode(data, cv2.IMREAD_GRAYSCALE))
        shots.append(even_light(shot) if evened else shot)
    return shots


def _oval(grid: Points, centre: complex, wide: float, tall: float) -> Floats:
    """1 inside and 0 outside, with a soft edge."""
    radius = np.hypot((grid - centre).real / wide, (grid - centre).imag / tall)
    return np.clip((1.1 - radius) * 5, 0, 1)
