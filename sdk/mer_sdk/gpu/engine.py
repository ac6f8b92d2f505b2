"""A network as a TensorRT engine."""

from collections.abc import Mapping
from typing import Any

from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.tensor import Tensor
from mer_sdk.gpu.trt import checked, start, tensorrt

OUTPUT = "probabilities"

LEAST_BATCHES = (1, 2)
"""Where each optimisation profile starts. The last goes up to `largest_batch`.

One sample has a profile and so an execution context to itself. Its kernels are then chosen for
latency, and its shape never changes, which would spoil a CUDA graph captured from it.
"""

_FIX = "run mer build again"


class EngineNetwork:
    def __init__(self, gpu: Gpu, plan: bytes) -> None:
        trt = tensorrt()
        from mer_sdk.gpu.plugins import register_plugins

        register_plugins()
        self._stream = gpu.queue.stream
        self._batches: dict[int, int] = {}  # by profile
        # TensorRT's objects die with their last reference: contexts, then engine, then runtime.
        self._contexts: list[Any] = []
        self._engine = self._runtime = None
        gpu.on_close(self._release)
        self._runtime = start(trt.Runtime)
        self._engine = checked(self._runtime.deserialize_cuda_engine(plan), "load the engine", _FIX)
        for profile in range(len(LEAST_BATCHES)):
            self._contexts.append(
                checked(self._engine.create_execution_context(), "run", "free some GPU memory")
            )
            try:
                chosen = self._contexts[-1].set_optimization_profile_async(profile, self._stream)
            except RuntimeError:  # where other calls return False
                chosen = False
            checked(chosen, "select a profile", _FIX)
        gpu.wait()

    def enqueue(self, probabilities: Tensor, inputs: Mapping[str, Tensor]) -> None:
        batch = probabilities.shape[0]
        profile = int(batch > 1)
        context = self._contexts[profile]
        # Only on a change, since the call after one cannot be captured.
        if self._batches.get(profile) != batch:
            for name, tensor in inputs.items():
                checked(context.set_input_shape(name, tensor.shape), "take this batch", _FIX)
            self._batches[profile] = batch
        for name, tensor in {**inputs, OUTPUT: probabilities}.items():
            checked(context.set_tensor_address(name, tensor.address), f"bind {name}", _FIX)
        checked(context.execute_async_v3(self._stream), "run the engine", _FIX)

    def _release(self) -> None:
        self._contexts.clear()
        self._engine = None
        self._runtime = None
