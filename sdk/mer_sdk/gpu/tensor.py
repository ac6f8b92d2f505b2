"""An array in GPU memory, as kernels and TensorRT see one."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import DTypeLike


@dataclass(frozen=True)
class Tensor:
    """A view of dense, row-major memory that something else owns. The first axis is the batch."""

    address: int
    shape: tuple[int, ...]
    dtype: DTypeLike = np.float16

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * np.dtype(self.dtype).itemsize

    def view(self, *shape: int) -> Tensor:
        """The start of the same memory in another shape, which may be smaller."""
        if math.prod(shape) > self.size:
            raise ValueError(f"a tensor of shape {self.shape} has no room for {shape}")
        return Tensor(self.address, shape, self.dtype)

    def first(self, count: int) -> Tensor:
        """The first `count` samples."""
        return self.view(count, *self.shape[1:])
