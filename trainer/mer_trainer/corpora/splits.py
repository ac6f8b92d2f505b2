"""Which samples a model may learn from, and whether it has."""

import hashlib
from collections.abc import Collection, Iterable, Sequence
from pathlib import PurePosixPath

from mer_sdk.errors import InputError
from mer_sdk.frames.images import is_picture
from mer_trainer.corpora.table import Sample

EVERY_SPLIT = "all"
_MAX_MARKS = 2000


def rows_in(samples: Sequence[Sample], split: str | None) -> list[int]:
    wanted, splits = _plain(split or EVERY_SPLIT), _splits(samples)
    if not (rows := [row for row, name in enumerate(splits) if wanted in (EVERY_SPLIT, name)]):
        names = ", ".join(sorted({*splits, EVERY_SPLIT} - {""}))
        raise InputError(f"no sample is in the split {split!r}: choose {names}")
    return rows


def training_rows(samples: Sequence[Sample]) -> list[int]:
    """The split named train; where there is none, all but the split named test."""
    splits = _splits(samples)
    rows = [row for row, split in enumerate(splits) if split == "train"]
    return rows or [row for row, split in enumerate(splits) if split != "test"]


def shared_subjects(samples: Sequence[Sample], rows: Collection[int]) -> set[str]:
    """Those who have samples both in these rows and outside them."""
    outside = set(range(len(samples))).difference(rows)
    return {samples[row].subject for row in rows} & {samples[row].subject for row in outside}


def marks_of(samples: Iterable[Sample], earlier: Iterable[str] = ()) -> list[str]:
    """Hashes by which a model's samples are known again. Of very many, a random few are enough."""
    return sorted({*map(_mark, samples), *earlier})[:_MAX_MARKS]


def count_seen(samples: Iterable[Sample], marks: Collection[str]) -> int:
    known = set(marks)
    return sum(_mark(sample) in known for sample in samples)


def _splits(samples: Sequence[Sample]) -> list[str]:
    return [_plain(sample.split or "") for sample in samples]


def _plain(split: str) -> str:
    return {"training": "train", "testing": "test"}.get(name := split.casefold(), name)


def _mark(sample: Sample) -> str:
    # A clip's folders differ between a corpus alone and in a composite. Photos repeat their names.
    if not is_picture(name := PurePosixPath(sample.file).name):
        sample = sample.model_copy(update={"file": name})
    identity = sample.model_dump_json(include={"file", "subject", "onset", "row"})
    return hashlib.sha256(identity.encode()).hexdigest()[:12]
