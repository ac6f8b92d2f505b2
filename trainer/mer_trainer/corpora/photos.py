"""Still pictures, cropped when they are needed: AffectNet's crops would take 56 GB."""

import csv
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.clips import photo_clip
from mer_sdk.errors import InputError, NoFaceError
from mer_sdk.faces.finding import largest_face
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.yunet import Detector
from mer_sdk.features import Clip, InputSpec, Needs
from mer_sdk.frames import Frame
from mer_sdk.frames.images import IMAGE_SUFFIXES, read_image
from mer_sdk.frames.naming import naming
from mer_trainer.corpora.table import Sample

_FER_SIDE = 48
_LARGEST_CUT_OUT = 256
_CUT_OUT_POSE = Pose(0.4, 0.5 + 0.38j)  # in sides


def is_photo(sample: Sample) -> bool:
    return Path(sample.file).suffix.lower() in {*IMAGE_SUFFIXES, ".csv"}


@dataclass(frozen=True)
class Photo:
    """A picture's file, or a row of FER2013's table, and where its face is."""

    path: Path
    row: int | None
    pose: Pose

    @classmethod
    def find(cls, path: Path, detector: Detector, row: int | None = None) -> "Photo":
        """A small square picture is taken to be cut out around a face, even if none is found."""
        grey = _read(path, row).grey
        with naming(path):
            try:
                pose = Pose.of_landmarks(largest_face(detector, grey))
            except NoFaceError:
                height, width = grey.shape
                if not height == width <= _LARGEST_CUT_OUT or grey.min() == grey.max():
                    raise
                pose = Pose(width, 0) @ _CUT_OUT_POSE
        return cls(path, row, pose)

    def clip(self, needs: Needs) -> Clip:
        return photo_clip(_read(self.path, self.row), self.pose, needs)


@dataclass(frozen=True)
class LazyCrops:
    """Stands in a dataset for what `make` gives."""

    photo: Photo
    spec: InputSpec

    def make(self) -> Image:
        return self.spec.crops(self.photo.clip(Needs.of({"": self.spec})))

    def stamp(self) -> bytes:
        """Stands for the pixels in a hash: another picture has its face elsewhere."""
        return repr((self.photo.path.name, self.photo.row, self.photo.pose)).encode()


def _read(path: Path, row: int | None) -> Frame:
    if path.suffix.lower() != ".csv":
        return Frame.of(0, 0, read_image(path, colour=True))
    if row is None or row >= len(pictures := _fer_pictures(path)):
        raise InputError(f"{path}: it has no row {row}")
    return Frame.of(0, 0, pictures[row])


@lru_cache(maxsize=1)
def _fer_pictures(path: Path) -> Image:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [np.array(row["pixels"].split(), np.uint8) for row in csv.DictReader(file)]
        return np.reshape(rows, (len(rows), _FER_SIDE, _FER_SIDE))
    except (ValueError, KeyError, AttributeError, OverflowError, csv.Error) as error:
        raise InputError(f"{path}: expected a column pixels, of 48 x 48 grey levels") from error
