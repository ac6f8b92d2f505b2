"""Which samples a model may learn from, and whether it has."""

import hashlib
from collections.abc import Collection, Iterable, Sequence

from mer_sdk.errors import InputError
from mer_trainer.corpora.table import Sample

EVERY_SPLIT = "all"
_MAX_MARKS = 2000


def rows_in(samples: Sequence[Sample], split: str | None) -> list[int]:
    rows = [row for row, sample in enumerate(samples) if split in (None, EVERY_SPLIT, sample.split)]
    if not rows:
        raise InputError(f"no sample is in the split {split!r}")
    return rows


def training_rows(samples: Sequence[Sample]) -> list[int]:
    """The split named train; where there is none, all but the split named test."""
    splits = [(sample.split or "").casefold() for sample in samples]
    rows = [row for row, split in enumerate(splits) if split == "train"]
    return rows or [row for row, split in enumerate(splits) if split != "test"]


def marks_of(samples: Iterable[Sample], earlier: Iterable[str] = ()) -> list[str]:
    """Hashes by which a model's samples are known again. Of very many, a random few are enough."""
    return sorted({*map(_mark, samples), *earlier})[:_MAX_MARKS]


def count_seen(samples: Iterable[Sample], marks: Collection[str]) -> int:
    known = set(marks)
    return sum(_mark(sample) in known for sample in samples)


def _mark(sample: Sample) -> str:
    identity = sample.model_dump_json(include={"file", "subject", "onset", "row"})
    return hashlib.sha256(identity.encode()).hexdigest()[:12]
