"""`mer synthesize` and `mer train`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.console import Threads, limit_threads, needing, progress, say

Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]


def synthesize(
    portraits: Annotated[Path, typer.Option(help="A folder of pictures, one neutral face each.")],
    out: Annotated[Path, typer.Option(help="A new folder for the samples and labels.csv.")],
    clips: Annotated[int | None, typer.Option(min=1, help="Make this many short videos.")] = None,
    maps: Annotated[int | None, typer.Option(min=1, help="Or this many motion maps.")] = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Make synthetic micro-expressions from portraits.

    Example: mer synthesize --portraits faces/ --clips 300 --out data/
    """
    if (count := clips or maps) is None or (clips and maps):
        raise typer.BadParameter("give either --clips N or --maps N")
    limit_threads(1)  # the samples are made in parallel instead
    with needing("train"):
        from mer_sdk.files import require_vacant
        from mer_trainer.synthesis.corpus import write_clips, write_maps
        from mer_trainer.synthesis.portraits import load_portraits

    require_vacant(out)
    people, faceless = load_portraits(portraits)
    for path in faceless:
        say(f"{path}: no face found, left out")
    write = write_clips if clips else write_maps
    with progress() as report:
        write(
            people, count, out, seed=seed or 0, jobs=threads or os.cpu_count() or 1, report=report
        )
    say(f"Wrote {count} samples to {out}. Next: mer train mier-cvt --data {out} --out RUN")


def train(
    recipe: Annotated[str, typer.Argument(help="mier-cvt, mier-cvt-synthetic, or a TOML file.")],
    data: Annotated[Path, typer.Option(help="A folder with labels.csv.")],
    out: Annotated[Path, typer.Option(help="The run's folder. Its checkpoint is resumed.")],
    epochs: Annotated[int | None, typer.Option(min=1, help="In place of the recipe's.")] = None,
    seed: Seed = None,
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

    settings = load_recipe(recipe, epochs=epochs, seed=seed)
    with progress() as report:
        info = training.train(settings, Dataset.load(data, settings.features, report), out, report)
    say(
        f"Trained {info.step} steps, loss {info.losses[-1]:.3f}. Next: mer export {out} --out BUNDLE"
    )
