"""A bundle to an engine in this machine's cache."""

import math
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from mer_converters.plan import build_plan
from mer_converters.rewrites import engine_graph
from mer_converters.verify import Reference
from mer_sdk.backends.engines import EngineCache
from mer_sdk.backends.nvidia import open_tensorrt
from mer_sdk.bundle import Bundle
from mer_sdk.errors import SetupError
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.operators import DOMAIN
from mer_sdk.gpu.timing import time_ms
from mer_sdk.gpu.trt import tensorrt


def build_engine(
    bundle: Bundle, *, fuse: bool = True, index: int = 0, report: Callable[[str], None] = print
) -> Path:
    """Build the plain engine and the fused one, and keep the faster of those that verify.

    TensorRT's own fusion may beat the SDK's kernels on some GPU, so only a measurement can choose.
    """
    tensorrt()
    graphs = {"plain": engine_graph(bundle, fused=False)}
    if fuse:
        fused = engine_graph(bundle, fused=True)
        if any(node.domain == DOMAIN for node in fused.graph.node):
            graphs["fused"] = fused
    reference = Reference(bundle)
    cache, fastest = EngineCache(bundle, index), math.inf
    with Gpu(index) as gpu:
        for kind, graph in graphs.items():
            report(f"Building the {kind} engine for {gpu.name}")
            try:
                with gpu.active():
                    plan, timings = build_plan(graph, cache.load_timings())
                cache.save_timings(timings)
                milliseconds = _verify_and_time(bundle, index, plan, reference)
            except SetupError as error:
                report(f"The {kind} engine is of no use: {error}")
                continue
            report(f"The {kind} engine agrees with the CPU: {milliseconds:.3f} ms an event")
            # At once, since a fault in the next engine could take the GPU or the process with it.
            if milliseconds < fastest:
                fastest = milliseconds
                cache.save(plan)
                report(f"Keeping the {kind} engine, the fastest so far")
    if fastest == math.inf:
        raise SetupError("no engine was kept, since none built and verified: use the device 'cuda'")
    return cache.path


def _verify_and_time(bundle: Bundle, index: int, plan: bytes, reference: Reference) -> float:
    with closing(open_tensorrt(bundle, index, plan)) as runner:
        if not (difference := reference.compare(runner)).acceptable:
            raise SetupError(f"it differs from the CPU by {difference}")
        return time_ms(lambda: runner.run_crops(reference.crops[0]), wait=lambda: None)
