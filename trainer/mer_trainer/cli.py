"""`mer synthesize`, `mer train` and `mer evaluate`."""

import os
from pathlib import Path
from typing import Annotated

import typer

from mer_sdk.cli.analyse import Sensitivity
from mer_sdk.cli.console import Threads, limit_threads, needing, printable, progress, say

Seed = Annotated[int | None, typer.Option(min=0, help="The same seed gives the same result.")]


def synthesize(
    portraits: Annotated[Path, typer.Option(help="A folder of pictures, one neutral face each.")],
    out: Annotated[Path, typer.Option(help="A new folder for the samples and their labels.")],
    clips: Annotated[int | None, typer.Option(min=1, help="Make this many short videos.")] = None,
    maps: Annotated[int | None, typer.Option(min=1, help="Or this many motion maps.")] = None,
    scenes: Annotated[
        int | None, typer.Option(min=1, help="Or this many videos to spot in.")
    ] = None,
    seed: Seed = 0,
    threads: Threads = None,
) -> None:
    """Make synthetic micro-expressions from portraits.

    Example: mer synthesize --portraits faces/ --clips 300 --out data/
    """
    if [clips, maps, scenes].count(None) != 2:
        raise typer.BadParameter("give one of --clips N, --maps N and --scenes N")
    limit_threads(1)  # the files are made in parallel instead
    with needing("train"):
        from mer_sdk.files import require_vacant
        from mer_trainer.synthesis.corpus import Synthesiser
        from mer_trainer.synthesis.portraits import load_portraits

    require_vacant(out)
    people, faceless = load_portraits(portraits)
    for path in faceless:
        say(f"{path}: no face found, left out")
    with progress() as report:
        synthesiser = Synthesiser(people, seed or 0, threads or os.cpu_count() or 1, report)
        if clips:
            synthesiser.write_clips(clips, out)
        elif maps:
            synthesiser.write_maps(maps, out)
        elif scenes:
            synthesiser.write_scenes(scenes, out)
    then = f"evaluate --data {out}" if scenes else f"train mier-cvt --data {out} --out RUN"
    say(f"Wrote {out}. Next: mer {then}")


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
    say(f"Trained to a loss of {info.losses[-1]:.3f}. Next: mer export {out} --out BUNDLE")


def evaluate(
    data: Annotated[Path, typer.Option(help="A folder with labels.csv or truth.json.")],
    model: Annotated[Path | None, typer.Argument(help="A bundle, in place of the default.")] = None,
    out: Annotated[Path | None, typer.Option(help="A new folder, for scores.json.")] = None,
    split: Annotated[str | None, typer.Option(help="Only this split of labels.csv.")] = None,
    sensitivity: Sensitivity = 1.0,
    threads: Threads = None,
) -> None:
    """Score a model on cut samples (labels.csv), or its spotting on long videos (truth.json).

    Example: mer evaluate my-model/ --data recordings/
    """
    limit_threads(threads)
    from mer_sdk import Config, Recognizer
    from mer_sdk.files import require_vacant
    from mer_trainer.corpora.truth import TRUTH
    from mer_trainer.evaluation.recognition import score_recognition
    from mer_trainer.evaluation.report import save_scores, score_table
    from mer_trainer.evaluation.spotting import score_spotting

    spotting = (data / TRUTH).exists()
    if spotting and split:
        raise typer.BadParameter(f"{TRUTH} has no splits", param_hint="--split")
    if out:
        require_vacant(out)
    config = Config(sensitivity=sensitivity, threads=threads or 1)
    with Recognizer(model, config=config) as recognizer, progress() as report:
        if spotting:
            scores = score_spotting(recognizer, data, report)
        else:
            scores = score_recognition(recognizer, data, split, report)
    for line in score_table(scores):
        print(printable(line))
    if out:
        save_scores(scores, out)
