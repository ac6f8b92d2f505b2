"""`mer train`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Jobs, Threads, limit_threads, needing, progress, say
from mer_trainer.cli.notes import Notes
from mer_trainer.cli.options import (
    ApexOption,
    Assignments,
    Cache,
    Data,
    DeviceOption,
    Epochs,
    Labels,
    MissingApex,
    Seed,
    TorchDevice,
)


def train(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Data,
    out: Annotated[Path, typer.Option(help="The run's folder. Its checkpoint is resumed.")],
    labels: Labels = None,
    apex: ApexOption = MissingApex.estimate,
    cache: Cache = None,
    jobs: Jobs = None,
    assignments: Assignments = None,
    epochs: Epochs = None,
    seed: Seed = None,
    device: DeviceOption = TorchDevice.auto,
    threads: Threads = None,
) -> None:
    """Train a model. If it is stopped, the same command carries on.

    Example: mer train mier-cvt --data data/ --out runs/first
    """
    limit_threads(threads)
    with needing("train"):
        from mer_sdk.features import Needs
        from mer_trainer import training
        from mer_trainer.corpora.dataset import Dataset
        from mer_trainer.corpora.photo_readers import training_rows
        from mer_trainer.recipes import load_recipe

    settings = load_recipe(recipe, assignments or (), epochs=epochs, seed=seed)
    notes = Notes()
    with progress() as report:
        dataset = Dataset.load(
            data,
            settings.inputs,
            report,
            labels=labels,
            apex=apex.value,
            cache=cache,
            jobs=jobs or 1,
            note=notes.add,
        )
        if not Needs.of(settings.inputs).movement:
            dataset = dataset.subset(training_rows(dataset.samples))
        info = training.train(settings, dataset, out, report, device=device.value)
    notes.save(out)
    say(f"Trained to a loss of {info.losses[-1]:.3f}. Next: mer export {out} --out BUNDLE")
