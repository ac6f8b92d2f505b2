"""Every error the SDK raises on purpose. Each message is one line that names the cause."""

import re
from collections.abc import Iterator
from contextlib import contextmanager


class MerError(Exception):
    """The base of the family: catch this to catch them all."""


class InputError(MerError, ValueError):
    """An array, a time or a setting that the caller passed cannot be used."""


class SourceError(MerError):
    """A file, folder, camera or stream cannot be read."""


class PartialReadError(SourceError):
    """Part of a source was damaged or missing. Raised after the rest has been delivered."""


class NoFaceError(MerError):
    """There is no face to classify."""


class BundleError(MerError):
    """A model bundle is missing, damaged or of a format this release does not know."""


class SetupError(MerError):
    """This machine lacks something that was asked for, such as a device or a detector file."""


@contextmanager
def needing(extra: str) -> Iterator[None]:
    """Turn a missing import inside the block into the command that installs it."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = str(error.name).partition(".")[0]
        raise SetupError(
            f"{package} is not installed: in mer-sdk's folder, run pip install '.[{extra}]'"
        ) from error


@contextmanager
def needing_opencv() -> Iterator[None]:
    """Explain a failure to load OpenCV's usual wheel, which wants a desktop's libraries."""
    try:
        yield
    except ImportError as error:
        if not (missing := re.search(r"lib(GL|glib|gthread|xcb|X11)\S*\.so[.\d]*", str(error))):
            raise
        raise SetupError(
            f"OpenCV needs {missing[0]}: run apt-get install libgl1 libglib2.0-0, or, with no "
            "window, pip uninstall -y opencv-python && pip install opencv-python-headless"
        ) from error
