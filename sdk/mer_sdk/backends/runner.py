"""What every device provides, and the check that it provides it correctly."""

from collections.abc import Mapping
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

    def run(self, inputs: Mapping[str, Floats]) -> Outputs:
        """The network on a batch: each input by name, in float32."""

    def run_crops(self, crops: Mapping[str, Image]) -> Outputs:
        """Any flow and strain, then the network, on each input's crops of one clip."""

    def tensors(self, crops: Mapping[str, Image]) -> dict[str, Floats]:
        """What `run_crops` gives the network, for checking one device against another."""

    def close(self) -> None: ...


def check_error(runner: Runner, bundle: Bundle) -> float:
    """The largest difference from the probabilities stored in the bundle; NaN if there is one."""
    inputs = {name: bundle.check[name].astype(np.float32) for name in bundle.manifest.inputs}
    outputs = runner.run(inputs)
    names = bundle.manifest.vocabulary.output_sizes()
    return float(np.max([np.abs(outputs[name] - bundle.check[name]).max() for name in names]))
