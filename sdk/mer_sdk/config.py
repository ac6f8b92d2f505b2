"""The settings of a Recognizer."""

import os
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Literal, get_args

from mer_sdk.errors import InputError

Device = Literal["auto", "cpu", "cuda", "tensorrt"]
Landmarks = Literal["yunet", "fan"]


@dataclass(frozen=True, kw_only=True)
class Config:
    """Settings. The defaults suit most footage.

    Attributes:
        sensitivity: From 0.25 to 4. At 2, movements half as large count, and so does more noise.
        emotions: If False, results describe the movement only: action units, no label or scores.
        faces: Where landmarks come from. "fan" needs the extra of that name, and is far slower.
        max_faces: How many faces are followed at once, from 1 to 64. Larger ones are taken first.
        interval_s: How often a still-image model labels each face of a stream, from 0.1 to 3600.
        threads: How many threads the network may use on the CPU.
        gpu: Which GPU the devices "cuda" and "tensorrt" use, counted from 0.
        face_model: YuNet's ONNX file, in place of the copy that is installed or downloaded.
    """

    sensitivity: float = 1.0
    emotions: bool = True
    faces: Landmarks = "yunet"
    max_faces: int = 8
    interval_s: float = 1.0
    threads: int = 1
    gpu: int = 0
    face_model: str | os.PathLike[str] | None = None

    def __post_init__(self) -> None:
        limits = {
            "sensitivity": (Real, 0.25, 4),
            "max_faces": (Integral, 1, 64),
            "interval_s": (Real, 0.1, 3600),
            "threads": (Integral, 1, 256),
            "gpu": (Integral, 0, 255),
        }
        for name, (kind, low, high) in limits.items():
            value = getattr(self, name)
            is_of_kind = isinstance(value, kind) and not isinstance(value, bool)
            if not (is_of_kind and low <= value <= high):
                number = "a whole number" if kind is Integral else "a number"
                raise InputError(f"{name} must be {number} from {low} to {high}, got {value!r}")
            # NumPy's numbers are welcome, but settings are stored as JSON.
            object.__setattr__(self, name, int(value) if kind is Integral else float(value))
        if not isinstance(self.emotions, bool):
            raise InputError(f"emotions must be True or False, got {self.emotions!r}")
        if self.faces not in get_args(Landmarks):
            raise InputError(f"faces must be 'yunet' or 'fan', got {self.faces!r}")
        if not isinstance(self.face_model, str | os.PathLike | None):
            raise InputError(f"face_model must be a path, got {self.face_model!r}")
