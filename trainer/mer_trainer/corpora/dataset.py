"""Samples with their features, and what a network should say about each."""

from __future__ import annotations

import hashlib
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from mer_sdk.arrays import Floats
from mer_sdk.bundle import Vocabulary
from mer_sdk.errors import InputError
from mer_sdk.features import Needs, Specs
from mer_trainer.corpora.extraction import Apex, extract
from mer_trainer.corpora.notes import Note, unheard
from mer_trainer.corpora.photos import LazyCrops
from mer_trainer.corpora.reading import read_corpus
from mer_trainer.corpora.table import NO_EXPRESSION, Sample
from mer_trainer.progress import Report, silent


@dataclass(frozen=True)
class Dataset:
    """Everything else follows from these two, so a subset knows nothing of the samples left out.

    Attributes:
        inputs: For each of the network's inputs, one row a sample.
    """

    samples: list[Sample]
    inputs: dict[str, Floats]

    @classmethod
    def load(
        cls,
        folder: Path,
        specs: Specs,
        report: Report = silent,
        *,
        labels: str | None = None,
        apex: Apex = "estimate",
        cache: Path | None = None,
        jobs: int | None = None,
        note: Note = unheard,
    ) -> Dataset:
        """`read_corpus`, then `extract`. `note` hears of each row that was repaired or left out."""
        corpus = read_corpus(folder, labels, photos=not Needs.of(specs).movement)
        corpus, inputs = extract(corpus, specs, apex=apex, cache=cache, jobs=jobs, report=report)
        for line in corpus.notes:
            note(line)
        return cls(corpus.samples, inputs)

    def __len__(self) -> int:
        return len(self.samples)

    def subset(self, rows: Sequence[int]) -> Dataset:
        return Dataset(
            [self.samples[row] for row in rows],
            {name: values[list(rows)] for name, values in self.inputs.items()},
        )

    def batch(self, rows: Sequence[int], device: torch.device | str = "cpu") -> list[Tensor]:
        """These samples as the network's arguments."""
        return [
            torch.from_numpy(_made(values[list(rows)])).to(device).float()
            for values in self.inputs.values()
        ]

    @cached_property
    def vocabulary(self) -> Vocabulary:
        labels = {sample.label for sample in self.samples}
        if len(labels - {NO_EXPRESSION}) < 2:
            raise InputError(f"training needs two labels or more, found only {', '.join(labels)}")
        units = sorted({unit for sample in self.samples for unit in sample.aus or ()})
        return Vocabulary(
            labels=tuple(sorted(labels - {NO_EXPRESSION})),
            action_units=tuple(f"AU{unit}" for unit in units),
            presence=NO_EXPRESSION in labels,
        )

    def batches(self, size: int, device: torch.device | str = "cpu") -> Iterator[list[Tensor]]:
        """All of the samples in order, at most `size` at a time."""
        for rows in np.array_split(np.arange(len(self)), -(-len(self) // size)):
            yield self.batch(rows.tolist(), device)

    def subjects(self) -> Tensor:
        """Each sample's subject, as an index."""
        names = [sample.subject for sample in self.samples]
        return torch.from_numpy(np.unique(names, return_inverse=True)[1])

    def targets(self, vocabulary: Vocabulary) -> dict[str, Tensor]:
        """For each output, one row of 0 and 1 a sample; NaN where these samples do not say."""
        own = self.vocabulary

        def units(sample: Sample) -> list[float]:
            coded = {f"AU{unit}" for unit in sample.aus or ()}
            known = own.action_units if coded or sample.label == NO_EXPRESSION else ()
            return [
                unit in coded if unit in known else math.nan for unit in vocabulary.action_units
            ]

        labels = [sample.label for sample in self.samples]
        rows = {
            "scores": [[label == column for column in vocabulary.labels] for label in labels],
            "action_units": [units(sample) for sample in self.samples],
            "presence": [
                [label != NO_EXPRESSION if own.presence else math.nan] for label in labels
            ],
        }
        return {
            name: torch.tensor(rows[name], dtype=torch.float) for name in vocabulary.output_sizes()
        }

    def fingerprint(self) -> str:
        """A hash that tells whether work is being resumed on the data it began with."""
        digest = hashlib.sha256()
        for sample in self.samples:
            digest.update(sample.model_dump_json(include={"subject", "label", "aus"}).encode())
        for values in self.inputs.values():
            for row in values:
                digest.update(row.stamp() if isinstance(row, LazyCrops) else row.tobytes())
        return digest.hexdigest()


def _made(rows: Floats) -> Floats:
    if rows.dtype != object:
        return rows
    return np.stack([row.make() if isinstance(row, LazyCrops) else row for row in rows])
