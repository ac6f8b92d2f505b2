"""What every device provides, and the check that it provides it correctly."""

from typing import Protocol

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.bundle import Bundle
from mer_sdk.errors import SetupError

Outputs = dict[str, Floats]
"""The graph's outputs by name, one row a sample. The arrays are the caller's to keep."""

TOLERANCE = 0.01
"""How far any device's probabilities may be from the reference's."""


class WrongResultError(SetupError):
    """A device is there and runs, but its answers are wrong."""


class Runner(Protocol):
    """One bundle on one device. Safe to call from several threads."""

    device: str
    hardware: str

    def run(self, motion: Floats) -> Outputs:
        """The network on N x 3 x size x size float32 maps."""

    def run_pair(self, onset_crop: Image, apex_crop: Image) -> Outputs:
        """Flow, strain and network on two grey crops, as a batch of one."""

    def motion_map(self, onset_crop: Image, apex_crop: Image) -> Floats:
        """The map that `run_pair` gives the network, for checking one device against another."""

    def close(self) -> None: ...


def check_error(runner: Runner, bundle: Bundle) -> float:
    """The largest difference from the probabilities stored in the bundle; NaN if there is one."""
    (name,) = bundle.manifest.inputs
    outputs = runner.run(bundle.check[name].astype(np.float32))
    names = bundle.manifest.vocabulary.output_sizes()
    return float(np.max([np.abs(outputs[name] - bundle.check[name]).max() for name in names]))
