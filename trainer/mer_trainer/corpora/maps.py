"""Motion maps that are stored ready made."""

from pathlib import Path

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_sdk.frames.images import IMAGE_SUFFIXES, read_image
from mer_trainer.corpora.table import Sample

_SIDES = (28, 56, 112, 224)


class MapReader:
    """Reads a row of an .npy stack, or a picture whose red, green and blue are u, v and strain."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._open: tuple[Path, Floats] | None = None

    def read(self, sample: Sample) -> Floats | None:
        """The sample's 3 x H x W map, or None if the sample is a clip."""
        path = self._folder / sample.file
        if path.suffix.lower() in IMAGE_SUFFIXES:
            return read_image(path, colour=True).transpose(2, 0, 1)[::-1]
        if sample.row is None:
            return None
        if self._open is None or self._open[0] != path:
            self._open = path, _load_stack(path)
        if sample.row >= len(stack := self._open[1]):
            raise InputError(f"{path} has no row {sample.row}")
        if not np.isfinite(stack[sample.row]).all():
            raise InputError(f"{path}: row {sample.row} holds NaN or infinity")
        return stack[sample.row]


def _load_stack(path: Path) -> Floats:
    try:
        maps = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable .npy file") from error
    if maps.shape[1:] not in [(3, side, side) for side in _SIDES]:
        raise InputError(f"{path}: expected N x 3 maps with a side in {_SIDES}, got {maps.shape}")
    return maps
