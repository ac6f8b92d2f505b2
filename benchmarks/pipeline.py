"""Every interface of the SDK on one thread, with video beside the cost of only decoding it.

usage: make bench
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable
from pathlib import Path

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import cv2
import numpy as np

from mer_sdk import Recognizer
from mer_sdk.arrays import Image
from mer_sdk.frames import read_frames
from mer_trainer.synthesis.clips import write_video

SAMPLE = Path(__file__).parents[1] / "samples" / "astronaut.mp4"
FPS = 30
REPEATS = 5


def timed(*jobs: Callable[[], object], repeats: int = REPEATS) -> list[float]:
    """Each job's median time in milliseconds. They take turns, so they meet the same machine."""
    seconds = np.empty((repeats, len(jobs)))
    for row in seconds:
        for index, job in enumerate(jobs):
            start = time.perf_counter()
            job()
            row[index] = time.perf_counter() - start
    return (1000 * np.median(seconds, axis=0)).tolist()


def drain(items: Iterable[object]) -> None:
    for _ in items:
        pass


def in_a_room(frames: list[Image], width: int, height: int) -> Iterable[Image]:
    """The face, filling half the height, before a textured wall and with a sensor's grain."""
    rng, side = np.random.default_rng(0), height // 2
    wall = cv2.resize(rng.integers(60, 200, (45, 80, 3), np.uint8), (width, height))
    grain = rng.integers(0, 20, (height + 64, width, 1), np.uint8)
    for frame in frames:
        room, top = wall.copy(), rng.integers(64)
        room[side // 2 : side // 2 + side, side : 2 * side] = cv2.resize(frame, (side, side))
        yield cv2.add(room, np.repeat(grain[top : top + height], 3, axis=2))


def files(recognizer: Recognizer, frames: list[Image], folder: Path) -> None:
    for width, height in ((854, 480), (1920, 1080), (3840, 2160)):
        path = folder / f"{height}p.mp4"
        write_video(path, in_a_room(frames[:135], width, height), FPS, crf=24)
        events = len(list(recognizer.recognize(path)))
        ours, decoding = timed(
            lambda path=path: drain(recognizer.recognize(path)),
            lambda path=path: drain(read_frames(path)),
            repeats=3,
        )
        print(
            f"recognize, {height}p at {path.stat().st_size * 8 / 4.5e6:.0f} Mb/s, {events} events: "
            f"{ours / 135:.2f} ms a frame, {ours / decoding:.2f} x decoding alone"
        )


def pushes(recognizer: Recognizer, frames: list[Image]) -> None:
    for faces in (1, 4, 8):
        stream, waits = recognizer.stream(), []
        for index, frame in enumerate(frames):
            row = np.hstack([frame] * faces)
            waits += timed(lambda: stream.push(row, index / FPS), repeats=1)  # noqa: B023
        print(
            f"push, {stream.summary.faces} face(s): {np.mean(waits):.2f} ms a frame, "
            f"median {np.median(waits):.2f}, slowest {max(waits):.0f}"
        )


def calls(recognizer: Recognizer, frames: list[Image], folder: Path) -> None:
    write_video(folder / "clip.mp4", frames[25:45], FPS)
    uvs = cv2.blur(np.random.default_rng(0).random((28, 28, 3)), (7, 7))
    mer = Path(sys.executable).with_name("mer")
    quiet = {"check": True, "capture_output": True}
    jobs = {
        "classify, 20 frames": lambda: recognizer.classify(folder / "clip.mp4"),
        "classify_pair": lambda: recognizer.classify_pair(frames[30], frames[34]),
        "classify_motion": lambda: recognizer.classify_motion(uvs),
        "mer --help": lambda: subprocess.run([mer, "--help"], **quiet),
        "mer recognize, the 9 s sample": lambda: subprocess.run(
            [mer, "recognize", SAMPLE], **quiet
        ),
    }
    for name, job in jobs.items():
        print(f"{name}: {timed(job)[0]:.1f} ms")


def main() -> None:
    cv2.setNumThreads(1)
    capture, frames = cv2.VideoCapture(str(SAMPLE)), []
    while (frame := capture.read()[1]) is not None:
        frames.append(frame)
    with Recognizer(device="cpu") as recognizer, tempfile.TemporaryDirectory() as folder:
        recognizer.warmup()
        pushes(recognizer, frames)
        calls(recognizer, frames, Path(folder))
        files(recognizer, frames, Path(folder))


if __name__ == "__main__":
    main()
