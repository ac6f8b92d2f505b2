"""How a recipe chooses and shapes a family of networks."""

from abc import ABC, abstractmethod

from pydantic import BaseModel, ConfigDict

from mer_sdk.features import InputSpec
from mer_trainer.models.backbone import Backbone

Inputs = dict[str, InputSpec]
"""How each of a network's inputs is made, in the order in which it takes them."""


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
