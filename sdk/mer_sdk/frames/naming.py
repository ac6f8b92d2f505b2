"""What counts as a source, and how one is named in messages."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager

from mer_sdk.errors import InputError, NoFaceError

Source = str | os.PathLike[str] | int
"""A video, a photo, a folder of frames, a URL, a GStreamer pipeline or a camera's index."""

# What follows may be a secret: a query, or the fields that some cameras take in the path.
_SECRETS = re.compile(r"[?#;&].*|(?<![a-z])(pass\w*|pwd|token|key|auth)=.*", re.IGNORECASE | re.S)


def is_url(source: Source) -> bool:
    return isinstance(source, str) and re.match(r"[A-Za-z][\w+.-]+://", source) is not None


def is_pipeline(source: Source) -> bool:
    if not isinstance(source, str) or is_url(source):
        return False
    return re.search(r" ! |!\s*appsink", source) is not None and not os.path.lexists(source)


def is_device(source: Source) -> bool:
    """Whether it is a camera on this machine, which OpenCV reads."""
    if isinstance(source, int) or is_pipeline(source):
        return True
    return os.fspath(source).startswith(("/dev/video", "/dev/v4l/"))


def describe(source: Source) -> str:
    """The source's name for people, without the parts of a URL or pipeline that hold secrets."""
    if isinstance(source, int):
        return f"camera {source}"
    name = os.fspath(source)
    if is_pipeline(source):
        return f"pipeline {re.split(r'[^a-zA-Z0-9_-]', name.strip())[0]}"
    # With one slash it is a mistyped URL, or one that has been through Path.
    if not (url := re.fullmatch(r"\s*([A-Za-z][\w+.-]+:/+)(.*@)?(.*)", name, re.DOTALL)):
        return name
    scheme, credentials, place = url.groups("")
    if "/" in credentials and "=" in credentials:  # that @ may be in the middle of a query's secret
        return f"{scheme}..."
    return scheme + _SECRETS.sub("", place)


@contextmanager
def naming(source: Source) -> Iterator[None]:
    """Put the source's name on errors from stages that see only its frames."""
    try:
        yield
    except (NoFaceError, InputError) as error:
        prefix = f"{describe(source)}: "
        raise type(error)(prefix + str(error).removeprefix(prefix)) from None
