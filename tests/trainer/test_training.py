import signal
from pathlib import Path

import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from footage import person, stranger
from mer_sdk.errors import InputError
from mer_sdk.features import MotionSpec
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.dataset import Dataset
from mer_trainer.recipes import load_recipe
from mer_trainer.synthesis.corpus import Synthesiser
from mer_trainer.training import train


def maps(folder, count, **options):
    Synthesiser([person(), stranger()], **options).write_maps(count, folder)
    return Dataset.load(folder, {"motion": MotionSpec()})


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    return maps(tmp_path_factory.mktemp("maps"), 32)


def recipe(**overrides):
    return load_recipe("mier-cvt-synthetic", **{"epochs": 2, "batch_size": 16} | overrides)


def test_the_seed_decides_the_samples(data, tmp_path):
    assert maps(tmp_path / "same", 32, jobs=2).fingerprint() == data.fingerprint()
    assert maps(tmp_path / "other", 32, seed=1).fingerprint() != data.fingerprint()


def test_synthesis_never_writes_over_anything(tmp_path):
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(InputError, match="not empty"):
        maps(tmp_path, 1)
    assert [path.name for path in tmp_path.iterdir()] == ["mine.txt"]


def test_the_current_folder_is_not_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="current folder"):
        maps(Path(), 1)


@pytest.mark.parametrize("mixed_precision", [False, True])
def test_it_learns(data, tmp_path, mixed_precision):
    small = {"blocks": [1, 1], "widths": [64, 128]}
    losses = train(
        recipe(epochs=20, model=small, mixed_precision=mixed_precision), data, tmp_path
    ).losses
    assert losses[-1] < 0.6 * losses[0]


def test_a_stopped_run_resumes_to_the_same_weights(data, tmp_path):
    def interrupt(doing, done, total):
        if done == 2:  # the next step is finished, and saved
            signal.raise_signal(signal.SIGINT)

    with pytest.raises(KeyboardInterrupt):
        train(recipe(), data, tmp_path / "stopped", interrupt)
    steps = []
    train(recipe(), data, tmp_path / "stopped", lambda doing, done, total: steps.append(done))
    train(recipe(), data, tmp_path / "whole")

    resumed, whole = (Checkpoint.load(tmp_path / name) for name in ("stopped", "whole"))
    assert steps == [4]
    assert resumed.info == whole.info
    torch.testing.assert_close(resumed.tensors, whole.tensors, atol=0, rtol=0)


def test_losses_reach_tensorboard(data, tmp_path):
    info = train(recipe(), data, tmp_path)
    losses = EventAccumulator(str(tmp_path / "logs")).Reload().Scalars("loss")
    assert [event.step for event in losses] == [1, 2, 3, 4]
    assert (losses[2].value + losses[3].value) / 2 == pytest.approx(info.losses[1])


def test_an_unusable_folder_is_refused_before_any_step(data, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(NotADirectoryError):
        train(recipe(), data, tmp_path / "file", lambda *_: pytest.fail("it trained"))


def test_another_run_is_not_overwritten(data, tmp_path):
    train(recipe(epochs=1), data, tmp_path / "run")
    with pytest.raises(InputError, match="another recipe"):
        train(recipe(seed=1), data, tmp_path / "run")
    with pytest.raises(InputError, match="other data"):
        train(recipe(), maps(tmp_path / "maps", 20), tmp_path / "run")
    assert train(recipe(epochs=2), data, tmp_path / "run").step == 4


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("# nothing yet", "empty"),
        ("epoks = 3", "epoks"),
        ("epochs = 0", "epochs"),
        ("epochs =", "TOML"),
        ("[inputs.motion]\nsize = 96", "224"),
    ],
)
def test_a_faulty_recipe_is_explained(tmp_path, text, cause):
    (tmp_path / "mine.toml").write_text(text)
    with pytest.raises(InputError, match=cause):
        load_recipe(str(tmp_path / "mine.toml"))
