"""A results folder. Each recording has a folder of its own there, from which the tables are made.

Every file is written aside and then moved into place, and a recording's `result.json` goes last.
So whenever a run is stopped, a recording is either done or not, and the next run can tell which.
"""

import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from mer_sdk.batch.result import Result, Settings, blaming, same_size, stamp_of
from mer_sdk.errors import InputError
from mer_sdk.files import writing
from mer_sdk.frames.finding import MARKER
from mer_sdk.frames.images import natural_order
from mer_sdk.outputs.lines import unusable_line
from mer_sdk.outputs.report.page import Section, write_report
from mer_sdk.outputs.tables import Row, rows, write_csv

EVENTS, SUMMARY, REPORT, SOURCES = "events.csv", "summary.csv", "report.html", "sources"
RESULT, SCENE, VIDEO = "result.json", "scene.json", "annotated.mp4"
_PUBLISHED = (EVENTS, SUMMARY, REPORT)
_LOCK = ".lock"
_SUMMARY_COUNTS = ("frames", "seconds", "faces", "usable_s", "dropped_frames", "retimed_frames")


@dataclass(frozen=True)
class Slot:
    """A recording's place in the store, and what is there already."""

    source: str
    path: Path
    route: str
    folder: Path
    earlier: Result | None


class Store:
    """Opening one changes nothing. It refuses a folder whose contents a run would spoil."""

    def __init__(self, folder: Path, settings: Settings) -> None:
        self.folder, self._sources = folder, folder.absolute() / SOURCES
        self._settings = settings
        taken = [*self._published(), *self._sources.glob("*")]
        if taken and not (self._sources / MARKER).exists():
            raise InputError(f"{taken[0]} was not made by mer: choose another folder")
        results = self._load()
        slots = [Slot(r.source, Path(r.path), r.route, place, r) for place, r in results.items()]
        self._by_path = {slot.path: slot for slot in slots}
        self._by_route = {slot.route: slot for slot in slots}
        self._by_name = {slot.source: slot for slot in slots}

    def require_same(self, result: Result, settings: Settings) -> None:
        for name, value in settings.items():
            if (stored := result.settings.get(name, value)) != value:
                raise InputError(
                    f"{self.folder} holds results made with {name} {stored}, not {value}: "
                    "choose another folder"
                )

    def slot(self, given: Path) -> Slot:
        """The same place for the same recording, even if it is named another way or has moved."""
        path, name = Path(os.path.realpath(given)), str(given)
        route = _route(self.folder, path)
        if known := self._by_path.get(path) or self._elsewhere(path, name, route):
            return Slot(known.source, path, route, known.folder, known.earlier)
        title = re.sub(r"[^\w.]+", "_", path.name)[:40].lstrip(".")
        folder = self._sources / f"{title}-{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
        return Slot(str(path) if name in self._by_name else name, path, route, folder, None)

    @contextmanager
    def claimed(self) -> Iterator[None]:
        """Make the folder, and keep other runs out. The system frees a killed run's lock."""
        self._sources.mkdir(parents=True, exist_ok=True)
        (self._sources / MARKER).touch()
        with ExitStack() as stack:
            try:
                stack.enter_context(FileLock(self._sources / _LOCK, timeout=0, thread_local=False))
            except Timeout:
                raise InputError(
                    f"{self.folder} is in use by another run: wait, or choose another folder"
                ) from None
            self._load()  # a run with other settings may have come and gone since it was opened
            self._sweep()
            stack.callback(self._sweep)
            yield

    def publish(self, failures: Iterable[Result], *, report: bool) -> list[Path]:
        """Write the tables, for every recording of this run and of earlier ones."""
        entries: list[tuple[Path | None, Result]] = [*self._load().items()]
        entries += [(None, failure) for failure in failures]
        entries.sort(key=lambda entry: natural_order(entry[1].source))
        results = [result for _, result in entries]
        with writing(self.folder / EVENTS) as file:
            write_csv(file, (row for r in results for row in rows(r.events, r.source)))
        with writing(self.folder / SUMMARY) as file:
            latest = {result.source: result for result in results}  # a failure comes last
            write_csv(file, map(_summary_row, latest.values()), ["source"])
        if report or (self.folder / REPORT).exists():
            labels = sorted({event.label or "" for result in results for event in result.events})
            with writing(self.folder / REPORT) as file:
                write_report(file, (_section(*entry) for entry in entries), labels)
        return self._published()

    def _elsewhere(self, path: Path, name: str, route: str) -> Slot | None:
        """A recording's slot from before it, or the whole project, was moved or copied."""

        def has_its_size(slot: Slot) -> bool:
            return slot.earlier is not None and same_size(slot.earlier.stamp, stamp_of(path))

        twin, namesake = self._by_route.get(route), self._by_name.get(name)
        if twin and (has_its_size(twin) or not twin.path.exists()):
            return twin
        # A name alone is not enough: every memory card has its C0001.MP4.
        if namesake and has_its_size(namesake) and not namesake.path.exists():
            return namesake
        return None

    def _published(self) -> list[Path]:
        return [path for name in _PUBLISHED if (path := self.folder / name).exists()]

    def _load(self) -> dict[Path, Result]:
        results = {file.parent: Result.load(file) for file in self._sources.glob(f"*/{RESULT}")}
        for result in results.values():
            self.require_same(result, self._settings)
        return results

    def _sweep(self) -> None:
        """Clear away what a killed run or worker was in the middle of writing."""
        patterns = [f".{name}.*/" for name in _PUBLISHED]
        patterns.append(f"{SOURCES}/*-{'[0-9a-f]' * 8}/.*/")
        for leftover in [path for pattern in patterns for path in self.folder.glob(pattern)]:
            shutil.rmtree(leftover, ignore_errors=True)


def _route(folder: Path, path: Path) -> str:
    folder = folder.resolve()
    return os.path.relpath(path, folder) if folder.drive == path.drive else str(path)


def _summary_row(result: Result) -> Row:
    summary = result.summary
    return {
        "source": result.source,
        "status": result.status,
        "events": len(result.events) if summary else None,
        **{name: getattr(summary, name, None) for name in _SUMMARY_COUNTS},
        "unusable": unusable_line(summary) if summary else None,
        "problem": result.problem,
    }


def _section(folder: Path | None, result: Result) -> Section:
    scene = None
    if folder and (folder / SCENE).exists():
        with blaming(folder / SCENE):
            scene = json.loads((folder / SCENE).read_bytes())
    return Section(result.source, result.problem, result.summary, result.events, scene)
