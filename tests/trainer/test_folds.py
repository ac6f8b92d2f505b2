import csv
import json
import random

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from cluster import ray_cluster
from footage import mer, person, stranger
from mer_sdk.errors import InputError
from mer_sdk.features import MotionSpec
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.corpora.table import Sample, read_table, write_table
from mer_trainer.evaluation.crossval import cross_validate, train_fold
from mer_trainer.evaluation.folds import by_corpus, by_split, by_subject
from mer_trainer.recipes import load_recipe
from mer_trainer.synthesis.corpus import Synthesiser
from mer_trainer.training import train
from systems import mer_here

TINY = ["start_from=", "model.blocks=[1, 1]", "model.widths=[64, 64]", "epochs=2"]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Three subjects in two corpora, under names that a spreadsheet or Matplotlib would run."""
    folder = tmp_path_factory.mktemp("folds") / "maps"
    Synthesiser([person(), stranger()]).write_maps(36, folder)
    names = [("=1+1", "$x^$"), ("b", "$x^$"), ("c", "other")]
    write_table(
        folder,
        [
            sample.model_copy(update=dict(zip(("subject", "corpus"), names[row % 3], strict=True)))
            for row, sample in enumerate(read_table(folder))
        ],
    )
    return folder


@pytest.fixture(scope="module")
def maps(folder):
    return Dataset.load(folder, {"motion": MotionSpec()})


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("xyz")), max_size=40), st.data())
def test_each_sample_is_tested_once_and_no_subject_is_on_both_sides(rows, draw):
    rows = [*rows, (10, "x"), (11, "y")]
    samples = [Sample(file="f", subject=str(s), label="a", corpus=c) for s, c in rows]
    count = draw.draw(st.integers(2, len({subject for subject, _ in rows})))
    assert len(by_subject(samples, count)) == count
    for folds in (by_subject(samples), by_subject(samples, count), by_corpus(samples)):
        assert sorted(row for fold in folds for row in fold.test) == list(range(len(rows)))
        for fold in folds:
            assert fold.test
            assert not {rows[row][0] for row in fold.train} & {rows[row][0] for row in fold.test}


def test_a_fold_does_not_depend_on_its_held_out_subject(maps):
    def weights(scrambled_rows):
        samples, motion, rng = list(maps.samples), maps.inputs["motion"].copy(), random.Random(0)
        for row in scrambled_rows:
            changes = {"label": rng.choice(["positive", "none", "unheard of"]), "aus": (row, 99)}
            samples[row] = samples[row].model_copy(update=changes)
            motion[row] = np.flip(motion[row])
        recipe = load_recipe("mier-cvt", epochs=2)
        return train_fold(recipe, Dataset(samples, {"motion": motion}), by_subject(samples)[0])

    fold = by_subject(maps.samples)[0]
    plain = weights([]).state_dict()
    torch.testing.assert_close(weights(fold.test).state_dict(), plain, atol=0, rtol=0)
    assert not torch.equal(weights(fold.train[:1]).head[0].weight, plain["head.0.weight"])


def test_killed_folds_resume_to_the_same_results_and_other_settings_are_refused(maps, tmp_path):
    recipe, folds, steps = load_recipe("mier-cvt", TINY), by_subject(maps.samples), []

    def kill(doing, done, total):
        if done == 2:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        cross_validate(recipe, maps, folds, tmp_path / "a", kill)
    resumed = cross_validate(recipe, maps, folds, tmp_path / "a", lambda *now: steps.append(now[1]))
    assert steps == [2, 3]
    assert resumed == cross_validate(recipe, maps, folds, tmp_path / "b")
    with pytest.raises(InputError, match="another recipe"):
        cross_validate(load_recipe("mier-cvt"), maps, folds, tmp_path / "a")
    with pytest.raises(InputError, match="other folds"):
        cross_validate(recipe, maps, by_corpus(maps.samples), tmp_path / "a")


def test_a_start_that_has_seen_the_answers_is_refused(maps, tmp_path):
    folds, others = by_subject(maps.samples), maps.subset(by_subject(maps.samples)[0].train)
    train(load_recipe("mier-cvt", TINY), others, tmp_path / "first")
    recipe = load_recipe("mier-cvt", TINY, start_from=str(tmp_path / "first"))
    nested = [sample.model_copy(update={"file": f"lab/{sample.file}"}) for sample in maps.samples]
    for data in (maps, Dataset(nested, maps.inputs)):
        with pytest.raises(InputError, match="trained on samples that would be held out"):
            cross_validate(recipe, data, folds, tmp_path / "out")

    assert cross_validate(recipe, maps, folds[:1], tmp_path / "out")
    train(load_recipe("mier-cvt", TINY, epochs=3), others, tmp_path / "first")
    with pytest.raises(InputError, match="other starting weights"):
        cross_validate(recipe, maps, folds[:1], tmp_path / "out")


def test_a_recipe_that_failed_at_once_does_not_spoil_its_folder(maps, tmp_path):
    folds = by_subject(maps.samples)[:1]
    with pytest.raises(InputError, match="start_from"):
        cross_validate(load_recipe("mier-cvt", TINY[1:]), maps, folds, tmp_path)
    assert cross_validate(load_recipe("mier-cvt", TINY), maps, folds, tmp_path)


def test_a_prescribed_split_keeps_its_people_apart_and_folds_are_limited():
    rows = [("a", "train"), ("b", "train"), ("b", "test")]
    (fold,) = by_split([Sample(file="f", subject=s, label="x", split=split) for s, split in rows])
    assert (fold.train, fold.test) == ([0], [2])
    with pytest.raises(InputError, match="give --folds"):
        by_subject([Sample(file="f", subject=str(n), label="x") for n in range(100_000)])


def test_the_test_split_is_trained_on_only_when_asked(folder, tmp_path):
    changes = [{"split": "Testing" if row < 10 else "dev"} for row in range(36)]
    write_table(
        tmp_path,
        [
            sample.model_copy(update=change | {"file": str(folder / sample.file)})
            for sample, change in zip(read_table(folder), changes, strict=True)
        ],
    )
    for count, options in ((26, []), (36, ["--split", "all"]), (10, ["--split", "test"])):
        run, settings = tmp_path / str(count), [f"--set={setting}" for setting in TINY]
        mer_here("train", "mier-cvt", "--data", tmp_path, "--out", run, *settings, *options)
        assert Checkpoint.load(run).info.samples == count
    assert "3 subjects are in those splits too" in (tmp_path / "26/data-notes.txt").read_text()


def test_a_ray_cluster_gives_what_this_process_does(folder, maps, tmp_path):
    recipe, folds = load_recipe("mier-cvt", TINY), by_subject(maps.samples, 2)
    options = ["--data", folder, "--out", tmp_path / "ray", *(f"--set={each}" for each in TINY)]
    with ray_cluster(tmp_path) as address:
        done = mer("evaluate", "mier-cvt", *options, "--folds", 2, "--ray", address)
    assert done.returncode == 0, done.stderr
    theirs = csv.DictReader((tmp_path / "ray/predictions.csv").read_text().splitlines())
    ours = cross_validate(recipe, maps, folds, tmp_path / "local")
    assert [float(row["score_positive"]) for row in theirs] == pytest.approx(
        [prediction.scores["positive"] for _, prediction in ours], abs=1e-3
    )


def test_the_command_writes_predictions_and_a_report(folder, maps, tmp_path):
    settings = [word for setting in TINY for word in ("--set", setting)]
    done = mer("evaluate", "mier-cvt", "--data", folder, "--out", tmp_path, "--jobs", 2, *settings)
    assert done.returncode == 0, done.stderr
    assert done.stdout == (tmp_path / "report.txt").read_text()

    rows = list(csv.DictReader((tmp_path / "predictions.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == [s.label for s in maps.samples if s.label != "none"]
    assert {row["subject"] for row in rows} == {"'=1+1", "b", "c"}
    assert len({(row["file"], row["row"]) for row in rows}) == len(rows)
    assert f"Scored {len(rows)} samples of 3 subjects" in done.stderr
    scores = json.loads((tmp_path / "scores.json").read_text())
    accuracy = np.mean([row["label"] == row["predicted"] for row in rows])
    assert scores["all"]["accuracy"]["value"] == pytest.approx(accuracy)
    assert 1e5 < scores["model"]["parameters"] < 1e6 < scores["model"]["multiply_adds"]
    assert len(list(tmp_path.glob("confusion-*.png"))) == 3
