"""The device "cuda", as an app meets it."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import numpy as np
import pytest

from footage import expression, film, mer
from gpu.graphs import with_classes_only, with_other_activation
from mer_converters import cli
from mer_converters.verify import Reference
from mer_sdk import Config, Recognizer
from mer_sdk.backends import nvidia, open_runner
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.backends.runner import WrongResultError
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError, InputError, SetupError
from mer_sdk.gpu import driver, launch, pipeline


@pytest.fixture(scope="module")
def bundle():
    return Bundle.load()


@pytest.fixture(scope="module")
def reference(bundle):
    return Reference(bundle)


@pytest.fixture(scope="module")
def runner(bundle):
    with closing(open_runner(bundle, "cuda", Config())) as runner:
        yield runner


def test_a_recognizer_agrees_with_the_cpu(recognizer):
    frames = film(expression("positive", 0.1, seconds=0.5), seconds=0.4)
    expected = recognizer.classify_pair(frames[0], frames[9])
    assert max(expected.action_units.values()) > 0, "the network was not asked"
    with Recognizer() as on_gpu:
        assert on_gpu.device == "cuda"
        actual = on_gpu.classify_pair(frames[0], frames[9])
    assert actual.scores == pytest.approx(expected.scores, abs=0.01)
    assert actual.action_units == pytest.approx(expected.action_units, abs=0.01)


def test_flow_and_probabilities_agree_with_the_cpu(runner, reference):
    difference = reference.compare(runner)
    assert difference.probability <= 0.01
    assert difference.mean_flow_px <= 0.02


def test_a_batch_beyond_the_buffers_is_run_in_parts(bundle, monkeypatch):
    monkeypatch.setattr(pipeline, "largest_batch", lambda shapes: 2)
    with closing(open_runner(bundle, "cuda", Config())) as runner:
        outputs = runner.run({"motion": bundle.check["motion"]})
    for name, values in outputs.items():
        np.testing.assert_allclose(values, bundle.check[name], atol=0.01)


def test_threads_get_their_own_answers(runner, reference):
    pairs = reference.crops[:2]
    alone = [runner.run_crops(pair)["action_units"] for pair in pairs]
    assert not np.array_equal(*alone)
    with ThreadPoolExecutor(2) as pool:
        together = list(pool.map(lambda pair: runner.run_crops(pair)["action_units"], pairs))
    np.testing.assert_array_equal(together, alone)


@pytest.mark.stand_in
def test_a_pair_takes_one_copy_up_and_one_down(runner, reference):
    before = driver.library().stand_in_copies()
    runner.run_crops(reference.crops[0])
    assert driver.library().stand_in_copies() - before == 2


def test_inputs_of_the_wrong_shape_are_refused(runner):
    with pytest.raises(InputError, match="crops"):
        runner.run_crops({"motion": np.zeros((2, 100, 100), np.uint8)})
    with pytest.raises(InputError, match="expected inputs"):
        runner.run({"motion": np.zeros((1, 3, 28, 28), np.float32)})


@pytest.mark.stand_in
@pytest.mark.parametrize("ending", ["closed in another thread", "forgotten"])
def test_everything_is_released(bundle, ending):
    before = driver.library().stand_in_held()
    runner = open_runner(bundle, "cuda", Config())
    assert driver.library().stand_in_held() > before
    if ending == "forgotten":
        del runner
        gc.collect()
    else:
        with ThreadPoolExecutor(1) as pool:
            pool.submit(runner.close).result()
        runner.close()
        with pytest.raises(InputError, match="closed"):
            runner.run({"motion": bundle.check["motion"]})
    assert driver.library().stand_in_held() == before


def test_a_model_with_only_classes_runs(bundle):
    other = with_classes_only(bundle, 5)
    with closing(open_runner(other, "cuda", Config())) as runner:
        outputs = runner.run({"motion": other.check["motion"][:1]})
    assert list(outputs) == ["scores"]
    np.testing.assert_allclose(outputs["scores"], other.check["scores"][:1], atol=0.01)


def test_another_network_is_refused_and_auto_moves_on(bundle):
    other = with_other_activation(bundle)
    with pytest.raises(BundleError, match=r"only MiER-CvT.*Relu"):
        open_runner(other, "cuda", Config())
    assert isinstance(open_runner(other, "auto", Config()), CpuRunner)


def test_a_device_that_fails_the_check_input_is_not_used(bundle):
    wrong = replace(bundle, check=bundle.check | {"scores": bundle.check["scores"] + 0.05})
    with pytest.raises(WrongResultError, match="wrong by"):
        open_runner(wrong, "cuda", Config())


@pytest.mark.parametrize("fault", [np.nan, 0.05])
def test_verify_fails_on_a_wrong_flow(bundle, monkeypatch, capsys, fault):
    cpu = CpuRunner(bundle)
    faulty = CpuRunner(bundle)
    faulty.run_crops = cpu.run_crops
    faulty.tensors = lambda crops: {"motion": cpu.tensors(crops)["motion"] + fault}
    monkeypatch.setattr(nvidia, "open_cuda", lambda *_: faulty)
    with pytest.raises(SetupError, match="wrong results on cuda"):
        cli.verify()
    verdicts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert verdicts == ["ok", "absent", "FAILED"]


def test_missing_pieces_name_their_fix(bundle, monkeypatch, tmp_path):
    with pytest.raises(SetupError, match="no GPU 200"):
        open_runner(bundle, "cuda", Config(gpu=200))
    with pytest.raises(SetupError, match="run mer build"):
        open_runner(bundle, "tensorrt", Config())
    monkeypatch.setattr(launch.resources, "files", lambda _: tmp_path)
    with pytest.raises(SetupError, match="MER_CUDA=ON pip install"):
        open_runner(bundle, "cuda", Config())


def test_doctor_shows_each_device():
    done = mer("doctor")
    assert done.returncode == 0, done.stderr
    assert "ok      cuda " in done.stdout
    assert "run mer build" in done.stdout


def test_a_hidden_gpu_is_an_error():
    done = mer("build", env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert "CUDA_VISIBLE_DEVICES" in done.stderr
