"""Footage for the benchmarks, made from the sample."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.frames import read_frames
from mer_trainer.synthesis.clips import write_video
from timing import SAMPLE

FPS = 30


@cache
def sample_frames() -> list[Image]:
    return [frame.colour for frame in read_frames(SAMPLE)]


def in_a_room(width: int, height: int) -> Iterator[Image]:
    """The face, filling half the height, before a textured wall and with a sensor's grain."""
    rng, side = np.random.default_rng(0), height // 2
    wall = cv2.resize(rng.integers(60, 200, (45, 80, 3), np.uint8), (width, height))
    grain = rng.integers(0, 20, (height + 64, width, 1), np.uint8)
    for frame in sample_frames():
        room, top = wall.copy(), rng.integers(64)
        room[side // 2 : side // 2 + side, side : 2 * side] = cv2.resize(frame, (side, side))
        yield cv2.add(room, np.repeat(grain[top : top + height], 3, axis=2))


def room_video(folder: Path, height: int) -> Path:
    path = folder / f"{height}p.mp4"
    if not path.exists():
        write_video(path, in_a_room(round(height * 8 / 9) * 2, height), FPS, crf=24)
    return path
