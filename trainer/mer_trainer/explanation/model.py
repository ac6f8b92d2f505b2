"""The network to explain, and how its input is made."""

from pathlib import Path

from mer_sdk.bundle import MANIFEST, Bundle
from mer_sdk.features import InputSpec
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.models.network import Network
from mer_trainer.models.unbundle import network_of


def load_model(folder: Path | None = None) -> tuple[Network, InputSpec]:
    """A training run or a bundle; by default, the model that ships."""
    if folder is None or (folder / MANIFEST).exists():
        bundle = Bundle.load(folder)
        network, inputs = network_of(bundle), bundle.manifest.inputs
    else:
        checkpoint = Checkpoint.load(folder)
        network, inputs = checkpoint.network(), checkpoint.info.recipe.inputs
    return network, next(iter(inputs.values()))
