"""Motion maps that are stored ready made."""

from collections import defaultdict
from functools import lru_cache
from pathlib import Path

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_sdk.files import staged
from mer_sdk.frames.images import IMAGE_SUFFIXES, read_image
from mer_trainer.corpora.table import Sample, write_table

SIDES = (28, 56, 112, 224)
_LARGEST = 65504  # that float16 holds
_SAME_EDGES = 0.7  # a correlation; real maps stay below 0.4, and portraits above 0.78


class MapReader:
    """Reads a row of an .npy stack, or a picture whose red, green and blue are u, v and strain."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._stack = lru_cache(maxsize=4)(_load_stack)

    def read(self, sample: Sample) -> Floats | None:
        """The sample's 3 x H x W map, or None if the sample is a clip."""
        path = self._folder / sample.file
        if path.suffix.lower() in IMAGE_SUFFIXES:
            planes = read_image(path, colour=True).transpose(2, 0, 1)[::-1]
            if _is_photograph(planes):
                raise InputError(f"{path}: a photograph is no motion map, and shows no movement")
            return planes
        if sample.row is None:
            if path.suffix.lower() == ".npy":
                raise InputError(f"{path}: say which map of this stack is meant, as a row from 0")
            return None
        if sample.row >= len(stack := self._stack(path)):
            raise InputError(f"{path}: it has no row {sample.row}")
        if not (np.abs(stack[sample.row]) <= _LARGEST).all():
            raise InputError(f"{path}: row {sample.row} holds NaN, or a number over {_LARGEST}")
        return stack[sample.row]


def write_maps(samples: list[Sample], maps: Floats, out: Path) -> None:
    """A new data folder, with a stack for each file that the samples came from."""
    members = defaultdict(list)
    for index, sample in enumerate(samples):
        members[sample.file].append(index)
    listed = {}
    with staged(out) as folder:
        folder.mkdir()
        for number, (source, indices) in enumerate(members.items()):
            name = f"{number:05}-{Path(source).name}.npy"
            np.save(folder / name, maps[indices])
            for row, index in enumerate(indices):
                listed[index] = samples[index].model_copy(update={"file": name, "row": row})
        write_table(folder, [listed[index] for index in range(len(samples))])


def _is_photograph(planes: Floats) -> bool:
    """Its three colours have the same edges, which u, v and strain do not."""
    edges = np.diff(planes.astype(np.float32)).reshape(3, -1)
    return bool(edges.any(axis=1).all() and np.corrcoef(edges).min() > _SAME_EDGES)


def _load_stack(path: Path) -> Floats:
    try:
        maps = np.lib.format.open_memmap(path, "r")
    except (OSError, ValueError) as error:
        raise InputError(f"{path}: not a readable .npy file") from error
    if maps.shape[1:] not in [(3, side, side) for side in SIDES]:
        raise InputError(f"{path}: expected N x 3 maps with a side in {SIDES}, got {maps.shape}")
    if maps.dtype.kind not in "fiu":
        raise InputError(f"{path}: expected numbers, got {maps.dtype}")
    return maps
