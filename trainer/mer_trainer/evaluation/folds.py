"""Who is held out, and who is trained on. No label has a say in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mer_sdk.errors import InputError
from mer_trainer.corpora.splits import training_rows
from mer_trainer.corpora.table import Sample

_MAX_FOLDS = 500


@dataclass(frozen=True)
class Fold:
    """Rows of a list of samples. No subject is on both sides."""

    train: list[int]
    test: list[int]


def by_subject(samples: Sequence[Sample], count: int | None = None) -> list[Fold]:
    """`count` folds of about one size, or by default one for each subject."""
    sizes = Counter(sample.subject for sample in samples)
    if not 2 <= (count := count or len(sizes)) <= len(sizes):
        raise InputError(
            f"{max(count, 2)} folds need as many subjects, and the data has {len(sizes)}"
        )
    if count > _MAX_FOLDS:
        raise InputError(f"{count} folds are over the limit of {_MAX_FOLDS}: give --folds")
    groups: list[set[str]] = [set() for _ in range(count)]
    for subject in sorted(sizes, key=lambda subject: (-sizes[subject], subject)):
        min(groups, key=lambda group: sum(sizes[member] for member in group)).add(subject)
    return [
        _testing(samples, [row for row, sample in enumerate(samples) if sample.subject in group])
        for group in groups
    ]


def by_corpus(samples: Sequence[Sample]) -> list[Fold]:
    """Each corpus in turn, trained on the others."""
    corpora = {sample.corpus or "" for sample in samples}
    if len(corpora) < 2 or "" in corpora:
        raise InputError("cross-corpus scoring needs two corpora or more, and one for each sample")
    return [
        _testing(samples, [row for row, sample in enumerate(samples) if sample.corpus == corpus])
        for corpus in sorted(corpora)
    ]


def by_split(samples: Sequence[Sample]) -> list[Fold]:
    """The one fold that a corpus of photos prescribes: its training split against the rest."""
    test = sorted(set(range(len(samples))) - set(training_rows(samples)))
    return [_testing(samples, test)] if test else []


def _testing(samples: Sequence[Sample], test: list[int]) -> Fold:
    """Someone who is in these rows is not trained on, in any row."""
    subjects = {samples[row].subject for row in test}
    train = [row for row, sample in enumerate(samples) if sample.subject not in subjects]
    if not train:
        raise InputError("every subject is among those held out, which leaves none to train on")
    return Fold(train, test)
