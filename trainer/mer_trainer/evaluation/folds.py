"""Who is held out, and who is trained on. No label has a say in it."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from mer_sdk.errors import InputError
from mer_trainer.corpora.photo_readers import training_rows
from mer_trainer.corpora.table import Sample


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
    groups: list[set[str]] = [set() for _ in range(count)]
    for subject in sorted(sizes, key=lambda subject: (-sizes[subject], subject)):
        min(groups, key=lambda group: sum(sizes[member] for member in group)).add(subject)
    return [_holding_out(samples, group) for group in groups]


def by_corpus(samples: Sequence[Sample]) -> list[Fold]:
    """Each corpus in turn, trained on the others."""
    corpora = {sample.corpus or "" for sample in samples}
    if len(corpora) < 2 or "" in corpora:
        raise InputError("cross-corpus scoring needs two corpora or more, and one for each sample")
    folds = []
    for corpus in sorted(corpora):
        test = [row for row, sample in enumerate(samples) if sample.corpus == corpus]
        # Someone who sat for two corpora is not trained on either.
        folds.append(
            Fold(_holding_out(samples, {samples[row].subject for row in test}).train, test)
        )
    return folds


def by_split(samples: Sequence[Sample]) -> list[Fold]:
    """The one fold that a corpus of photos prescribes: its training split against the rest."""
    train = training_rows(samples)
    test = sorted(set(range(len(samples))) - set(train))
    return [Fold(train, test)] if test else []


def _holding_out(samples: Sequence[Sample], subjects: set[str]) -> Fold:
    return Fold(
        train=[row for row, sample in enumerate(samples) if sample.subject not in subjects],
        test=[row for row, sample in enumerate(samples) if sample.subject in subjects],
    )
