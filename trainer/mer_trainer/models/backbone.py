"""What every family of networks provides, so that one loop trains them all."""

from abc import ABC, abstractmethod

from pydantic import BaseModel, ConfigDict
from torch import nn

from mer_sdk.features import InputSpec

Inputs = dict[str, InputSpec]
"""How each of a network's inputs is made, in the order in which it takes them."""


class Backbone(nn.Module):
    """One tensor for each input to N x `width` features.

    Attributes:
        hidden: The width of the head's hidden layer; 0 for a head that is linear.
        mixes_on_cpu: Whether it can be trained in bfloat16 on a CPU.
    """

    width: int
    hidden = 128
    mixes_on_cpu = True

    def load_pretrained(self) -> None:
        """Take in whatever weights of others the settings name."""

    def stem_parameters(self) -> list[nn.Parameter]:
        """Those that learn at the recipe's `stem_rate`."""
        return []


class ModelSettings(BaseModel, ABC):
    """A recipe's `[model]` table."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @property
    def held_out_share(self) -> float:
        """Of the training subjects, kept back for `Network.calibrate`."""
        return 0

    @abstractmethod
    def check(self, inputs: Inputs) -> None:
        """Raise a ValueError if the network cannot take these inputs."""

    @abstractmethod
    def backbone(self, inputs: Inputs) -> Backbone:
        """A new one, with random weights."""
