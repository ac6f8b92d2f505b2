"""`mer train`."""

from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Threads, limit_threads, needing, progress, say
from mer_trainer.cli.options import Assignments, DeviceOption, Epochs, Seed, TorchDevice


def train(
    recipe: Annotated[str, typer.Argument(help="A built-in recipe's name, or a TOML file.")],
    data: Annotated[Path, typer.Option(help="A folder with labels.csv.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Its checkpoint is resumed.")],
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
        from mer_trainer import training
        from mer_trainer.corpora.dataset import Dataset
        from mer_trainer.recipes import load_recipe

    settings = load_recipe(recipe, assignments or (), epochs=epochs, seed=seed)
    with progress() as report:
        dataset = Dataset.load(data, settings.inputs, report)
        info = training.train(settings, dataset, out, report, device=device.value)
    say(f"Trained to a loss of {info.losses[-1]:.3f}. Next: mer export {out} --out BUNDLE")
