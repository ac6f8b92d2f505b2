"""Times the GPU kernels against PyTorch in FP16, and prints the ratios.

Usage: python benchmarks/gpu.py

Needs mer-sdk with its kernels, pycuda, onnx and a CUDA build of PyTorch; no network. With TensorRT
it also compares the fused and the plain engine. Nothing is written to the engine cache.
"""

import argparse
import json
from collections.abc import Callable
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from mer_sdk.errors import MerError
from mer_sdk.gpu import layers
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.flow import FlowSolver
from mer_sdk.gpu.model import Model, map_weights
from mer_sdk.gpu.network import KernelNetwork, Network
from mer_sdk.gpu.pipeline import Feed, Pipeline
from mer_sdk.gpu.reader import read_model
from mer_sdk.gpu.timing import time_ms
from mer_sdk.motion import FlowSettings
from mer_trainer.models.mier_cvt import INPUT_SIZE, MierCvt, stage_shapes

BUNDLE = Path(__file__).parents[1] / "sdk" / "mer_sdk" / "models" / "default"
NETWORK_TARGET = 2.0
PAIR_TARGET_MS = 0.5

Work = Callable[[], object]


class Bench:
    """A trial runs every step once, with PyTorch on the CPU, to test this file."""

    def __init__(self, gpu: Gpu, trial: bool) -> None:
        self.gpu, self.trial = gpu, trial
        self.place = {"device": "cpu"} if trial else {"device": "cuda", "dtype": torch.float16}
        # A graph of one small kernel would time the launch of a graph.
        self.repeats = 1 if trial else 50

    def time(self, work: Work, wait: Work) -> float:
        if self.trial:
            work(), wait()
            return float("nan")
        return time_ms(work, wait)

    def ours(self, enqueue: Work, repeats: int = 1) -> float:
        replay = self.gpu.record(lambda: [enqueue() for _ in range(repeats)])
        return self.time(replay, self.gpu.wait) / repeats

    def eager(self, work: Work) -> float:
        return self.time(work, torch.cpu.synchronize if self.trial else torch.cuda.synchronize)

    def graphed(self, work: Work, repeats: int = 1) -> float:
        if self.trial:
            return self.eager(work)
        stream, graph = torch.cuda.Stream(), torch.cuda.CUDAGraph()
        torch.cuda.synchronize()
        with torch.cuda.stream(stream):
            for _ in range(3):
                work()
        torch.cuda.synchronize()
        with torch.cuda.graph(graph, stream=stream):
            for _ in range(repeats):
                work()
        return self.eager(graph.replay) / repeats

    def random(self, *shape: int) -> torch.Tensor:
        return torch.randn(*shape, **self.place)

    def network(self, network: Network, batch: int, outputs: int) -> float:
        maps = np.random.default_rng(0).normal(size=(batch, 3, INPUT_SIZE, INPUT_SIZE))
        motion = self.gpu.copy_of(maps, np.float32)
        out = self.gpu.empty(batch, outputs, dtype=np.float32)
        return self.ours(lambda: network.enqueue(out, {"motion": motion}))


def row(name: str, ours_ms: float, theirs_ms: float | None = None, note: str = "") -> None:
    versus = "" if theirs_ms is None else f"{1000 * theirs_ms:9.1f} us {theirs_ms / ours_ms:6.2f}x"
    print(f"  {name:34}{1000 * ours_ms:9.1f} us {versus} {note}".rstrip(), flush=True)


def torch_network(outputs: int) -> nn.Module:
    """With random weights, which take as long as trained ones, and batch norm folded in."""
    backbone = MierCvt(stage_shapes()).eval()
    for stage in backbone.stages:
        for block in stage:
            for part in (block.query, block.key, block.value):
                part.depthwise = nn.utils.fuse_conv_bn_eval(part.depthwise, part.norm)
                part.norm = nn.Identity()
    head = nn.Linear(backbone.width, 128), nn.ReLU(), nn.Linear(128, outputs), nn.Softmax(dim=1)
    return nn.Sequential(backbone, *head).eval()


def compare_networks(bench: Bench, ours_ms: float, module: nn.Module, batch: int) -> None:
    motion = bench.random(batch, 3, INPUT_SIZE, INPUT_SIZE)
    forms, theirs = {"eager": module}, {}
    # torch.compile needs Triton, which a Jetson's PyTorch comes without.
    if not bench.trial and find_spec("triton"):
        forms["compiled"] = torch.compile(module, dynamic=False)
    else:
        print("  torch.compile: not compared")
    for name, form in forms.items():
        theirs[name] = bench.eager(partial(form, motion))
        theirs[f"{name}, CUDA graph"] = bench.graphed(partial(form, motion))
    for name, milliseconds in theirs.items():
        row(f"network, {name}", ours_ms, milliseconds)
    target = f"(target {NETWORK_TARGET:g}x)" if batch == 1 else ""
    row("network, the best of those", ours_ms, min(theirs.values()), target)


def compare_kernels(bench: Bench, model: Model, backbone: nn.Module, batch: int, at: int) -> None:
    """One stage's fused kernels against the operations that they replace, both in CUDA graphs."""
    gpu, shape, block = bench.gpu, backbone.shapes[at], backbone.stages[at][0]
    ours = map_weights(model.stages[at].blocks[0], gpu.copy_of)
    lead = int(model.stages[at].embedding.class_token is not None)
    tokens = bench.random(batch, lead + shape.side**2, shape.channels)

    def project() -> list[torch.Tensor]:
        image = tokens[:, lead:].unflatten(1, (shape.side, shape.side)).permute(0, 3, 1, 2)
        parts = [part(image) for part in (block.query, block.key, block.value)]
        return [torch.cat([tokens[:, :1], part], dim=1) for part in parts] if lead else parts

    projected = project()
    heads = [part.unflatten(2, (shape.heads, -1)).transpose(1, 2) for part in projected]

    def attend() -> torch.Tensor:
        return functional.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)

    given, *qkv = (gpu.copy_of(part.cpu().numpy()) for part in (tokens, *projected))
    out = gpu.empty(*given.shape)
    contests = {
        "dsc": (partial(layers.dsc, gpu.queue, *qkv, given, ours.dsc), project),
        "attention": (partial(layers.attention, gpu.queue, out, *qkv, ours.attention), attend),
    }
    for name, (kernel, operations) in contests.items():
        times = bench.ours(kernel, bench.repeats), bench.graphed(operations, bench.repeats)
        row(f"{name}, stage {at + 1}", *times)


def time_pair(bench: Bench, network: Network, settings: FlowSettings, outputs: int) -> None:
    gpu, side = bench.gpu, (INPUT_SIZE, INPUT_SIZE)
    crops = np.random.default_rng(0).integers(0, 256, (1, 2, *side), np.uint8)
    motion, on_gpu = gpu.empty(1, 3, *side, dtype=np.float32), gpu.copy_of(crops, np.uint8)
    solver = FlowSolver(gpu, settings, *side)
    row("flow and strain", bench.ours(lambda: solver.enqueue(motion, on_gpu)))
    pipeline = Pipeline(gpu, network, {"motion": Feed(motion.shape[1:], settings)}, outputs)
    whole = bench.time(lambda: pipeline.run_crops({"motion": crops[0]}), lambda: None)
    row("frame pair to probabilities", whole, note=f"(target on an H100: {PAIR_TARGET_MS} ms)")


def compare_engines(bench: Bench, batches: tuple[int, ...], outputs: int) -> None:
    from mer_converters.plan import build_plan
    from mer_converters.rewrites import engine_graph
    from mer_sdk.bundle import Bundle
    from mer_sdk.gpu.engine import EngineNetwork

    graphs = [engine_graph(Bundle.load(BUNDLE), fused=fused) for fused in (True, False)]
    engines = [EngineNetwork(bench.gpu, build_plan(graph, b"")[0]) for graph in graphs]
    print("TensorRT: fused, plain, ratio")
    for batch in batches:
        row(f"batch {batch}", *(bench.network(engine, batch, outputs) for engine in engines))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trial", action="store_true", help="run every step once; time nothing")
    trial = parser.parse_args().trial
    if not trial and not torch.cuda.is_available():
        raise SystemExit("PyTorch sees no GPU: this needs a real one, and a CUDA build of PyTorch")
    torch.backends.cudnn.benchmark = True

    # Read directly, since a Bundle needs pydantic and a bare GPU machine may lack it.
    manifest, check = (
        json.loads((BUNDLE / "manifest.json").read_text()),
        np.load(BUNDLE / "check.npz"),
    )
    widths = {name: check[name].shape[1] for name in check if name != "motion"}
    model = read_model((BUNDLE / manifest["graph"]["name"]).read_bytes(), INPUT_SIZE, widths)
    settings = FlowSettings(**manifest["inputs"]["motion"]["flow"])
    outputs, batches = sum(widths.values()), (1,) if trial else (1, 32)

    with Gpu() as gpu, gpu.active(), torch.no_grad():
        bench, network = Bench(gpu, trial), KernelNetwork(gpu, model, INPUT_SIZE)
        module = torch_network(outputs).to(**bench.place)
        print(f"{gpu.name}, PyTorch {torch.__version__}")
        for batch in batches:
            print(f"Batch {batch}: mer-sdk, PyTorch, ratio")
            compare_networks(bench, bench.network(network, batch, outputs), module, batch)
            for stage in range(len(stage_shapes())):
                compare_kernels(bench, model, module[0], batch, stage)
        print("From two crops in host memory")
        time_pair(bench, network, settings, outputs)
        if not trial and find_spec("tensorrt"):
            compare_engines(bench, batches, outputs)
        else:
            print("TensorRT: not compared")


if __name__ == "__main__":
    try:
        main()
    except MerError as error:
        raise SystemExit(str(error)) from None
