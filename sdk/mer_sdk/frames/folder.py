"""Frames from a folder of numbered pictures, or from one photo."""

import math
from collections.abc import Generator
from functools import partial
from pathlib import Path

from mer_sdk.errors import InputError, PartialReadError, SourceError
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.images import list_images, read_image


def read_folder(folder: Path, fps: float | None) -> Generator[Frame, None, None]:
    paths = list_images(folder)
    if fps is None:
        raise InputError(f"{folder}: a frame folder has no timestamps, so give its rate (--fps)")
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be above 0, got {fps}")

    problems = []
    for index, path in enumerate(paths):
        try:
            frame = _frame(path, index, index / fps, len(paths) / fps)
        except SourceError as error:
            problems.append(path.name + str(error).removeprefix(str(path)))
        else:
            yield frame
    if problems:
        kind = SourceError if len(problems) == len(paths) else PartialReadError
        share = f"{len(problems)} of {len(paths)}"
        raise kind(f"{folder}: {share} pictures are unreadable, first {problems[0]}")


def read_photo(path: Path) -> Generator[Frame, None, None]:
    yield _frame(path, 0, 0.0, None)


def _frame(path: Path, index: int, time_s: float, end_s: float | None) -> Frame:
    colour = partial(read_image, path, colour=True)
    return Frame(index, time_s, read_image(path), colour, end_s=end_s)
