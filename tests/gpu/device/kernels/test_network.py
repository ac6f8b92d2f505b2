"""The kernels together, on the graph that ships, with no bundle machinery."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import onnxruntime

from mer_sdk.gpu.network import KernelNetwork
from mer_sdk.gpu.reader import read_model

ROOT = Path(__file__).parents[4]
FOLDER = ROOT / "sdk" / "mer_sdk" / "models" / "default"


def test_a_replayed_graph_matches_onnxruntime(gpu):
    graph = (
        FOLDER / json.loads((FOLDER / "manifest.json").read_text())["graph"]["name"]
    ).read_bytes()
    maps = np.load(FOLDER / "check.npz")["motion"].astype(np.float32)
    session = onnxruntime.InferenceSession(graph, providers=["CPUExecutionProvider"])
    expected = np.concatenate(session.run(None, {"motion": maps}), axis=1)
    widths = {output.name: output.shape[1] for output in session.get_outputs()}

    network = KernelNetwork(gpu, read_model(graph, 224, widths), 224)
    motion = gpu.copy_of(maps[:1], np.float32)
    out = gpu.empty(1, expected.shape[1], dtype=np.float32)
    replay = gpu.record(lambda: network.enqueue(out, {"motion": motion}))
    for index in (1, 2):
        gpu.upload(motion, maps[index : index + 1])
        replay()
        np.testing.assert_allclose(gpu.fetch(out)[0], expected[index], atol=5e-3)


def test_the_benchmark_runs_without_pydantic_or_pyav():
    program = (
        "import runpy, sys; sys.modules.update(pydantic=None, av=None); "
        "runpy.run_path('benchmarks/gpu.py', run_name='__main__')"
    )
    command = [sys.executable, "-c", program, "--trial"]
    printed = subprocess.check_output(command, cwd=ROOT, text=True)
    assert printed.count("dsc, stage") == printed.count("attention, stage") == 3
    assert "frame pair to probabilities" in printed
