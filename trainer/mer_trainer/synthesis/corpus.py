"""Whole data folders of synthetic clips, maps or scenes. The same seed gives the same samples."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TypeVar

import numpy as np
from joblib import Parallel, delayed

from mer_sdk.files import require_vacant, staged
from mer_trainer.corpora.table import NO_EXPRESSION, Sample, write_table
from mer_trainer.corpora.truth import Recording, write_truth
from mer_trainer.progress import Report, silent
from mer_trainer.synthesis.clips import Action, render, write_video
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression
from mer_trainer.synthesis.maps import draw_map
from mer_trainer.synthesis.portraits import Portrait
from mer_trainer.synthesis.scenes import CONDITIONS, draw_scene

CLIP_FPS = 30
_MAPS_PER_FILE = 500
# Negative has by far the most ways to look.
_MAP_LABELS = {"negative": 0.4, "positive": 0.19, "surprise": 0.16, NO_EXPRESSION: 0.25}


_T = TypeVar("_T")


@dataclass(frozen=True)
class Synthesiser:
    """Each method makes a new folder, which appears only once it is complete."""

    portraits: list[Portrait]
    seed: int = 0
    jobs: int = 1
    report: Report = silent

    def write_clips(self, count: int, out: Path) -> None:
        """Short videos of one expression each, listed in `labels.csv`."""
        with _new_folder(out) as folder:
            write_table(folder, list(self._each(self._clip, folder, count)))

    def write_maps(self, count: int, out: Path) -> None:
        """Motion maps in stacks, listed in `labels.csv`. Some hold only a lookalike."""
        with _new_folder(out) as folder:
            stacks = self._each(partial(self._stack, count), folder, -(-count // _MAPS_PER_FILE))
            write_table(folder, [sample for stack in stacks for sample in stack])

    def write_scenes(self, count: int, out: Path) -> None:
        """Ten-second videos that take the conditions in turn, listed in `truth.json`."""
        with _new_folder(out) as folder:
            write_truth(folder, dict(self._each(self._scene, folder, count)))

    def _each(
        self, write: Callable[[np.random.Generator, Path, int], _T], folder: Path, files: int
    ) -> Iterator[_T]:
        calls = (
            delayed(write)(np.random.default_rng([self.seed, index]), folder, index)
            for index in range(files)
        )
        # Threads are enough: the flow, OpenCV and the encoder all release the GIL.
        with Parallel(self.jobs, prefer="threads", return_as="generator") as parallel:
            for done, result in enumerate(parallel(calls), start=1):
                self.report("Writing files", done, files)
                yield result

    def _clip(self, rng: np.random.Generator, folder: Path, index: int) -> Sample:
        # A person makes every label before the next one starts, so the two are unrelated.
        turn, label = divmod(index, len(PROTOTYPES))
        portrait = self.portraits[turn % len(self.portraits)]
        expression = draw_expression(rng, list(PROTOTYPES)[label])
        onset, apex, offset, end = np.cumsum(rng.integers([4, 3, 4, 6], [8, 7, 9, 10])).tolist()
        action = Action(
            pulls=expression.pulls,
            amplitude=rng.uniform(0.02, 0.05),
            onset_s=onset / CLIP_FPS,
            apex_s=apex / CLIP_FPS,
            offset_s=offset / CLIP_FPS,
            easing=rng.uniform(0.7, 1.4),
        )
        name = f"clip-{index:05}.mp4"
        frames = render(rng, portrait, [action], seconds=end / CLIP_FPS, fps=CLIP_FPS, sway=0.004)
        write_video(folder / name, frames, CLIP_FPS)
        return Sample(
            file=name,
            subject=portrait.name,
            label=expression.label,
            aus=expression.action_units,
            onset=onset,
            apex=apex,
            offset=offset,
        )

    def _stack(
        self, count: int, rng: np.random.Generator, folder: Path, index: int
    ) -> list[Sample]:
        name, maps, samples = f"maps-{index:05}.npy", [], []
        for row in range(min(_MAPS_PER_FILE, count - index * _MAPS_PER_FILE)):
            label = str(rng.choice(list(_MAP_LABELS), p=list(_MAP_LABELS.values())))
            portrait = self.portraits[rng.integers(len(self.portraits))]
            expression = None if label == NO_EXPRESSION else draw_expression(rng, label)
            maps.append(draw_map(rng, portrait, expression))
            aus = expression.action_units if expression else None
            samples.append(Sample(file=name, row=row, subject=portrait.name, label=label, aus=aus))
        np.save(folder / name, np.array(maps, np.float16))
        return samples

    def _scene(self, rng: np.random.Generator, folder: Path, index: int) -> tuple[str, Recording]:
        portrait = self.portraits[index % len(self.portraits)]
        scene = draw_scene(rng, portrait, CONDITIONS[index % len(CONDITIONS)])
        name = f"scene-{index:05}.mp4"
        write_video(folder / name, scene.frames, scene.fps, crf=21, keyframe_every=round(scene.fps))
        return name, scene.truth


@contextmanager
def _new_folder(out: Path) -> Iterator[Path]:
    require_vacant(out)
    with staged(out) as folder:
        folder.mkdir()
        yield folder
