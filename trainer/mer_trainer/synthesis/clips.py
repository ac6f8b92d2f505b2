"""Synthetic video: a portrait that sways, blinks and makes expressions at known times."""

import cmath
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path

import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Window, depth
from mer_trainer.synthesis.anatomy import Pull
from mer_trainer.synthesis.portraits import Portrait, sample

SHOT = Window(size=288, span=3.6, top=-1.5)


@dataclass(frozen=True, kw_only=True)
class Action:
    """A movement in time: it rises to its apex, stays for `hold_s`, and is gone at its offset.

    Attributes:
        amplitude: In distances between the pupils.
        easing: 1 gives half cosines; more makes a sharper peak, less a blunter one.
    """

    pulls: list[Pull]
    amplitude: float
    onset_s: float
    apex_s: float
    offset_s: float
    hold_s: float = 0
    easing: float = 1

    def level(self, time_s: float) -> float:
        times = [self.onset_s, self.apex_s, self.apex_s + self.hold_s, self.offset_s]
        progress = np.interp(time_s, times, [0, 1, 1, 0])
        return self.amplitude * float((1 - np.cos(np.pi * progress)) / 2) ** self.easing


def render(
    rng: np.random.Generator,
    portrait: Portrait,
    actions: Sequence[Action],
    *,
    seconds: float,
    fps: float,
    sway: float = 0.01,
    noise: float = 1.5,
) -> Iterator[Image]:
    """BGR frames. The head wanders by `sway` face units; `noise` is in grey levels."""
    grid = SHOT.points().astype(np.complex64)
    relief = depth(grid)
    fields = [portrait.field(action.pulls, grid) for action in actions]
    # Three slow waves each for x, y, roll, distance, yaw and pitch.
    rates, phases = rng.uniform(0.5, 5, (6, 3)), rng.uniform(0, 2 * np.pi, (6, 3))
    for index in range(round(seconds * fps)):
        time_s = index / fps
        x, y, roll, near, yaw, pitch = sway * np.sin(rates * time_s + phases).sum(axis=1)
        source = (grid - 0.5j) * cmath.exp(complex(near, roll) / 3) + complex(x, 0.5 + y)
        source += complex(yaw, pitch) * relief
        for action, field in zip(actions, fields, strict=True):
            if level := action.level(time_s):
                source -= level * field
        grain = noise * rng.standard_normal((*grid.shape, 1), np.float32)
        yield (sample(portrait.pixels, source) + grain).round().clip(0, 255).astype(np.uint8)


def write_video(
    path: Path, frames: Iterable[Image], fps: float, crf: int = 18, keyframe_every: int = 250
) -> None:
    """Save BGR frames as H.264."""
    import av  # after OpenCV: the other order hangs cv2.imshow

    with av.open(str(path.absolute()), "w") as container:
        stream = container.add_stream(
            "libx264",
            rate=Fraction(fps).limit_denominator(1001),
            options={
                "crf": str(crf),
                "g": str(keyframe_every),
                "preset": "veryfast",
                "threads": "1",
            },
        )
        assert isinstance(stream, av.VideoStream)
        for index, frame in enumerate(frames):
            if index == 0:
                stream.codec_context.height, stream.codec_context.width = frame.shape[:2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, format="bgr24")))
        container.mux(stream.encode())
