"""Flow, strain and a network, joined in GPU memory."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.flow import FlowSolver
from mer_sdk.gpu.network import Network, largest_batch
from mer_sdk.gpu.tensor import Tensor
from mer_sdk.motion import FlowSettings


@dataclass(frozen=True)
class Feed:
    """One input of a network, for one sample.

    With `flow` it is made of 3 x H x W maps, each from a pair of crops. Otherwise it is the crops.
    """

    shape: tuple[int, ...]
    flow: FlowSettings | None = None


class _Input:
    """An input's memory, and the way into it from one sample's crops."""

    def __init__(self, gpu: Gpu, feed: Feed, batch: int) -> None:
        self._gpu, self._solver = gpu, None
        self.tensor = gpu.empty(batch, *feed.shape, dtype=np.float32)
        self._crops = self.tensor.view(*feed.shape)
        if feed.flow:
            *stack, _, height, width = feed.shape
            self._pairs = math.prod(stack)
            self._solver = FlowSolver(gpu, feed.flow, height, width, self._pairs)
            self._crops = gpu.empty(*stack, 2, height, width, dtype=np.uint8)
        self._host_crops = gpu.pinned_like(self._crops)
        self._host_crops[:] = 0

    def stage(self, crops: Image) -> None:
        if crops.shape != self._crops.shape or crops.dtype != np.uint8:
            raise InputError(
                f"expected uint8 crops of {self._crops.shape}, got {crops.dtype} of {crops.shape}"
            )
        self._host_crops[:] = crops

    def enqueue(self) -> None:
        """From the staged crops to the first sample of `tensor`."""
        self._gpu.upload(self._crops, self._host_crops)
        if self._solver:
            count, size = self._pairs, self.tensor.shape[-2:]
            maps, pairs = self.tensor.view(count, 3, *size), self._crops.view(count, 2, *size)
            self._solver.enqueue(maps, pairs)


class Pipeline:
    """Build it while `gpu` is active. Its methods may then be called from any thread.

    They return one row of `outputs` probabilities for each sample.
    """

    def __init__(self, gpu: Gpu, network: Network, feeds: Mapping[str, Feed], outputs: int) -> None:
        self._gpu, self._network = gpu, network
        batch = largest_batch(feed.shape for feed in feeds.values())
        self._inputs = {name: _Input(gpu, feed, batch) for name, feed in feeds.items()}
        self._probabilities = gpu.empty(batch, outputs, dtype=np.float32)
        row = self._probabilities.first(1)
        self._host_row = gpu.pinned_like(row)

        def crops_to_probabilities() -> None:
            for each in self._inputs.values():
                each.enqueue()
            network.enqueue(row, self._first(1))
            gpu.download(self._host_row, row)

        self._replay = gpu.record(crops_to_probabilities)

    def run(self, inputs: Mapping[str, Floats]) -> Floats:
        """The network on any number of samples."""
        (batch, outputs), count = self._probabilities.shape, max(map(len, inputs.values()))
        expected = {name: (count, *each.tensor.shape[1:]) for name, each in self._inputs.items()}
        if (given := {name: array.shape for name, array in inputs.items()}) != expected:
            raise InputError(f"expected inputs of {expected}, got {given}")
        rows = np.empty((count, outputs), np.float32)
        with self._gpu.active():
            for start in range(0, count, batch):
                part = slice(start, start + batch)
                out = self._probabilities.first(len(rows[part]))
                tensors = self._first(len(rows[part]))
                for name, tensor in tensors.items():
                    self._gpu.upload(tensor, np.ascontiguousarray(inputs[name][part], np.float32))
                self._network.enqueue(out, tensors)
                rows[part] = self._gpu.fetch(out)
        return rows

    def run_crops(self, crops: Mapping[str, Image]) -> Floats:
        """One sample's crops go up and probabilities come down, in one graph launch."""
        with self._gpu.active():
            self._replay_on(crops)
            return self._host_row.copy()

    def tensors(self, crops: Mapping[str, Image]) -> dict[str, Floats]:
        """What `run_crops` gives the network."""
        with self._gpu.active():
            self._replay_on(crops)
            return {name: self._gpu.fetch(tensor)[0] for name, tensor in self._first(1).items()}

    def _first(self, count: int) -> dict[str, Tensor]:
        return {name: each.tensor.first(count) for name, each in self._inputs.items()}

    def _replay_on(self, crops: Mapping[str, Image]) -> None:
        for name, each in self._inputs.items():
            each.stage(crops[name])
        self._replay()
        self._gpu.wait()
