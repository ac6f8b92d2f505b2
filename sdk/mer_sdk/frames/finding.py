"""The recordings in some files and folders."""

import os
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

from mer_sdk.errors import InputError
from mer_sdk.frames.images import is_picture, natural_order
from mer_sdk.frames.naming import Source, describe, is_device, is_url

MARKER = ".mer-results"
"""A folder that has this file holds results, whose videos are not recordings."""

_BARE = "h?26[45]|hevc|mjpe?g"  # streams with no container
_WRAPPED = (
    "3g[p2]|asf|avi|dv|f[l4]v|gif|m2ts?|m[24]v|mkv|mov|mp4|mpe?g|mts|mxf|ogv|qt|ts|vob|webm|wmv|y4m"
)


def may_need_rate(recording: Path) -> bool:
    return recording.is_dir() or _ends_in(_BARE, recording.name)


def expand(source: Source, *, has_fps: bool) -> list[Source]:
    """A folder as the videos and frame folders at any depth in it; anything else as it is."""
    if isinstance(source, int) or not os.path.isdir(source):  # noqa: PTH112 (Path("") is a folder)
        return [source]
    return [*_search(Path(source), has_fps)] or [source]


def find_recordings(sources: Iterable[Source], *, has_fps: bool) -> list[Path]:
    """Each recording once, however many ways it was named."""
    found: dict[str, Path] = {}
    for source in sources:
        if is_url(source) or is_device(source) or not source:
            raise InputError(f"{describe(source)}: a results folder takes only files and folders")
        for path in expand(source, has_fps=has_fps):
            found.setdefault(os.path.realpath(str(path)), Path(str(path)))
    return list(found.values())


def _ends_in(suffixes: str, name: str) -> bool:
    return re.search(rf"\.({suffixes})\Z", name, re.IGNORECASE) is not None


def _search(folder: Path, has_fps: bool, above: frozenset[Path] = frozenset()) -> Iterator[Path]:
    try:
        entries = sorted(folder.iterdir(), key=lambda entry: natural_order(entry.name))
    except OSError:
        yield folder  # reading it will fail too, and say why
        return
    if folder / MARKER in entries or (real := folder.resolve()) in above:  # or a link's loop
        return
    entries = [entry for entry in entries if not entry.name.startswith(".")]
    videos = {entry for entry in entries if _ends_in(f"{_BARE}|{_WRAPPED}", entry.name)}
    # Pictures that lie beside videos are their thumbnails, unless a frame rate says otherwise.
    if sum(is_picture(entry.name) for entry in entries) > 1 and (has_fps or not videos):
        yield folder
    for entry in entries:
        if entry.is_dir():
            yield from _search(entry, has_fps, above | {real})
        elif entry in videos:
            yield entry
