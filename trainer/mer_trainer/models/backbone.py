"""What every family of networks provides, so that one loop trains them all."""

from abc import ABC, abstractmethod

from pydantic import BaseModel, ConfigDict
from torch import nn

from mer_sdk.features import MotionSpec

Inputs = dict[str, MotionSpec]
"""How each of a network's inputs is made, in the order in which it takes them."""


class Backbone(nn.Module):
    """One tensor for each input to N x `width` features."""

    width: int

    def stem_parameters(self) -> list[nn.Parameter]:
        """Those that learn at the recipe's `stem_rate`."""
        return []


class ModelSettings(BaseModel, ABC):
    """A recipe's `[model]` table."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @abstractmethod
    def check(self, inputs: Inputs) -> None:
        """Raise a ValueError if the network cannot take these inputs."""

    @abstractmethod
    def backbone(self, inputs: Inputs) -> Backbone:
        """A new one, with random weights."""
