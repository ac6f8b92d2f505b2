"""`mer train`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Jobs, Threads, limit_threads, progress, say
from mer_sdk.errors import needing
from mer_trainer.cli.notes import Notes
from mer_trainer.cli.options import (
    ApexOption,
    Assignments,
    Cache,
    Data,
    DeviceOption,
    Epochs,
    Labels,
    Seed,
)


def train(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. Its checkpoint is resumed.")],
    split: Annotated[
        str | None,
        typer.Option(help="Learn from this split, or all. By default train, or else all but test."),
    ] = None,
    labels: Labels = None,
    apex: ApexOption = "estimate",
    cache: Cache = None,
    jobs: Jobs = None,
    assignments: Assignments = None,
    epochs: Epochs = None,
    seed: Seed = None,
    device: DeviceOption = "auto",
    threads: Threads = None,
) -> None:
    """Train a model. If it is stopped, the same command carries on.

    Example: mer train mier-cvt --data data/ --out runs/first
    """
    limit_threads(threads)
    with needing("train"):
        from mer_trainer import training
        from mer_trainer.corpora.dataset import Dataset
        from mer_trainer.corpora.splits import rows_in, shared_subjects, training_rows
        from mer_trainer.recipes import load_recipe

    settings = load_recipe(recipe, assignments or (), epochs=epochs, seed=seed)
    notes = Notes()
    with progress() as report:
        dataset = Dataset.load(
            data,
            settings.inputs,
            report,
            labels=labels,
            apex=apex,
            cache=cache,
            jobs=jobs,
            note=notes.add,
        )
        rows = rows_in(dataset.samples, split) if split else training_rows(dataset.samples)
        if not rows:
            raise typer.BadParameter("every sample is in the split test", param_hint="--split")
        if len(rows) < len(dataset):
            notes.add(f"{len(dataset) - len(rows)} samples of other splits are not trained on")
            if shared := shared_subjects(dataset.samples, rows):
                notes.add(f"{len(shared)} subjects are in those splits too, and are no fair test")
            dataset = dataset.subset(rows)
        info = training.train(settings, dataset, out, report, device=device)
    notes.save(out)
    say(f"Trained to a loss of {info.losses[-1]:.3f}. Next: mer export {out} --out BUNDLE")
