"""A run's state as one safetensors file, replaced whole or not at all."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from mer_sdk.bundle import Vocabulary
from mer_sdk.errors import InputError
from mer_sdk.files import staged
from mer_trainer.models.network import Network
from mer_trainer.recipes import Recipe

CHECKPOINT = "checkpoint.safetensors"
FORMAT_VERSION = 1


class RunInfo(BaseModel):
    """What was trained on what, and how far.

    Attributes:
        seen: Marks of the samples that it, or the model that it started from, has learnt.
        losses: Each step's loss, averaged by epoch.
    """

    format_version: int = FORMAT_VERSION
    recipe: Recipe
    vocabulary: Vocabulary
    samples: int
    data_sha256: str
    seen: list[str] = []
    step: int = 0
    losses: list[float] = []


@dataclass(frozen=True)
class Checkpoint:
    """`tensors` are named `network.*`, `adversary.*` and `optimiser.*`, then by lesson."""

    info: RunInfo
    tensors: dict[str, Tensor]

    @classmethod
    def load(cls, run: Path) -> Checkpoint:
        path = run / CHECKPOINT
        if not path.is_file():
            raise InputError(f"{run} is not a training run: it has no {CHECKPOINT}")
        try:
            with safe_open(path, "pt") as file:
                info = RunInfo.model_validate_json((file.metadata() or {}).get("run", ""))
                tensors = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except (SafetensorError, ValidationError) as error:
            raise InputError(f"{path} is damaged, or from a newer release") from error
        if info.format_version != FORMAT_VERSION:
            raise InputError(f"{path} is of format {info.format_version}: upgrade mer-sdk")
        return cls(info, tensors)

    def save(self, run: Path) -> None:
        with staged(run / CHECKPOINT) as path:
            try:
                save_file(self.tensors, path, {"run": self.info.model_dump_json()})
            except SafetensorError as error:  # how it reports a full disk
                raise OSError(f"{run / CHECKPOINT} cannot be written: {error}") from error

    def part(self, prefix: str) -> dict[str, Tensor]:
        return {
            name.removeprefix(f"{prefix}."): tensor
            for name, tensor in self.tensors.items()
            if name.startswith(f"{prefix}.")
        }

    def network(self) -> Network:
        """The trained network, ready for inference."""
        network = self.info.recipe.network(self.info.vocabulary)
        network.load_state_dict(self.part("network"))
        return network.eval()
