"""Frames from a folder of numbered pictures, or from one photo."""

import re
from collections.abc import Generator, Sequence
from functools import partial
from itertools import pairwise
from pathlib import Path

from mer_sdk.errors import PartialReadError, SourceError
from mer_sdk.frames.clock import require_rate
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.images import list_images, read_image


def read_folder(folder: Path, fps: float | None) -> Generator[Frame, None, None]:
    paths = list_images(folder)
    fps, indices = require_rate(str(folder), fps), _indices(paths)
    problems = []
    for index, path in zip(indices, paths, strict=True):
        try:
            frame = _frame(path, index, index / fps, (indices[-1] + 1) / fps)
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


def _indices(paths: Sequence[Path]) -> Sequence[int]:
    """Where the names count up by one, a missing picture leaves a gap. Elsewhere, their order."""
    numbered: dict[tuple[int, ...], Path] = {}
    for path in paths:
        numbers = tuple(map(int, re.findall(r"\d+", path.stem)))
        if numbers and (twin := numbered.setdefault(numbers, path)) != path:
            raise SourceError(
                f"{path.parent}: {twin.name} and {path.name} have the same number: "
                "keep one series of pictures in a folder"
            )
    counts = [numbers[-1] for numbers in numbered]
    steps = [later - earlier for earlier, later in pairwise(counts)]
    if len(counts) == len(paths) and 2 * steps.count(1) > len(steps) and min(steps) > 0:
        return [count - counts[0] for count in counts]
    return range(len(paths))


def _frame(path: Path, index: int, time_s: float, end_s: float | None) -> Frame:
    colour = partial(read_image, path, colour=True)
    return Frame(index, time_s, read_image(path), colour, end_s=end_s)
