"""What every reader gives, whatever the folder was."""

from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path

from mer_trainer.corpora.table import Sample


@dataclass(frozen=True)
class Corpus:
    """Labelled samples on disk.

    Attributes:
        folder: What each sample's `file` is relative to.
        samples: Each names its corpus, and no two corpora use one name for different people.
        notes: A line for each row that was repaired or left out, with the reason.
    """

    folder: Path
    samples: list[Sample]
    notes: list[str] = field(default_factory=list)


def summary(samples: list[Sample]) -> str:
    """Such as '5 samples of 2 subjects: negative 3, positive 2'."""
    subjects, labels = {sample.subject for sample in samples}, [sample.label for sample in samples]
    return f"{len(samples)} samples of {len(subjects)} subjects: {tally(labels)}"


def tally(words: list[str]) -> str:
    """Such as 'negative 3, positive 2'."""
    return ", ".join(f"{word} {count}" for word, count in Counter(words).most_common())
