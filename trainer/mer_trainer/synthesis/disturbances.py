"""What befalls real footage: poor light, a shaking camera, a hand. Each maps frames to frames."""

from collections.abc import Callable, Iterable, Iterator

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_trainer.synthesis.appearance import hand
from mer_trainer.synthesis.clips import SHOT

Effect = Callable[[Image, float], Image]
"""Takes a BGR frame of `SHOT` and its time."""


def disturb(frames: Iterable[Image], fps: float, *effects: Effect) -> Iterator[Image]:
    for index, frame in enumerate(frames):
        for effect in effects:
            frame = effect(frame, index / fps)
        yield frame


def dim_light(rng: np.random.Generator) -> Effect:
    """A third of the light, and the grain that comes with it."""
    return lambda frame, _: _lit(
        frame, 0.33, 2 * rng.standard_normal((*frame.shape[:2], 1), np.float32)
    )


def side_light(rng: np.random.Generator) -> Effect:
    gain = 0.65 + rng.choice([-0.4, 0.4]) * np.tanh(3 * SHOT.points().real)
    return lambda frame, _: _lit(frame, gain[..., None].astype(np.float32))


def flicker(rng: np.random.Generator) -> Effect:
    """Mains hum, which a rolling shutter turns into travelling bands."""
    rows, beat = np.linspace(0, 9, SHOT.size, dtype=np.float32)[:, None, None], rng.uniform(20, 70)
    return lambda frame, time_s: _lit(frame, 0.92 + 0.08 * np.sin(rows + beat * time_s))


def exposure_steps(rng: np.random.Generator) -> Effect:
    gains, every_s = rng.uniform(0.6, 1.15, 64), rng.uniform(0.3, 1)
    return lambda frame, time_s: _lit(frame, float(gains[int(time_s / every_s) % len(gains)]))


def shake(rng: np.random.Generator) -> Effect:
    """A hand-held camera: a few pixels at a few hertz."""
    rates, phases = rng.uniform(4, 30, (3, 4)), rng.uniform(0, 2 * np.pi, (3, 4))

    def effect(frame: Image, time_s: float) -> Image:
        x, y, roll = np.sin(rates * time_s + phases).sum(axis=1)
        matrix = cv2.getRotationMatrix2D((SHOT.size / 2, SHOT.size / 2), 0.3 * roll, 1)
        matrix[:, 2] += 1.5 * x, 1.5 * y
        return cv2.warpAffine(frame, matrix, frame.shape[1::-1], borderMode=cv2.BORDER_REFLECT)

    return effect


def passing_hand(rng: np.random.Generator, start_s: float, end_s: float) -> Effect:
    """A hand that comes up over the face, and goes away again."""
    grid, rest = SHOT.points(), complex(rng.uniform(-0.5, 0.5), rng.uniform(0.7, 1.4))
    turn = np.exp(1j * rng.normal(0, 0.4))

    def effect(frame: Image, time_s: float) -> Image:
        if not start_s < time_s < end_s:
            return frame
        away = np.cos(np.pi * (time_s - start_s) / (end_s - start_s)) ** 2
        inside, shade = hand((grid - rest - 2.2j * away) * turn, wide=0.6, tall=0.9, contrast=0.25)
        tone = frame[SHOT.size // 2 - 20 : SHOT.size // 2 + 20].mean(axis=(0, 1))
        return _lit(frame, 1 - inside[..., None], (inside * shade)[..., None] * tone)

    return effect


def shrink_to(eye_pixels: float) -> Effect:
    """A face this many pixels between the pupils."""
    side = 2 * round(eye_pixels * SHOT.span / 2)
    return lambda frame, _: cv2.resize(frame, (side, side), interpolation=cv2.INTER_AREA)


def _lit(frame: Image, gain: Floats | float, offset: Floats | float = 0) -> Image:
    return (frame.astype(np.float32) * gain + offset + 0.5).clip(0, 255).astype(np.uint8)
