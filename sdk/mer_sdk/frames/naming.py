"""What counts as a source, and how one is named in messages."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mer_sdk.errors import InputError, NoFaceError

Source = str | os.PathLike[str] | int
"""A video file, a folder of frames, a stream's URL, or a camera's index."""


def is_url(source: Source) -> bool:
    return isinstance(source, str) and re.match(r"[A-Za-z][\w+.-]+://", source) is not None


def describe(source: Source) -> str:
    """The source's name for people. A URL loses its credentials and query, which hold secrets."""
    if isinstance(source, int):
        return f"camera {source}"
    name = os.fspath(source)
    return re.sub(r"(?<=://).*@", "", name).partition("?")[0] if is_url(name) else name


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Put the source's name on errors from stages that see only its frames."""
    try:
        yield
    except (NoFaceError, InputError) as error:
        prefix = f"{describe(source)}: "
        raise type(error)(prefix + str(error).removeprefix(prefix)) from None
