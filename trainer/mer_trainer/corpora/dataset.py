"""A data folder as tensors."""

from __future__ import annotations

import hashlib
import math
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mer_sdk.arrays import Floats
from mer_sdk.bundle import Vocabulary
from mer_sdk.clips import peak_pair
from mer_sdk.errors import InputError
from mer_sdk.faces.yunet import load_detector
from mer_sdk.features import MotionSpec, adopt_motion_map, crop_pair, motion_map
from mer_sdk.frames import read_frames
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.maps import MapReader
from mer_trainer.corpora.table import NO_EXPRESSION, TABLE, Sample, read_table
from mer_trainer.progress import Report, silent


@dataclass(frozen=True)
class Dataset:
    """Samples in memory.

    Attributes:
        motion: N x 3 x side x side, in float16.
        subjects: N indices.
        targets: For each of the network's outputs, N rows of 0 and 1; NaN where not coded.
    """

    vocabulary: Vocabulary
    motion: Tensor
    subjects: Tensor
    targets: dict[str, Tensor]

    @classmethod
    def load(cls, folder: Path, spec: MotionSpec, report: Report = silent) -> Dataset:
        samples = read_table(folder)
        vocabulary = _vocabulary(samples, folder)
        _, subjects = np.unique([sample.subject for sample in samples], return_inverse=True)
        return cls(
            vocabulary,
            torch.from_numpy(_motion(folder, samples, spec, report)),
            torch.from_numpy(subjects),
            _targets(samples, vocabulary),
        )

    def __len__(self) -> int:
        return len(self.motion)

    def fingerprint(self) -> str:
        """A hash that tells whether a run is being resumed on the data it began with."""
        digest = hashlib.sha256(self.vocabulary.model_dump_json().encode())
        for tensor in (self.motion, self.subjects, *self.targets.values()):
            digest.update(tensor.numpy().data)
        return digest.hexdigest()


def _vocabulary(samples: list[Sample], folder: Path) -> Vocabulary:
    labels = {sample.label for sample in samples}
    if len(labels - {NO_EXPRESSION}) < 2:
        raise InputError(f"{folder / TABLE}: training needs two labels or more, found {labels}")
    units = sorted({unit for sample in samples for unit in sample.aus or ()})
    return Vocabulary(
        labels=tuple(sorted(labels - {NO_EXPRESSION})),
        action_units=tuple(f"AU{unit}" for unit in units),
        presence=NO_EXPRESSION in labels,
    )


def _targets(samples: list[Sample], vocabulary: Vocabulary) -> dict[str, Tensor]:
    def units(sample: Sample) -> list[float]:
        if sample.aus is None and sample.label != NO_EXPRESSION:
            return [math.nan] * len(vocabulary.action_units)
        coded = {f"AU{unit}" for unit in sample.aus or ()}
        return [name in coded for name in vocabulary.action_units]

    rows = {
        "scores": [[sample.label == label for label in vocabulary.labels] for sample in samples],
        "action_units": [units(sample) for sample in samples],
        "presence": [[sample.label != NO_EXPRESSION] for sample in samples],
    }
    return {name: torch.tensor(rows[name], dtype=torch.float) for name in vocabulary.output_sizes()}


def _motion(folder: Path, samples: list[Sample], spec: MotionSpec, report: Report) -> Floats:
    detector, maps = cache(load_detector), MapReader(folder)

    def features(sample: Sample) -> Floats:
        if (stored := maps.read(sample)) is not None:
            is_picture = stored.dtype == np.uint8
            return adopt_motion_map(stored.transpose(1, 2, 0), spec) if is_picture else stored
        path = folder / sample.file
        with naming(path):
            frames = read_frames(path, fps=sample.fps)
            pair = peak_pair(frames, detector(), sample.onset, sample.apex, sample.offset)
        return motion_map(*crop_pair(pair.onset, pair.apex, spec), spec)

    motion = np.empty((len(samples), *features(samples[0]).shape), np.float16)
    for index, sample in enumerate(samples):
        made = features(sample)
        if made.shape != motion.shape[1:]:
            raise InputError(f"{folder / sample.file}: its maps differ in size from the others")
        motion[index] = made
        report("Reading samples", index + 1, len(samples))
    return motion
