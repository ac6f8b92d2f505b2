"""Every error the SDK raises on purpose. Each message is one line that names the cause."""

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
        raise SetupError(
            f"{error.name} is not installed: in mer-sdk's folder, run pip install '.[{extra}]'"
        ) from error
