"""What lies under a folder: its tables, and its frame folders and videos."""

from __future__ import annotations

import os
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from mer_sdk.frames.images import IMAGE_SUFFIXES
from mer_trainer.corpora.labels import Row
from mer_trainer.corpora.layouts import plain
from mer_trainer.corpora.sheets import SHEET_SUFFIXES

_VIDEO_SUFFIXES = (".avi", ".mkv", ".mov", ".mp4")
_MAX_DEPTH = 8
_MAX_TABLE_BYTES = 2**21  # the owners' are a few dozen kB
_ENOUGH_PICTURES = 100
# The same clips from other cameras, under the same names.
_OTHER_CAMERAS = re.compile(r"depth|(smic.*)?(nir|vis)(_long|_e)?", re.IGNORECASE)


@dataclass(frozen=True)
class Copy:
    """One set of a corpus's clips. Owners ship several: raw, cut, cropped, as video.

    Attributes:
        root: The folder that holds it, relative to the surveyed one.
        clips: Each clip's path, and what the path says of it.
    """

    root: str
    clips: dict[str, Row]

    def locate(self, rows: list[Row]) -> list[str | None]:
        """Each row's clip, or None where this copy lacks it."""
        fields = list(next(iter(self.clips.values())))

        def key(row: Row) -> tuple[str, ...]:
            return tuple(plain(row.get(field, "")) for field in fields)

        paths = {key(row): path for path, row in self.clips.items()}
        return [paths.get(key(row)) for row in rows]

    @property
    def losses(self) -> tuple[bool, bool]:
        """Whether it is compressed to video, and whether its faces are cropped."""
        return is_video(next(iter(self.clips))), "crop" in self.root.lower()


@dataclass(frozen=True)
class Survey:
    """Paths are relative to `folder`, with forward slashes."""

    folder: Path
    tables: list[str]
    clips: list[str]

    @classmethod
    def of(cls, folder: Path) -> Survey:
        found = sorted(path.relative_to(folder).as_posix() for path in _walk(folder, _MAX_DEPTH))
        tables = [path for path in found if path.lower().endswith(SHEET_SUFFIXES)]
        return cls(folder, tables, [path for path in found if path not in tables])

    def copies(self, places: tuple[str, ...]) -> list[Copy]:
        """The clips whose paths end like one of these patterns, grouped by what comes before."""
        groups: dict[tuple[str, str, bool], dict[str, Row]] = defaultdict(dict)
        for place in places:
            for path in self.clips:
                stem = path.rpartition(".")[0] if is_video(path) else path
                if match := re.search(rf"(?:^|/){place}$", stem, re.IGNORECASE):
                    groups[stem[: match.start()], place, is_video(path)][path] = match.groupdict()
        return [Copy(root, clips) for (root, *_), clips in groups.items()]


def is_video(path: str) -> bool:
    return path.lower().endswith(_VIDEO_SUFFIXES)


def _walk(folder: Path, depth: int) -> Iterator[Path]:
    pictures = 0
    subfolders: list[Path] = []
    with os.scandir(folder) as entries:
        for entry in entries:
            path = Path(entry.path)
            if entry.name.startswith((".", "~$", "__MACOSX")):  # ~$ marks Excel's lock files
                continue
            if path.suffix.lower() in IMAGE_SUFFIXES:
                pictures += 1
                if pictures >= _ENOUGH_PICTURES and not subfolders:
                    break  # the long recordings come to millions of files
            elif entry.is_dir():
                subfolders.append(path)
            elif is_video(entry.name) or _may_be_table(path):
                yield path
    if pictures:
        yield folder
    for path in subfolders:
        if depth and os.access(path, os.R_OK) and not _OTHER_CAMERAS.fullmatch(path.name):
            yield from _walk(path, depth - 1)


def _may_be_table(path: Path) -> bool:
    is_sheet = path.suffix.lower() in SHEET_SUFFIXES and path.is_file()
    return is_sheet and path.stat().st_size <= _MAX_TABLE_BYTES
