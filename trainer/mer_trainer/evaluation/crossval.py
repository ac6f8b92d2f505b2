"""Scoring a recipe: a model for each fold, each asked only about people it has never seen."""

import hashlib
from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from pydantic import BaseModel, TypeAdapter, ValidationError
from safetensors.torch import save

from mer_sdk import Prediction
from mer_sdk.errors import InputError
from mer_sdk.files import require_vacant, staged, writing
from mer_sdk.parallel import run_jobs
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.corpora.splits import count_seen
from mer_trainer.corpora.table import NO_EXPRESSION, Sample
from mer_trainer.evaluation.folds import Fold
from mer_trainer.evaluation.recognition import Result
from mer_trainer.learner import Learner, predict
from mer_trainer.models.network import Network
from mer_trainer.pretrained import Trained
from mer_trainer.progress import Report, silent
from mer_trainer.recipes import Recipe

_PLAN, _FOLDS = "plan.json", "folds"
_PREDICTIONS = TypeAdapter(list[Prediction])


class _Plan(BaseModel):
    """What a folder's folds were made from."""

    format_version: int = 1
    recipe: Recipe
    data_sha256: str
    folds_sha256: str
    start_sha256: str


def cross_validate(
    recipe: Recipe,
    data: Dataset,
    folds: Sequence[Fold],
    out: Path,
    report: Report = silent,
    *,
    device: str = "auto",
    jobs: int | None = None,
    ray: str | None = None,
) -> list[Result]:
    """Each held-out expression's prediction. Folds that `out` holds already are not run again."""
    digest = hashlib.sha256(repr([(fold.train, fold.test) for fold in folds]).encode()).hexdigest()
    start = _vet_start(recipe, [data.samples[row] for fold in folds for row in fold.test])
    plan = _Plan(
        recipe=recipe, data_sha256=data.fingerprint(), folds_sha256=digest, start_sha256=start
    )
    _claim(out, plan)

    paths = [out / _FOLDS / f"{number:03}.json" for number in range(len(folds))]
    waiting = {path: fold for path, fold in zip(paths, folds, strict=True) if not path.exists()}
    done = len(folds) - len(waiting)
    report("Folds", done, len(folds))
    # The results are saved here, as a cluster's workers need not share this disk.
    finished = run_jobs(
        partial(_run_fold, recipe, data, device), waiting.values(), jobs=jobs, ray=ray
    )
    for predictions, target in zip(finished, waiting, strict=True):
        with staged(target) as path:
            path.write_bytes(_PREDICTIONS.dump_json(predictions))
        report("Folds", done := done + 1, len(folds))

    by_row = {
        row: prediction
        for fold, path in zip(folds, paths, strict=True)
        for row, prediction in zip(fold.test, _read_fold(path), strict=True)
    }
    results = [(data.samples[row], by_row[row]) for row in sorted(by_row)]
    return [result for result in results if result[0].label != NO_EXPRESSION]


def train_fold(recipe: Recipe, data: Dataset, fold: Fold, device: str = "auto") -> Network:
    """The network after the recipe's last step: no epoch is picked."""
    learner = Learner(recipe, data.subset(fold.train), device)
    for _ in learner.steps():
        pass
    return learner.network


def label_samples(network: Network, data: Dataset) -> list[Prediction]:
    """The likeliest label of each sample. It never abstains, as published figures do not."""
    outputs, vocabulary = predict(network, data), network.vocabulary
    units = outputs.get("action_units", torch.empty(len(data), 0))
    return [
        Prediction(
            label=vocabulary.labels[int(scores.argmax())],
            confidence=scores.max().item(),
            scores=dict(zip(vocabulary.labels, scores.tolist(), strict=True)),
            action_units=dict(zip(vocabulary.action_units, chances.tolist(), strict=True)),
        )
        for scores, chances in zip(outputs["scores"], units, strict=True)
    ]


def _run_fold(recipe: Recipe, data: Dataset, device: str, fold: Fold) -> list[Prediction]:
    return label_samples(train_fold(recipe, data, fold, device), data.subset(fold.test))


def _vet_start(recipe: Recipe, held_out: list[Sample]) -> str:
    """A hash of the weights that each fold starts from, which must not have learnt its answers."""
    if not recipe.start_from:
        return ""
    start = Trained.load(recipe.start_from)
    if count_seen(held_out, start.seen):
        raise InputError(
            f"{recipe.start_from} was trained on samples that would be held out, so its scores "
            "would be too high: start from a model that has not seen them"
        )
    return hashlib.sha256(save(start.network.state_dict())).hexdigest()


def _claim(out: Path, plan: _Plan) -> None:
    if not (out / _PLAN).exists():
        require_vacant(out)
    if not any(out.glob(f"{_FOLDS}/*.json")):  # as after a recipe that failed at once
        with writing(out / _PLAN) as file:
            print(plan.model_dump_json(indent=2), file=file)
        return
    try:
        earlier = _Plan.model_validate_json((out / _PLAN).read_bytes())
    except ValidationError as error:
        raise InputError(f"{out / _PLAN} is damaged, or from a newer release") from error
    for field, what in (
        ("recipe", "another recipe"),
        ("data_sha256", "other data"),
        ("folds_sha256", "other folds"),
        ("start_sha256", "other starting weights"),
    ):
        if getattr(earlier, field) != getattr(plan, field):
            raise InputError(f"{out} holds results from {what}: choose a new folder")


def _read_fold(path: Path) -> list[Prediction]:
    try:
        return _PREDICTIONS.validate_json(path.read_bytes())
    except ValidationError as error:
        raise InputError(f"{path} is damaged: delete it, and that fold is run again") from error
