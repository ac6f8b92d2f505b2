"""Frames from a folder of numbered pictures."""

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

    unreadable = []
    for index, path in enumerate(paths):
        try:
            grey = read_image(path)
        except SourceError:
            unreadable.append(path.name)
        else:
            colour = partial(read_image, path, colour=True)
            yield Frame(index, index / fps, grey, colour, end_s=len(paths) / fps)
    if unreadable:
        error = SourceError if len(unreadable) == len(paths) else PartialReadError
        raise error(
            f"{folder}: {len(unreadable)} of {len(paths)} pictures are unreadable, "
            f"first {unreadable[0]}"
        )
