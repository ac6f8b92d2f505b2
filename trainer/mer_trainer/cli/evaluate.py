"""`mer evaluate`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from mer_sdk.cli.console import Jobs, RayAddress, Threads, limit_threads, printable, progress, say
from mer_sdk.cli.options import Sensitivity
from mer_sdk.errors import InputError, needing
from mer_trainer.cli.notes import Notes
from mer_trainer.cli.options import (
    ApexOption,
    Assignments,
    Cache,
    DeviceOption,
    Epochs,
    Labels,
    Seed,
)

if TYPE_CHECKING:
    from collections.abc import Sequence

    from mer_trainer.evaluation.recognition import Result
    from mer_trainer.evaluation.scores import Scores

_COSTS = ("parameters", "multiply_adds")


def evaluate(
    data: Annotated[
        Path, typer.Option(help="A corpus, or a folder with labels.csv or truth.json.")
    ],
    model: Annotated[
        str | None,
        typer.Argument(help="A recipe, or a bundle's folder. By default, the model that ships."),
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="A folder for the results. A recipe's folds resume in it.")
    ] = None,
    split: Annotated[str | None, typer.Option(help="Use only this split of the samples.")] = None,
    labels: Labels = None,
    apex: ApexOption = "estimate",
    cache: Cache = None,
    folds: Annotated[
        int | None, typer.Option(min=2, help="This many folds, not one for each subject.")
    ] = None,
    cross_corpus: Annotated[
        bool, typer.Option("--cross-corpus", help="Hold out each corpus in turn.")
    ] = False,
    assignments: Assignments = None,
    epochs: Epochs = None,
    seed: Seed = None,
    jobs: Jobs = None,
    ray: RayAddress = None,
    device: DeviceOption = "auto",
    sensitivity: Sensitivity = 1.0,
    threads: Threads = None,
) -> None:
    """Score a recipe, leaving one subject out at a time; or score a bundle as it is.

    A bundle is scored on cut samples, or on its spotting in long videos (truth.json).

    Example: mer evaluate mier-cvt --data CASME2/ --out results/ --jobs 4
    """
    limit_threads(threads)
    if model is None or _is_bundle(model):
        if folds or cross_corpus or assignments or epochs or seed is not None or ray:
            raise typer.BadParameter("folds and training settings need a recipe, not a bundle")
        if jobs or cache:
            say("--jobs and --cache are for a recipe; a bundle takes --threads")
        _score_bundle(model, data, out, split, labels, apex, device, sensitivity, threads)
        return
    if sensitivity != 1:
        raise typer.BadParameter("it is for a bundle, not a recipe", param_hint="--sensitivity")
    if folds and cross_corpus:
        raise typer.BadParameter("give --folds or --cross-corpus, not both")

    with needing("train"):
        from mer_sdk.features import Needs
        from mer_trainer.corpora.dataset import Dataset
        from mer_trainer.corpora.splits import rows_in
        from mer_trainer.evaluation.crossval import cross_validate
        from mer_trainer.evaluation.folds import by_corpus, by_split, by_subject
        from mer_trainer.evaluation.recognition import score_results
        from mer_trainer.models.cost import measure_cost
        from mer_trainer.recipes import load_recipe

    recipe = load_recipe(model, assignments or (), epochs=epochs, seed=seed)
    if out is None:  # after the recipe, whose name may be a mistyped bundle's
        raise typer.BadParameter("a recipe needs a folder for its folds", param_hint="--out")
    notes = Notes()
    with progress() as report:
        dataset = Dataset.load(
            data,
            recipe.inputs,
            report,
            labels=labels,
            apex=apex,
            cache=cache,
            jobs=jobs,
            note=notes.add,
        )
        dataset = dataset.subset(rows_in(dataset.samples, split))
        if cross_corpus:
            plan = by_corpus(dataset.samples)
        elif folds or Needs.of(recipe.inputs).movement or not (plan := by_split(dataset.samples)):
            plan = by_subject(dataset.samples, folds)
        if idle := sum(len(dataset) - len(fold.train) - len(fold.test) for fold in plan):
            notes.add(f"{idle} samples are kept from training, as their subjects are held out")
        results = cross_validate(
            recipe, dataset, plan, out, report, device=device, jobs=jobs, ray=ray
        )
    cost = measure_cost(recipe.network(dataset.vocabulary).eval(), recipe.inputs)
    _publish(score_results(results), cost, results, notes, out)


def _is_bundle(name: str) -> bool:
    """A folder that merely shares a recipe's name, such as its --out, is not one."""
    from mer_sdk.bundle import MANIFEST

    path = Path(name)
    if any(path.glob("*.safetensors")):
        raise InputError(f"{name} is a training run: score the bundle that mer export makes of it")
    return (path / MANIFEST).exists() or (path.name != name and path.suffix != ".toml")


def _score_bundle(
    model: str | None,
    data: Path,
    out: Path | None,
    split: str | None,
    labels: str | None,
    apex: ApexOption,
    device: DeviceOption,
    sensitivity: float,
    threads: int | None,
) -> None:
    from mer_sdk import Config, Recognizer
    from mer_sdk.bundle import MANIFEST, default_folder
    from mer_sdk.files import require_vacant
    from mer_trainer.corpora.splits import count_seen
    from mer_trainer.corpora.truth import TRUTH
    from mer_trainer.evaluation.recognition import classify_samples, score_results
    from mer_trainer.evaluation.spotting import score_spotting

    data = data.parent if data.name == TRUTH else data
    spotting = (data / TRUTH).exists()
    if spotting and (split or labels):
        raise typer.BadParameter(f"--split and --labels are for cut samples, not for {TRUTH}")
    if out:
        require_vacant(out)
    config, notes = Config(sensitivity=sensitivity, threads=threads or 1), Notes()
    bundle = Path(model) if model else default_folder()
    with Recognizer(bundle, device, config) as recognizer, progress() as report:
        if spotting:
            results, scores = [], score_spotting(recognizer, data, report, note=notes.add)
        else:
            results = classify_samples(
                recognizer, data, split, report, labels=labels, apex=apex, note=notes.add
            )
            scores = score_results(results)
    provenance = json.loads((bundle / MANIFEST).read_bytes()).get("provenance", {})
    if seen := count_seen((sample for sample, _ in results), provenance.get("seen", ())):
        notes.add(
            f"{model} was trained on at least {seen} of these samples: its scores are too high"
        )
    cost = {name: provenance[name] for name in _COSTS if name in provenance}
    _publish(scores, cost, results, notes, out)


def _publish(
    scores: dict[str, Scores],
    cost: dict[str, int],
    results: Sequence[Result],
    notes: Notes,
    out: Path | None,
) -> None:
    from mer_trainer.corpora.corpus import summary
    from mer_trainer.evaluation.report import save_predictions, save_scores, score_table

    if results:
        say(f"Scored {summary([sample for sample, _ in results])}")
    for line in score_table(scores, cost):
        print(printable(line))
    if out:
        save_scores(scores, cost, out)
        notes.save(out)
    if out and results:
        with needing("train"):
            save_predictions(results, out)
