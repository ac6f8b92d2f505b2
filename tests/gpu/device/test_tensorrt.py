"""Building, caching and running engines: in TensorRT on a GPU, or else in `interpreter`."""

import runpy
import sys
from contextlib import closing

import onnx
import pytest

from footage import ROOT
from gpu.device import interpreter
from mer_converters import build, cli
from mer_converters.plan import build_plan
from mer_converters.rewrites import engine_graph
from mer_converters.verify import Difference, Reference
from mer_sdk import Config
from mer_sdk.backends import engines, open_runner
from mer_sdk.backends.engines import EngineCache
from mer_sdk.backends.nvidia import open_tensorrt
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError, SetupError
from mer_sdk.gpu import driver, engine
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.trt import tensorrt
from systems import SMALL, train_and_export

# TensorRT-RTX has no use for a timing cache, and says so.
pytestmark = pytest.mark.filterwarnings("ignore:Use (Deprecated in|del obj):DeprecationWarning")


@pytest.fixture(scope="module")
def bundle():
    if hasattr(driver.library(), "stand_in_held"):
        interpreter.install()
    return Bundle.load()


@pytest.fixture(scope="module")
def plans(bundle):
    with Gpu() as gpu, gpu.active():
        graphs = {kind: engine_graph(bundle, fused=kind == "fused") for kind in ("plain", "fused")}
        return {kind: build_plan(graph, b"")[0] for kind, graph in graphs.items()}


@pytest.fixture
def cache(bundle):
    return EngineCache(bundle, 0)


def test_both_engines_build_and_one_has_the_plugins(plans):
    for name in (b"MerDsc", b"MerAttention"):
        assert name in plans["fused"]
        assert name not in plans["plain"]


def test_the_fused_engine_agrees_with_the_cpu(bundle, plans, cache):
    cache.save(plans["fused"])
    with closing(open_runner(bundle, "auto", Config())) as runner:
        assert runner.device == "tensorrt"
        assert Reference(bundle).compare(runner).acceptable


@pytest.mark.parametrize("name", SMALL)
def test_every_other_system_builds_as_an_fp16_engine(bundle, clips, tmp_path, name):
    other = Bundle.load(train_and_export(name, clips, tmp_path) / "bundle")
    graph = engine_graph(other, fused=True)
    assert onnx.TensorProto.FLOAT16 in {weight.data_type for weight in graph.graph.initializer}
    with Gpu() as gpu, gpu.active():
        plan, _ = build_plan(graph, b"")
    with pytest.raises(BundleError, match="only MiER-CvT"):
        open_runner(other, "cuda", Config())
    # The interpreter warps pixel by pixel in Python, which would take LiteFlowNet minutes.
    if name != "attention-resnet10" or not hasattr(driver.library(), "stand_in_held"):
        with closing(open_tensorrt(other, 0, plan)) as runner:
            assert Reference(other).compare(runner).acceptable


def test_the_sample_builds_verifies_and_loads_a_plain_engine(bundle, cache, monkeypatch, capsys):
    whole = build.build_engine
    monkeypatch.setattr(build, "build_engine", lambda bundle: whole(bundle, fuse=False))
    monkeypatch.setattr(build, "time_ms", lambda run, wait: 1.0)
    monkeypatch.setattr(sys, "argv", ["build_engine.py"])
    runpy.run_path(str(ROOT / "samples" / "build_engine.py"), run_name="__main__")
    assert f"{cache.path} is ready on tensorrt" in capsys.readouterr().out
    assert b"MerDsc" not in cache.load()
    assert cache.load_timings()


@pytest.mark.parametrize(
    ("times", "kept"),
    [((2, 1), b"fused"), ((1, 2), b"plain"), ((2, None), b"plain"), ((None, None), None)],
)
def test_the_faster_engine_that_verifies_is_kept(bundle, cache, monkeypatch, times, kept):
    milliseconds = dict(zip((b"plain", b"fused"), times, strict=True))

    class Timed:
        def __init__(self, bundle, index, plan):
            self.run_crops, self.close = lambda *_: milliseconds[plan], lambda: None

    def compare(_, runner):
        return Difference(float("nan") if runner.run_crops() is None else 0, 0)

    def plan(graph, timings):
        if len(graph.opset_import) == 1:
            return b"plain", timings + b"more"
        assert cache.path.exists() == (times[0] is not None), "a crash here would lose the engine"
        return b"fused", timings + b"more"

    monkeypatch.setattr(build, "build_plan", plan)
    monkeypatch.setattr(build, "open_tensorrt", Timed)
    monkeypatch.setattr(build, "time_ms", lambda run, wait: run())
    monkeypatch.setattr(Reference, "compare", compare)
    if kept:
        cli.build()
        assert cache.load() == kept
    else:
        with pytest.raises(SetupError, match="no engine was kept"):
            cli.build()
        assert not cache.path.exists()
    assert cache.load_timings() == b"moremore"


@pytest.mark.parametrize("problem", ["is damaged", "built by TensorRT", "other kernels"])
def test_a_stale_engine_names_the_fix(bundle, cache, monkeypatch, problem):
    cache.save(b"a plan")
    if problem == "is damaged":
        cache.path.write_bytes(cache.path.read_bytes()[:-1])
    elif problem == "other kernels":
        monkeypatch.setattr(engines, "kernel_image", lambda: b"newer kernels")
    else:
        monkeypatch.setattr(tensorrt(), "__version__", "99.0")
    with pytest.raises(SetupError, match=f"{problem}.*run mer build"):
        open_runner(bundle, "tensorrt", Config())


def test_a_plan_that_does_not_load_is_an_error(bundle):
    with pytest.raises(SetupError, match=r"could not load the engine.*mer build"):
        open_tensorrt(bundle, 0, b"not a plan")


def test_a_missing_profile_is_an_error(bundle, plans, monkeypatch):
    monkeypatch.setattr(engine, "LEAST_BATCHES", (1, 2, 3))
    with pytest.raises(SetupError, match=r"could not select a profile.*mer build"):
        open_tensorrt(bundle, 0, plans["plain"])


def test_a_tensorrt_for_another_cuda_names_the_fix(bundle, monkeypatch):
    def refuse(logger):
        logger.log(tensorrt().ILogger.ERROR, "CUDA error 35")
        raise TypeError("pybind11::init(): factory function returned nullptr")

    monkeypatch.setattr(tensorrt(), "Builder", refuse)
    monkeypatch.setattr(tensorrt(), "Runtime", refuse)
    expected = r"could not start \(CUDA error 35\): install the TensorRT"
    with pytest.raises(SetupError, match=expected):
        build_plan(onnx.ModelProto(), b"")
    with pytest.raises(SetupError, match=expected):
        open_tensorrt(bundle, 0, b"a plan")


def test_a_graph_that_does_not_parse_is_an_error(bundle, gpu):
    graph = engine_graph(bundle, fused=False)
    graph.graph.node[-1].CopyFrom(onnx.helper.make_node("Unheard", ["scores"], ["probabilities"]))
    with pytest.raises(SetupError, match="could not read the graph"):
        build_plan(graph, b"")
