"""Every error the SDK raises on purpose. Each message is one line that names the cause."""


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
