"""The data options of a verb, as a dataset. It loads torch, so verbs import it when they run."""

from pathlib import Path

from mer_sdk.features import Specs
from mer_trainer.cli.notes import Notes
from mer_trainer.cli.options import MissingApex
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.progress import Report


def load_dataset(
    data: Path,
    specs: Specs,
    labels: str | None,
    apex: MissingApex,
    cache: Path | None,
    jobs: int | None,
    notes: Notes,
    report: Report,
) -> Dataset:
    return Dataset.load(
        data,
        specs,
        report,
        labels=labels,
        apex=apex.value,
        cache=cache,
        jobs=jobs or 1,
        note=notes.add,
    )
