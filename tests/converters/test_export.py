import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch

from footage import ROOT, mer
from mer_converters import export
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError, InputError
from mer_sdk.features import MotionSpec
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset


@pytest.fixture(scope="module")
def run(clips, tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    done = mer("train", "mier-cvt", "--data", clips, "--epochs", 1, "--out", folder)
    assert "Epoch 1/1" in done.stderr, done.stderr
    return folder


@pytest.fixture(scope="module")
def bundle(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("export") / "bundle"
    done = mer("export", run, "--out", folder)
    assert len(done.stderr.splitlines()) == 1, done.stderr
    return folder


@pytest.mark.parametrize("batch", [1, 5])
def test_the_bundle_computes_what_the_trainer_does(clips, run, bundle, batch):
    motion = Dataset.load(clips, {"motion": MotionSpec()}).batch(range(batch))[0]
    with torch.no_grad():
        expected = Checkpoint.load(run).network()(motion)
    outputs = CpuRunner(Bundle.load(bundle)).run({"motion": motion.numpy()})
    assert outputs.keys() == expected.keys() == {"scores", "action_units", "presence"}
    for name, values in outputs.items():
        np.testing.assert_allclose(values, expected[name], atol=0.01)


def test_the_tuned_graph_gives_the_plain_ones_answers_whatever_the_batch(clips):
    motion = Dataset.load(clips, {"motion": MotionSpec()}).batch(range(6))[0].numpy()
    default = Bundle.load()
    manifest = default.manifest.model_copy(update={"cpu_graph": None})
    plain, tuned = (
        CpuRunner(replace(default, manifest=manifest, cpu_graph=None)),
        CpuRunner(default),
    )
    together, alone = tuned.run({"motion": motion}), tuned.run({"motion": motion[-1:]})
    for name, expected in plain.run({"motion": motion}).items():
        assert 0 < np.abs(together[name] - expected).max() < 0.005
        np.testing.assert_array_equal(alone[name], together[name][-1:])


def test_a_tuned_graph_is_written_only_if_it_agrees(run, bundle, tmp_path, monkeypatch):
    assert Bundle.load(bundle).cpu_graph
    monkeypatch.setattr(export, "_TUNED_TOLERANCE", 0)
    export.export_bundle(run, tmp_path / "bundle")
    assert not Bundle.load(tmp_path / "bundle").cpu_graph
    assert not (tmp_path / "bundle" / "cpu.onnx").exists()


def test_the_command_classifies_with_it(clips, bundle):
    done = mer("classify", clips / "clip-00001.mp4", "--model", bundle, "--format", "jsonl")
    scores = json.loads(done.stdout)["scores"]
    assert list(scores) == ["negative", "positive", "surprise"]
    assert sum(scores.values()) == pytest.approx(1)


def test_it_gives_away_no_folder_of_this_machine(bundle):
    for path in bundle.iterdir():
        assert str(ROOT).encode() not in path.read_bytes()


def test_a_graph_that_disagrees_with_pytorch_is_not_written(run, tmp_path, monkeypatch):
    def spoil(model):
        for tensor in model.graph.initializer:
            if list(tensor.dims) == [64, 3, 32, 32]:
                tensor.raw_data = bytes(len(tensor.raw_data))

    monkeypatch.setattr(export, "store_weights_as_half", spoil)
    with pytest.raises(BundleError, match="differs from PyTorch"):
        export.export_bundle(run, tmp_path / "bundle")
    assert list(tmp_path.iterdir()) == []


def test_neither_an_existing_bundle_nor_a_damaged_run_is_exported(run, bundle, tmp_path):
    with pytest.raises(InputError, match="not empty"):
        export.export_bundle(run, bundle)
    damaged = shutil.copytree(run, tmp_path / "run")
    with (damaged / "checkpoint.safetensors").open("r+b") as file:
        file.truncate(1_000_000)
    with pytest.raises(InputError, match="damaged"):
        export.export_bundle(damaged, tmp_path / "bundle")
