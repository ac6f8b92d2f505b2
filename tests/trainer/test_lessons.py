"""What is learnt before the classifier: LiteFlowNet and CycleGAN."""

from collections import Counter
from dataclasses import replace

import cv2
import numpy as np
import pytest
import torch

from footage import person
from mer_converters.export import export_bundle
from mer_sdk.errors import InputError
from mer_sdk.faces.geometry import Window
from mer_sdk.motion import optical_flow
from mer_trainer.checkpoint import CHECKPOINT, Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.evaluation.crossval import train_fold
from mer_trainer.evaluation.folds import by_subject
from mer_trainer.learner import Learner
from mer_trainer.synthesis.pairs import draw_pair
from mer_trainer.synthesis.portraits import sample
from mer_trainer.training import train
from systems import small_recipe

WITH_LESSONS = ["dscen", "attention-resnet10"]


@pytest.fixture(scope="module")
def datasets(clips, tmp_path_factory):
    cache = tmp_path_factory.mktemp("cache")
    names = [*WITH_LESSONS, "dffvit"]
    return {name: Dataset.load(clips, small_recipe(name).inputs, cache=cache) for name in names}


def assert_same(first, second):
    assert first.keys() == second.keys()
    for name in first:
        assert torch.equal(first[name], second[name]), name


def test_a_synthetic_pairs_flow_is_the_one_that_tv_l1_measures():
    window, rng = Window(96, 2.1, -0.55), np.random.default_rng(0)
    face = cv2.cvtColor(sample(person().pixels, window.points()), cv2.COLOR_BGR2GRAY)[None]
    errors, sizes = [], []
    for _ in range(8):
        first, second, true = draw_pair(rng, face, window)
        measured = optical_flow(*(each[0].round().astype(np.uint8) for each in (first, second)))
        errors.append(np.hypot(*(np.moveaxis(measured, 2, 0) - true)).mean())
        sizes.append(np.hypot(*true).mean())
    assert sum(errors) < 0.35 * sum(sizes)


def test_liteflownet_learns_and_a_later_run_can_reuse_it(datasets, tmp_path):
    data, name = datasets["attention-resnet10"], "attention-resnet10"
    recipe = small_recipe(
        name, "model.flow_width=4", "model.flow_pairs=200", "model.flow_rate=3e-3"
    )
    train(recipe, data, tmp_path)
    learnt = Checkpoint.load(tmp_path).network().backbone.estimator
    rng, window = np.random.default_rng(9), recipe.inputs["frames"].window
    pairs = [draw_pair(rng, data.inputs["frames"][0, 0], window) for _ in range(32)]
    first, second, true = (torch.from_numpy(np.stack(part)) for part in zip(*pairs, strict=True))
    assert (learnt(first, second) - true).norm(dim=1).mean() < 0.9 * true.norm(dim=1).mean()

    reuse = f"model.flow_weights={tmp_path / CHECKPOINT}"
    later = Learner(small_recipe(name, "model.flow_width=4", reuse), data)
    assert list(later.lessons()) == []
    assert_same(later.network.backbone.estimator.state_dict(), learnt.state_dict())


def test_cyclegan_redraws_each_half_of_the_people_toward_the_other(datasets):
    data = datasets["dscen"]
    frames = data.inputs["frame"][[0] * 6] // 2
    frames[3:] += 100
    data = replace(data, inputs=data.inputs | {"frame": frames})
    recipe = small_recipe(
        "dscen",
        "model.streams=frame",
        "model.fusion=mean",
        "model.gan_passes=60",
        "model.gan_width=4",
    )
    (lesson,) = {lesson for lesson, _ in Learner(recipe, data).lessons()}
    change = (lesson.generated.astype(float) - frames).mean(axis=(1, 2, 3, 4))
    assert change[:3].min() > 1 > -1 > change[3:].max()

    torch.manual_seed(0)
    real = torch.from_numpy(frames[[0] * 200]).float()
    shown = lesson.present([0] * 200, {"frame": real})["frame"]
    assert 70 < (shown != real).flatten(1).any(dim=1).sum() < 130


@pytest.mark.parametrize("name", WITH_LESSONS)
def test_a_run_stopped_in_a_lesson_ends_as_an_unbroken_one(datasets, tmp_path, monkeypatch, name):
    recipe = small_recipe(name, epochs=2)
    train(recipe, datasets[name], tmp_path / "whole")

    def stop(doing, done, total):
        if done == 2:
            raise KeyboardInterrupt

    monkeypatch.setattr("mer_trainer.training._SAVE_EVERY_S", 0)
    with pytest.raises(KeyboardInterrupt):
        train(recipe, datasets[name], tmp_path / "broken", stop)
    with pytest.raises(InputError, match="before its classifier began"):
        export_bundle(tmp_path / "broken", tmp_path / "bundle")
    train(recipe, datasets[name], tmp_path / "broken")
    assert_same(*(Checkpoint.load(tmp_path / run).tensors for run in ("whole", "broken")))


@pytest.mark.parametrize("name", WITH_LESSONS)
def test_nothing_of_a_held_out_subject_reaches_a_folds_model(datasets, name):
    data = datasets[name]
    fold = by_subject(data.samples)[0]
    spoilt = {input_name: values.copy() for input_name, values in data.inputs.items()}
    for values in spoilt.values():
        values[fold.test] = values[fold.test][::-1] // 2
    both = (data, replace(data, inputs=spoilt))
    assert_same(*(train_fold(small_recipe(name), each, fold).state_dict() for each in both))


def test_mixed_precision_on_a_cpu_leaves_3d_convolutions_alone(datasets):
    name, settings = "attention-resnet10", ("mixed_precision=true", "mixed_precision=false")
    learners = [Learner(small_recipe(name, setting), datasets[name], "cpu") for setting in settings]
    assert list(learners[0].steps()) == list(learners[1].steps())


def test_the_svm_is_fitted_on_people_whom_the_streams_never_saw(datasets, monkeypatch):
    seen, batch = {True: set(), False: set()}, Dataset.batch

    def noted(data, rows, device):
        seen[torch.is_grad_enabled()] |= {data.samples[row].subject for row in rows}
        return batch(data, rows, device)

    monkeypatch.setattr(Dataset, "batch", noted)
    list(Learner(small_recipe("dscen", "model.generated_share=0"), datasets["dscen"]).steps())
    assert sorted([*seen[True], *seen[False]]) == ["astronaut", "stranger"]


@pytest.mark.parametrize(("weighted", "least", "most"), [("false", 10, 10), ("true", 75, 125)])
def test_the_weighted_sampler_evens_out_the_labels(datasets, monkeypatch, weighted, least, most):
    drawn, batch = Counter(), Dataset.batch

    def noted(data, rows, device):
        drawn.update(data.samples[row].label for row in rows)
        return batch(data, rows, device)

    monkeypatch.setattr(Dataset, "batch", noted)
    data = datasets["dffvit"].subset([0] * 190 + [1] * 10)
    list(Learner(small_recipe("dffvit", f"weighted_sampler={weighted}"), data).steps())
    assert least <= drawn["positive"] <= most
