"""Finds and labels facial micro-expressions in video and live cameras."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from mer_sdk.config import Config
from mer_sdk.errors import MerError
from mer_sdk.types import Box, Event, Face, Prediction, Summary, Update

if TYPE_CHECKING:
    from mer_sdk.recognizer import Recognizer
    from mer_sdk.stream import Stream

__all__ = [
    "Box",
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

# These load OpenCV and Numba, which `mer --help` should not wait for.
_LAZY = {"Recognizer": "mer_sdk.recognizer", "Stream": "mer_sdk.stream"}


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
