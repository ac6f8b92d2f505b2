"""The settings of a Recognizer."""

import os
from dataclasses import dataclass
from typing import Literal

from mer_sdk.errors import InputError

Device = Literal["auto", "cpu", "cuda", "tensorrt"]


@dataclass(frozen=True, kw_only=True)
class Config:
    """Settings. The defaults suit most footage.

    Attributes:
        sensitivity: From 0.25 to 4. At 2, movements half as large count, and so does more noise.
        emotions: If False, results describe the movement only: action units, no label or scores.
        max_faces: How many faces are followed at once, from 1 to 64. Larger ones are taken first.
        threads: How many threads the network may use on the CPU.
        gpu: Which GPU the devices "cuda" and "tensorrt" use, counted from 0.
        face_model: YuNet's ONNX file, in place of the copy that is installed or downloaded.
    """

    sensitivity: float = 1.0
    emotions: bool = True
    max_faces: int = 8
    threads: int = 1
    gpu: int = 0
    face_model: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        limits = {
            "sensitivity": (0.25, 4),
            "max_faces": (1, 64),
            "threads": (1, 256),
            "gpu": (0, 255),
        }
        for name, (low, high) in limits.items():
            if not low <= (value := getattr(self, name)) <= high:
                raise InputError(f"{name} must be from {low} to {high}, got {value}")
