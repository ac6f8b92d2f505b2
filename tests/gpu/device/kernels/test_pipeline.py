"""Pinned memory, graph replay, threads and an app's own CUDA work, with no bundle machinery."""

import ctypes
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from mer_sdk.gpu import driver
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.pipeline import Feed, Pipeline
from mer_sdk.motion import FlowSettings, optical_flow

SIDE = 24
SETTINGS = FlowSettings(levels=((1, 5, 0.3),))
PAIRS = np.random.default_rng(0).integers(0, 256, (2, 2, SIDE, SIDE), np.uint8)
GLOBAL_CAPTURE = 0


class Means:
    """A network that gives the mean of each of one sample's three planes."""

    def __init__(self, gpu):
        self._queue = gpu.queue

    def enqueue(self, means, inputs):
        self._queue.launch("cell_means", (1,), (32,), means, inputs["motion"], 3, SIDE, SIDE, SIDE)


@pytest.fixture
def pipeline():
    with Gpu() as gpu:
        with gpu.active():
            made = Pipeline(gpu, Means(gpu), {"motion": Feed((3, SIDE, SIDE), SETTINGS)}, 3)
        yield made


def assert_right_in_threads(pipeline):
    with ThreadPoolExecutor(2) as pool:
        rows = pool.map(lambda pair: pipeline.run_crops({"motion": pair})[0], PAIRS)
    expected = [optical_flow(*pair, SETTINGS).mean(axis=(0, 1)) for pair in PAIRS]
    np.testing.assert_allclose([row[:2] for row in rows], expected, atol=1e-4)


def current_context():
    return driver.create("cuCtxGetCurrent").value


def capture_mode():
    mode = ctypes.c_int(GLOBAL_CAPTURE)
    driver.call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
    return mode.value


def test_each_replay_reads_its_own_crops(pipeline):
    assert_right_in_threads(pipeline)


def test_an_app_may_capture_a_graph_meanwhile(pipeline):
    with Gpu() as app, app.active():
        stream, graph = driver.Handle(app.queue.stream), driver.Handle()
        driver.call("cuStreamBeginCapture_v2", stream, GLOBAL_CAPTURE)
        try:
            assert_right_in_threads(pipeline)
        finally:
            driver.call("cuStreamEndCapture", stream, ctypes.byref(graph))
            driver.call("cuGraphDestroy", graph)
    assert capture_mode() == GLOBAL_CAPTURE


def test_an_apps_context_and_memory_are_left_alone():
    assert current_context() is None
    with Gpu() as app, app.active():
        context, kept = current_context(), app.copy_of(np.arange(5))
        with Gpu() as ours, ours.active():
            ours.empty(5)
        assert current_context() == context
        assert app.fetch(kept).tolist() == [0, 1, 2, 3, 4]
    assert current_context() is None
