"""A helper network that learns first, and then changes what the classifier is shown."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from mer_sdk.arrays import Floats

_CHUNK = 8


class Lesson(nn.Module, ABC):
    """Its weights and `done` are saved with the run.

    Attributes:
        title: What it is called in progress reports.
        total: How many steps it takes. Likewise `done`, so far.
        rate: The highest learning rate, on a cosine schedule.
    """

    done: Tensor
    optimiser: torch.optim.Optimizer

    def __init__(self, title: str, total: int, rate: float) -> None:
        super().__init__()
        self.title, self.total, self.rate = title, total, rate
        self.register_buffer("done", torch.tensor(0))

    @abstractmethod
    def backward(self, rng: np.random.Generator) -> float:
        """Draw a batch and leave its gradients in the weights. Returns its loss."""

    @abstractmethod
    def finish(self) -> None:
        """Apply what has been learnt to every sample, once."""

    @abstractmethod
    def present(self, rows: Sequence[int], inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """These samples' inputs, as the classifier is to see them."""

    def tensor(self, array: Floats) -> Tensor:
        return torch.from_numpy(array).to(self.done.device).float()

    @torch.no_grad()
    def each(self, make: Callable[[Tensor], Tensor], samples: Floats) -> Floats:
        """`make` on a few samples at a time. The results stay on the host, in float16."""
        parts = (samples[start : start + _CHUNK] for start in range(0, len(samples), _CHUNK))
        return np.concatenate([make(self.tensor(part)).half().cpu().numpy() for part in parts])
