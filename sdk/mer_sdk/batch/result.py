"""What is stored about one recording."""

from __future__ import annotations

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import TypeAdapter

from mer_sdk.errors import InputError
from mer_sdk.frames.images import is_picture
from mer_sdk.types import Event, Summary

FORMAT = 1

Settings = dict[str, str | float | bool | None]
"""All that changes which events are found, or what they are called."""


@dataclass(frozen=True, kw_only=True)
class Result:
    """One recording's summary and events.

    Attributes:
        source: Its name in the tables.
        path: Where it was, in full.
        route: The same, from the results folder, by which it is known in a copy of the project.
        stamp: Its size and time of change, which tell whether it is still what was read.
        problem: Why it was read only in part or, if there is no summary, not at all.
    """

    format: int = FORMAT
    source: str
    path: str
    route: str = ""
    stamp: str = ""
    settings: Settings
    problem: str | None = None
    summary: Summary | None = None
    events: tuple[Event, ...] = ()

    @property
    def status(self) -> str:
        return "failed" if self.summary is None else "partial" if self.problem else "done"

    def looks_like(self, other: Result) -> bool:
        """Whether the pictures that were made for one are true of the other."""

        def outline(result: Result) -> object:
            moments = [(event.face_id, event.apex_frame, event.label) for event in result.events]
            return result.stamp, result.problem, moments

        return outline(self) == outline(other)

    def to_json(self) -> str:
        return json.dumps(asdict(self), indent=1) + "\n"

    @classmethod
    def load(cls, file: Path) -> Result:
        with blaming(file):
            stored = json.loads(file.read_bytes())
            if (version := stored["format"]) == FORMAT:
                return _SCHEMA.validate_python(stored)
        raise InputError(f"{file} has format {version}, and this release reads {FORMAT}: upgrade")


_SCHEMA = TypeAdapter(Result)


@contextmanager
def blaming(file: Path) -> Iterator[None]:
    """Explain a failure to make sense of a stored file."""
    try:
        yield
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{file} is damaged: delete it, and it will be made again") from error


def same_size(first_stamp: str, second_stamp: str) -> bool:
    return first_stamp.partition(",")[0] == second_stamp.partition(",")[0]


def stamp_of(path: Path) -> str:
    """Empty if there is nothing to be read."""
    try:
        files = (
            [file for file in path.iterdir() if is_picture(file.name)] if path.is_dir() else [path]
        )
        stats = [file.stat() for file in files]
    except OSError:
        return ""
    changed = max((int(stat.st_mtime) for stat in stats), default=0)
    return f"{sum(stat.st_size for stat in stats)} bytes, changed at {changed}"
