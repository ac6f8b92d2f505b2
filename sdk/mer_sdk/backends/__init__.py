"""The devices that a bundle can run on, behind one protocol."""

import logging
from typing import get_args

from mer_sdk.backends.runner import Outputs, Runner, WrongResultError
from mer_sdk.bundle import Bundle
from mer_sdk.config import Config, Device
from mer_sdk.errors import InputError, MerError
from mer_sdk.gpu.driver import require_gpu

__all__ = ["GPU_DEVICES", "Outputs", "Runner", "open_runner"]

GPU_DEVICES: tuple[Device, ...] = ("tensorrt", "cuda")
"""In the order that "auto" tries them."""

_log = logging.getLogger(__name__)


def open_runner(bundle: Bundle, device: Device, config: Config) -> Runner:
    """A runner on `device`. A GPU that was asked for is never replaced by the CPU."""
    if device not in get_args(Device):
        raise InputError(f"device must be one of {', '.join(get_args(Device))}; got {device!r}")
    if device in GPU_DEVICES:
        # First, so that a machine with no GPU imports nothing more.
        require_gpu(config.gpu)
        from mer_sdk.backends.nvidia import open_cuda, open_tensorrt

        return (open_cuda if device == "cuda" else open_tensorrt)(bundle, config.gpu)
    if device == "auto":
        for candidate in GPU_DEVICES:
            try:
                return open_runner(bundle, candidate, config)
            except MerError as error:
                level = logging.WARNING if isinstance(error, WrongResultError) else logging.INFO
                _log.log(level, "not using the device %r: %s", candidate, error)
    from mer_sdk.backends.cpu import CpuRunner

    return CpuRunner(bundle, config.threads)
