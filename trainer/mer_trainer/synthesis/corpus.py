"""Whole data folders of synthetic clips or maps. The same seed gives the same samples."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed

from mer_sdk.files import require_vacant, staged
from mer_trainer.corpora.table import NO_EXPRESSION, Sample, write_table
from mer_trainer.progress import Report, silent
from mer_trainer.synthesis.clips import Action, render, write_video
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression
from mer_trainer.synthesis.maps import draw_map
from mer_trainer.synthesis.portraits import Portrait

CLIP_FPS = 30
_MAPS_PER_FILE = 500
# Negative has by far the most ways to look.
_MAP_LABELS = {"negative": 0.44, "positive": 0.21, "surprise": 0.17, NO_EXPRESSION: 0.18}


def write_clips(
    portraits: list[Portrait],
    count: int,
    out: Path,
    *,
    seed: int = 0,
    jobs: int = 1,
    report: Report = silent,
) -> None:
    """`count` short videos of one expression each, with labels and people taken in turn."""

    def write_clip(folder: Path, index: int) -> list[Sample]:
        rng, labels = np.random.default_rng([seed, index]), list(PROTOTYPES)
        # A person makes every label before the next one starts, so the two are unrelated.
        turn, label = divmod(index, len(labels))
        portrait = portraits[turn % len(portraits)]
        expression = draw_expression(rng, labels[label])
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
        frames = render(rng, portrait, [action], seconds=end / CLIP_FPS, fps=CLIP_FPS)
        write_video(folder / name, frames, CLIP_FPS)
        return [
            Sample(
                file=name,
                subject=portrait.name,
                label=expression.label,
                aus=expression.action_units,
                onset=onset,
                apex=apex,
                offset=offset,
            )
        ]

    _write_folder(out, write_clip, count, count, jobs, report)


def write_maps(
    portraits: list[Portrait],
    count: int,
    out: Path,
    *,
    seed: int = 0,
    jobs: int = 1,
    report: Report = silent,
) -> None:
    """`count` motion maps, in stacks. Some hold no expression, only what could be taken for one."""

    def write_stack(folder: Path, index: int) -> list[Sample]:
        rng, name = np.random.default_rng([seed, index]), f"maps-{index:05}.npy"
        maps, samples = [], []
        for row in range(min(_MAPS_PER_FILE, count - index * _MAPS_PER_FILE)):
            label = str(rng.choice(list(_MAP_LABELS), p=list(_MAP_LABELS.values())))
            portrait = portraits[rng.integers(len(portraits))]
            expression = None if label == NO_EXPRESSION else draw_expression(rng, label)
            maps.append(draw_map(rng, portrait, expression))
            aus = expression.action_units if expression else None
            samples.append(Sample(file=name, row=row, subject=portrait.name, label=label, aus=aus))
        np.save(folder / name, np.array(maps, np.float16))
        return samples

    _write_folder(out, write_stack, -(-count // _MAPS_PER_FILE), count, jobs, report)


def _write_folder(
    out: Path,
    write_file: Callable[[Path, int], list[Sample]],
    files: int,
    count: int,
    jobs: int,
    report: Report,
) -> None:
    require_vacant(out)
    with staged(out) as folder:
        folder.mkdir()
        # Threads are enough: the flow, OpenCV and the encoder all release the GIL.
        with Parallel(jobs, prefer="threads", return_as="generator") as parallel:
            samples: list[Sample] = []
            for made in parallel(delayed(write_file)(folder, index) for index in range(files)):
                samples += made
                report("Synthesising", len(samples), count)
        write_table(folder, samples)
