"""The devices that a bundle can run on, behind one protocol."""

from typing import get_args

from mer_sdk.backends.runner import Outputs, Runner
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError, SetupError

__all__ = ["Outputs", "Runner", "open_runner"]


def open_runner(bundle: Bundle, device: Device, config: Config) -> Runner:
    """A runner on `device`. A GPU that was asked for is never replaced by the CPU."""
    if device not in get_args(Device):
        raise InputError(f"device must be one of {', '.join(get_args(Device))}; got {device!r}")
    if device not in ("auto", "cpu"):
        raise SetupError(f"this release has no {device} backend: use the device 'cpu'")
    from mer_sdk.backends.cpu import CpuRunner

    return CpuRunner(bundle, config.threads)
