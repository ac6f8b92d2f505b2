"""`truth.json`: the known events of a folder of long videos."""

from __future__ import annotations

from pathlib import Path

from pydantic import (
    BaseModel,
    ConfigDict,
    PositiveFloat,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from mer_sdk.errors import InputError
from mer_sdk.files import first_problem

TRUTH = "truth.json"


class TrueEvent(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, str_strip_whitespace=True, str_to_lower=True)

    onset_s: float
    offset_s: float
    label: str | None = None

    @model_validator(mode="after")
    def _runs_forward(self) -> TrueEvent:
        if self.offset_s <= self.onset_s:
            raise ValueError("offset_s must be after onset_s")
        return self


class Recording(BaseModel):
    """One video.

    Attributes:
        ignore: (start, end) stretches in seconds that nobody coded. Events there do not count.
        fps: A frame folder's rate.
        subject: Who it shows. Intervals resample subjects; without one, videos.
        groups: Conditions to break the scores down by, such as {"lighting": "dim"}.
    """

    model_config = ConfigDict(allow_inf_nan=False, coerce_numbers_to_str=True)

    events: list[TrueEvent]
    ignore: list[tuple[float, float]] = []
    fps: PositiveFloat | None = None
    subject: str | None = None
    groups: dict[str, str] = {}

    @model_validator(mode="after")
    def _stretches_run_forward(self) -> Recording:
        if any(end <= start for start, end in self.ignore):
            raise ValueError("each stretch to ignore must end after its start")
        return self

    def ignores(self, time_s: float) -> bool:
        return any(start <= time_s <= end for start, end in self.ignore)


_SCHEMA = TypeAdapter(dict[str, Recording])


def read_truth(folder: Path) -> dict[str, Recording]:
    """Each video's recording, by its path relative to the folder."""
    path = folder / TRUTH
    try:
        recordings = _SCHEMA.validate_json(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text") from error
    except ValidationError as error:
        raise InputError(f"{path}: {first_problem(error)}") from error
    if not recordings:
        raise InputError(f"{path} lists no videos")
    recordings = {name.replace("\\", "/"): recording for name, recording in recordings.items()}
    if missing := [name for name in recordings if not (folder / name).exists()]:
        raise InputError(f"{path} lists {missing[0]}, which is not there")
    return recordings


def write_truth(folder: Path, recordings: dict[str, Recording]) -> None:
    (folder / TRUTH).write_bytes(_SCHEMA.dump_json(recordings, indent=1, exclude_none=True))
