"""Features on disk, a file for each sample, so that a stopped extraction loses none of them."""

import hashlib
import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.files import staged


def default_cache() -> Path:
    home = os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache"
    return Path(home) / "mer-sdk" / "features"


class FeatureCache:
    def __init__(self, folder: Path | None = None) -> None:
        self._folder = folder or default_cache()
        self._release = version("mer-sdk")

    def get(self, files: Iterable[Path], settings: object, make: Callable[[], Floats]) -> Floats:
        """What `make` gave for these files and settings; it is called if either has changed."""
        stamps = [(file.resolve(), (s := file.stat()).st_size, s.st_mtime_ns) for file in files]
        key = hashlib.sha256(repr((self._release, settings, stamps)).encode()).hexdigest()
        entry = self._folder / f"{key[:32]}.npy"
        with suppress(FileNotFoundError, ValueError, EOFError):  # a damaged one is made again
            return np.load(entry, allow_pickle=False)
        features = make()
        with staged(entry) as path:
            np.save(path, features)
        return features
