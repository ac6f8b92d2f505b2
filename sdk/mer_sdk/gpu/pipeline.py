"""Flow, strain and a network, joined in GPU memory."""

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.flow import FlowSolver
from mer_sdk.gpu.network import MAX_BATCH, Network
from mer_sdk.motion import FlowSettings


class Pipeline:
    """Build it while `gpu` is active. Its methods may then be called from any thread.

    They return one row of `outputs` probabilities for each sample.
    """

    def __init__(
        self, gpu: Gpu, network: Network, settings: FlowSettings, size: int, outputs: int
    ) -> None:
        self._gpu, self._network = gpu, network
        self._motion = gpu.empty(MAX_BATCH, 3, size, size, dtype=np.float32)
        self._probabilities = gpu.empty(MAX_BATCH, outputs, dtype=np.float32)
        solver = FlowSolver(gpu, settings, size, size)
        crops = gpu.empty(1, 2, size, size, dtype=np.uint8)
        motion, probabilities = self._motion.first(1), self._probabilities.first(1)
        self._host_crops, self._host_row = gpu.pinned_like(crops), gpu.pinned_like(probabilities)
        self._host_crops[:] = 0

        def crops_to_probabilities() -> None:
            gpu.upload(crops, self._host_crops)
            solver.enqueue(motion, crops)
            network.enqueue(probabilities, motion)
            gpu.download(self._host_row, probabilities)

        self._replay = gpu.record(crops_to_probabilities)

    def run(self, motion: Floats) -> Floats:
        """The network on any number of motion maps."""
        if motion.shape[1:] != self._motion.shape[1:]:
            raise InputError(f"expected maps of {self._motion.shape[1:]}, got {motion.shape[1:]}")
        rows = np.empty((len(motion), self._probabilities.shape[1]), np.float32)
        with self._gpu.active():
            for start in range(0, len(motion), MAX_BATCH):
                part = np.ascontiguousarray(motion[start : start + MAX_BATCH], np.float32)
                maps, out = self._motion.first(len(part)), self._probabilities.first(len(part))
                self._gpu.upload(maps, part)
                self._network.enqueue(out, maps)
                rows[start : start + MAX_BATCH] = self._gpu.fetch(out)
        return rows

    def run_pair(self, onset: Image, apex: Image) -> Floats:
        """Two grey crops go up and probabilities come down, in one graph launch."""
        with self._gpu.active():
            self._replay_on(onset, apex)
            return self._host_row.copy()

    def motion_map(self, onset: Image, apex: Image) -> Floats:
        """The 3 x size x size map that `run_pair` gives the network."""
        with self._gpu.active():
            self._replay_on(onset, apex)
            return self._gpu.fetch(self._motion.first(1))[0]

    def _replay_on(self, *crops: Image) -> None:
        for slot, crop in zip(self._host_crops[0], crops, strict=True):
            if (crop.shape, crop.dtype) != (slot.shape, slot.dtype):
                raise InputError(
                    f"expected uint8 crops of {slot.shape}, got {crop.dtype} of {crop.shape}"
                )
            slot[:] = crop
        self._replay()
        self._gpu.wait()
