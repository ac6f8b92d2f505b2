"""Finds and labels facial micro-expressions in video and live cameras."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from mer_sdk.config import Config
from mer_sdk.errors import MerError, needing_opencv
from mer_sdk.types import Box, Event, Face, Prediction, Summary, Update

if TYPE_CHECKING:
    from mer_sdk.frames import Camera
    from mer_sdk.recognizer import Recognizer
    from mer_sdk.stream import Stream

__all__ = [
    "Box",
    "Camera",
    "Config",
    "Event",
    "Face",
    "MerError",
    "Prediction",
    "Recognizer",
    "Stream",
    "Summary",
    "Update",
]

# Otherwise onnxruntime, once imported, stores an id for this machine and reports to Microsoft.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

# These load OpenCV and Numba, which `mer --help` should not wait for.
_LAZY = {"Camera": "mer_sdk.frames", "Recognizer": "mer_sdk.recognizer", "Stream": "mer_sdk.stream"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    with needing_opencv():
        return getattr(import_module(_LAZY[name]), name)
