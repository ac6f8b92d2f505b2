"""Whether a device gives the CPU's answers."""

from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.backends import GPU_DEVICES, Outputs, Runner, open_runner
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.backends.runner import TOLERANCE, WrongResultError, check_error
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config
from mer_sdk.errors import MerError
from mer_sdk.features import MotionSpec, even_light
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression

FLOW_TOLERANCE_PX = 0.02

_PEAK_PX = 2.0
_SENSOR_NOISE = 1.5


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
    """A pair of crops for each kind of expression, and what the CPU makes of them."""

    def __init__(self, bundle: Bundle) -> None:
        (spec,) = bundle.manifest.inputs.values()
        rng = np.random.default_rng(0)
        self.pairs = [_expression_pair(rng, label, spec) for label in PROTOTYPES]
        with closing(CpuRunner(bundle)) as cpu:
            self.check_error = check_error(cpu, bundle)
            self._maps = np.stack([cpu.motion_map(*pair) for pair in self.pairs])
            self._rows = _rows(cpu.run(self._maps))

    def compare(self, runner: Runner) -> Difference:
        """Each pair alone from its crops, and all of their maps as one batch."""
        maps = np.stack([runner.motion_map(*pair) for pair in self.pairs])
        alone = np.concatenate([_rows(runner.run_pair(*pair)) for pair in self.pairs])
        together = _rows(runner.run(self._maps))
        flow = np.linalg.norm((maps - self._maps)[:, :2], axis=1).mean(axis=(1, 2))
        return Difference(float(np.abs([alone, together] - self._rows).max()), float(flow.max()))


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


def _expression_pair(rng: np.random.Generator, label: str, spec: MotionSpec) -> tuple[Image, Image]:
    """Skin-like texture, before and after an expression, with a camera's noise."""
    shape = (spec.size, spec.size)
    # Amplitude grows with scale, as it does in photographs.
    scales = [s * cv2.GaussianBlur(rng.normal(size=shape), (0, 0), s) for s in (1, 3, 9)]
    skin = (128 + 30 * np.sum(scales, axis=0)).astype(np.float32)
    grid = spec.window.points()
    field = displacement(draw_expression(rng, label).pulls, grid[0].real, grid[:, 0].imag)
    field *= _PEAK_PX / np.abs(field).max()
    y, x = np.indices(shape, np.float32)
    moved = cv2.remap(
        skin, x - field.real, y - field.imag, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REFLECT
    )
    onset, apex = (
        even_light(np.clip(image + rng.normal(0, _SENSOR_NOISE, shape), 0, 255).astype(np.uint8))
        for image in (skin, moved)
    )
    return onset, apex
