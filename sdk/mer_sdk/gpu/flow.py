"""TV-L1 and strain on the GPU: the twin of `mer_sdk.motion`, step for step.

Images are FP32, batch x H x W x components. A pair has two for each pixel. For each cell of
2 x 2 pixels a flow has two, the duals four, and the linearised data terms six.
"""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.launch import WARP, Queue, blocks
from mer_sdk.gpu.tensor import Tensor
from mer_sdk.motion.tvl1 import DUAL_STEP, ROUNDING, FlowSettings, pyramid_sizes

_BLOCK = 16
_TILE = 32
_STRIP = 4
_WIDEST_HALO = 12
_LAUNCH_COST = 8  # in iterations on one tile: an estimate, since no GPU has been timed
_Threads = tuple[tuple[int, int, int], tuple[int, int]]


@dataclass(frozen=True)
class _Level:
    """One level's memory. Tiles read their neighbours' cells, so results go to a second copy."""

    pair: Tensor
    terms: Tensor
    flows: tuple[Tensor, Tensor]
    duals: tuple[Tensor, Tensor]


class FlowSolver:
    """From pairs of grey crops to motion maps, for one size and batch."""

    def __init__(
        self, gpu: Gpu, settings: FlowSettings, height: int, width: int, batch: int = 1
    ) -> None:
        self._gpu, self._settings = gpu, settings

        def level(rows: int, columns: int) -> _Level:
            def cells(components: int) -> Tensor:
                return gpu.empty(batch, rows // 2, columns // 2, components, dtype=np.float32)

            pair = gpu.empty(batch, rows, columns, 2, dtype=np.float32)
            return _Level(pair, cells(6), (cells(2), cells(2)), (cells(4), cells(4)))

        self._levels = [level(*size) for size in pyramid_sizes(height, width)]

    def enqueue(self, motion: Tensor, crops: Tensor) -> None:
        """uint8 batch x 2 x H x W (onset, apex) to FP32 batch x 3 x H x W (u, v, strain)."""
        queue, levels = self._gpu.queue, self._levels
        interleave(queue, levels[0].pair, crops)
        for fine, coarse in pairwise(levels):
            shrink(queue, coarse.pair, fine.pair)
        flow = None
        for depth, level in reversed(list(enumerate(levels))):
            if flow is not None:
                enlarge(queue, level.flows[0], flow)
                flow = level.flows[0]
            flow = self._solve(level, flow, *self._settings.level(depth))
        assert flow is not None
        blur_and_strain(queue, motion, flow)

    def _solve(
        self, level: _Level, flow: Tensor | None, warps: int, iterations: int, data_weight: float
    ) -> Tensor | None:
        queue, theta = self._gpu.queue, float(self._settings.coupling)
        batch, height, width, _ = level.terms.shape
        halo = choose_halo(height, width, iterations, self._gpu.multiprocessors / batch)
        middle, at_once = _TILE - 2 * halo, halo or iterations
        grid = (blocks(width, middle), blocks(height, middle), batch)
        duals, spare = None, 1
        for _ in range(warps):
            linearise(queue, level.terms, level.pair, flow)
            for done in range(0, iterations, at_once):
                queue.launch(
                    "iterate", grid, (WARP, _TILE // _STRIP),
                    level.flows[spare], level.duals[spare], flow, duals, level.terms,
                    height, width, halo, min(at_once, iterations - done),
                    1 / (data_weight * theta), float(ROUNDING), theta, DUAL_STEP / theta,
                )  # fmt: skip
                flow, duals, spare = level.flows[spare], level.duals[spare], 1 - spare
        return flow


def choose_halo(height: int, width: int, iterations: int, multiprocessors: float) -> int:
    """How far tiles overlap, which is also how many iterations a launch runs; 0 for a single tile.

    A wider halo takes fewer launches but more tiles, so it suits a GPU with more multiprocessors.
    """
    if max(height, width) <= _TILE:
        return 0

    def cost(halo: int) -> float:
        tiles = blocks(height, _TILE - 2 * halo) * blocks(width, _TILE - 2 * halo)
        waves = np.ceil(tiles / multiprocessors)
        launches = blocks(iterations, halo)
        # Loading and storing a tile is counted as two iterations.
        return launches * _LAUNCH_COST + waves * (iterations + 2 * launches)

    return min(range(1, _WIDEST_HALO + 1), key=cost)


def interleave(queue: Queue, pair: Tensor, crops: Tensor) -> None:
    queue.launch("interleave", *_each_pixel(pair), pair, crops, *pair.shape[1:3], *crops.shape[2:])


def shrink(queue: Queue, coarse: Tensor, fine: Tensor) -> None:
    queue.launch("shrink", *_each_pixel(coarse), coarse, fine, *fine.shape[1:3])


def enlarge(queue: Queue, fine: Tensor, coarse: Tensor) -> None:
    queue.launch("enlarge", *_each_pixel(fine), fine, coarse, *fine.shape[1:3])


def linearise(queue: Queue, terms: Tensor, pair: Tensor, flow: Tensor | None) -> None:
    queue.launch("linearise", *_each_pixel(terms), terms, pair, flow, *terms.shape[1:3])


def blur_and_strain(queue: Queue, motion: Tensor, flow: Tensor) -> None:
    batch, _, height, width = motion.shape
    threads = _threads(batch, height, width)
    queue.launch("blur_and_strain", *threads, motion, flow, height, width, *flow.shape[1:3])


def _each_pixel(image: Tensor) -> _Threads:
    return _threads(*image.shape[:3])


def _threads(batch: int, height: int, width: int) -> _Threads:
    """The grid and block that give a thread to each pixel."""
    return (blocks(width, _BLOCK), blocks(height, _BLOCK), batch), (_BLOCK, _BLOCK)
