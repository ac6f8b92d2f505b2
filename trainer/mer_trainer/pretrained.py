"""Starting from a model that has been trained already."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path

import torch

from mer_sdk.bundle import MANIFEST, Bundle, Vocabulary
from mer_sdk.errors import InputError
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.models.network import Network
from mer_trainer.models.settings import Inputs
from mer_trainer.models.unbundle import network_of

DEFAULT = "default"


@dataclass(frozen=True)
class Trained:
    """A network that is ready for inference, how its inputs are made, and what it has `seen`."""

    network: Network
    inputs: Inputs
    seen: list[str]

    @classmethod
    def load(cls, source: str | Path = DEFAULT) -> Trained:
        """The default model, a MiER-CvT bundle, or any training run."""
        if source == DEFAULT or (Path(source) / MANIFEST).exists():
            bundle = Bundle.load(None if source == DEFAULT else source)
            manifest = bundle.manifest
            return cls(network_of(bundle), manifest.inputs, manifest.provenance.get("seen", []))
        checkpoint = Checkpoint.load(Path(source))
        return cls(checkpoint.network(), checkpoint.info.recipe.inputs, checkpoint.info.seen)


def load_network(source: str | Path = DEFAULT) -> Network:
    return Trained.load(source).network


def widen(own: Vocabulary, start: Vocabulary) -> Vocabulary:
    """The data's outputs, and the action units and presence that only the start has learnt."""
    units = sorted({*own.action_units, *start.action_units}, key=lambda unit: int(unit[2:]))
    return Vocabulary(
        labels=own.labels, action_units=tuple(units), presence=own.presence or start.presence
    )


@torch.no_grad()
def inherit(network: Network, start: Network) -> None:
    """Copy every weight that means the same in both. New outputs keep their random ones."""
    try:
        network.backbone.load_state_dict(start.backbone.state_dict())
    except RuntimeError as error:
        raise InputError(
            "the recipe's model differs in shape from the one in start_from: "
            'set start_from = "" to train it from scratch'
        ) from error
    network.head[0].load_state_dict(start.head[0].state_dict())
    known = _outputs(start.vocabulary)
    for row, output in enumerate(_outputs(network.vocabulary)):
        if output in known:
            for new, old in zip(
                network.head[-1].parameters(), start.head[-1].parameters(), strict=True
            ):
                new[row] = old[known.index(output)]


def _outputs(vocabulary: Vocabulary) -> list[tuple[str, str]]:
    """What each row of a head's last layer stands for."""
    return [
        *(("scores", label) for label in vocabulary.labels),
        *(("action_units", unit) for unit in vocabulary.action_units),
        *[("presence", "")] * vocabulary.presence,
    ]
