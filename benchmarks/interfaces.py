"""The interfaces that `targets.py` leaves out, on one core, from small inputs to large.

usage: make bench-more
"""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from timing import SAMPLE, drain, in_turn, mer, seconds, spread

# isort: split
import cv2
import numpy as np

from mer_sdk import Camera, Recognizer
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.learner import Learner
from mer_trainer.recipes import load_recipe
from mer_trainer.synthesis.clips import write_video
from scenery import FPS, room_video, sample_frames


def show(work: str, job: Callable[[], object], repeats: int = 3) -> None:
    (times,) = in_turn(repeats, partial(seconds, job))
    print(f"| {work} | {spread(1000 * times, 1)} |", flush=True)


def slowed(factor: int) -> Iterator[np.ndarray]:
    """The sample at a multiple of its rate."""
    frames = sample_frames()
    for before, after in zip(frames, [*frames[1:], frames[-1]], strict=True):
        for step in range(factor):
            yield cv2.addWeighted(before, 1 - step / factor, after, step / factor, 0)


def calls(recognizer: Recognizer, scratch: Path) -> None:
    frames = sample_frames()
    write_video(scratch / "clip.mp4", frames[:60], FPS)
    write_video(scratch / "fast.mp4", slowed(8), 8 * FPS)
    uvs = cv2.blur(np.random.default_rng(0).random((28, 28, 3)), (7, 7))
    for name, path in {
        "2 s": scratch / "clip.mp4",
        "9 s": SAMPLE,
        "9 s at 240 fps": scratch / "fast.mp4",
        "9 s of 480p": room_video(scratch, 480),
    }.items():
        show(f"`recognize`, {name}", lambda path=path: drain(recognizer.recognize(path)))
    show("`classify`, 2 s", partial(recognizer.classify, scratch / "clip.mp4"))
    show("`classify_pair`", partial(recognizer.classify_pair, frames[30], frames[34]), 20)
    show("`classify_motion`", partial(recognizer.classify_motion, uvs), 20)


def live(recognizer: Recognizer, scratch: Path) -> None:
    stream, delays = recognizer.stream(), []
    with Camera(room_video(scratch, 1080)) as camera:
        for frame in camera:
            stream.push_frame(frame)
            delays.append(1000 * camera.delay_s)
    print(f"| `Camera` delay, 1080p, {camera.dropped} dropped | {spread(delays, 1)} |")


def commands(scratch: Path) -> None:
    def fresh(*arguments: object) -> None:
        shutil.rmtree(scratch / "out", ignore_errors=True)
        mer(*arguments, scratch / "out")

    write_video(scratch / "long.mp4", (sample_frames() + sample_frames()[::-1]) * 20, FPS)
    for length, video in (("9 s", SAMPLE), ("6 min", scratch / "long.mp4")):
        for extra in ((), ("--report",)):
            name = " ".join(("mer recognize", *extra))
            show(f"`{name}`, {length}", partial(fresh, "recognize", video, *extra, "--out"), 1)

    (portraits := scratch / "portraits").mkdir()
    cv2.imwrite(str(portraits / "face.png"), sample_frames()[0])
    mer("synthesize", "--portraits", portraits, "--clips", 128, "--out", scratch / "clips")
    extract = partial(mer, "extract", "--data", scratch / "clips", "--cache", scratch / "cache")
    show("`mer extract`, 128 clips", extract, 1)
    show("The same, from the cache", extract, 1)

    for mixed in (False, True):
        recipe = load_recipe("mier-cvt", epochs=1, mixed_precision=mixed)
        data = Dataset.load(scratch / "clips", recipe.inputs, cache=scratch / "cache")
        steps = Learner(recipe, data, "cpu").steps()
        show(f"An epoch on those clips{', bfloat16' * mixed}", partial(drain, steps), 1)


def main() -> None:
    print("| Work | Milliseconds: median (quartiles) |\n|---|---|")
    with Recognizer(device="cpu") as recognizer, tempfile.TemporaryDirectory() as name:
        recognizer.warmup()
        calls(recognizer, Path(name))
        live(recognizer, Path(name))
        commands(Path(name))


if __name__ == "__main__":
    main()
