"""Whether a device gives the CPU's answers."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import numpy as np

from mer_converters.specimens import specimen_clips
from mer_sdk.arrays import Floats
from mer_sdk.backends import GPU_DEVICES, Outputs, Runner, open_runner
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.backends.runner import TOLERANCE, WrongResultError, check_error
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config
from mer_sdk.errors import MerError
from mer_sdk.features import make_crops

FLOW_TOLERANCE_PX = 0.02


@dataclass(frozen=True)
class Difference:
    """The largest over all samples; NaN if any value was."""

    probability: float
    mean_flow_px: float

    @property
    def acceptable(self) -> bool:
        return self.probability <= TOLERANCE and self.mean_flow_px <= FLOW_TOLERANCE_PX

    def __str__(self) -> str:
        return f"{self.probability:.1e} in probability and {self.mean_flow_px:.1e} px in mean flow"


class Reference:
    """The crops of a clip for each kind of expression, and what the CPU makes of them."""

    def __init__(self, bundle: Bundle) -> None:
        specs = bundle.manifest.inputs
        self.crops = [make_crops(clip, specs) for clip in specimen_clips()]
        self._flows = [name for name, spec in specs.items() if spec.is_flow]
        with closing(CpuRunner(bundle)) as cpu:
            self.check_error = check_error(cpu, bundle)
            self._inputs = self._tensors(cpu)
            self._rows = _rows(cpu.run(self._inputs))

    def compare(self, runner: Runner) -> Difference:
        """Each clip alone from its crops, and all of their tensors as one batch."""
        inputs = self._tensors(runner)
        alone = np.concatenate([_rows(runner.run_crops(crops)) for crops in self.crops])
        together = _rows(runner.run(self._inputs))
        errors = [(inputs[name] - self._inputs[name])[..., :2, :, :] for name in self._flows]
        flows = [np.linalg.norm(error, axis=-3).mean(axis=(-2, -1)).max() for error in errors]
        probability = np.abs([alone, together] - self._rows).max()
        return Difference(float(probability), float(np.max(flows, initial=0)))

    def _tensors(self, runner: Runner) -> dict[str, Floats]:
        samples = [runner.tensors(crops) for crops in self.crops]
        return {name: np.stack([sample[name] for sample in samples]) for name in samples[0]}


def verify_devices(bundle: Bundle, gpu: int = 0) -> Iterator[tuple[str, str, str]]:
    """For each device: its name, then "ok", "absent" or "FAILED", then why."""
    reference = Reference(bundle)
    error = reference.check_error
    yield "cpu", _verdict(error <= TOLERANCE), f"{error:.1e} from the bundle's check output"
    for device in GPU_DEVICES:
        verdict = "absent"
        try:
            with closing(open_runner(bundle, device, Config(gpu=gpu))) as runner:
                verdict = "FAILED"  # from here on, an error is a fault
                difference = reference.compare(runner)
            verdict, detail = _verdict(difference.acceptable), f"{difference} from the CPU"
        except WrongResultError as wrong:
            verdict, detail = "FAILED", str(wrong)
        except MerError as problem:
            detail = str(problem)
        yield device, verdict, detail


def _verdict(passed: bool) -> str:
    return "ok" if passed else "FAILED"


def _rows(outputs: Outputs) -> Floats:
    return np.concatenate(list(outputs.values()), axis=1)
