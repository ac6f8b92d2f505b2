"""Still pictures, and the one conversion from a caller's array to grey."""

import re
from pathlib import Path

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.errors import InputError, SourceError

IMAGE_SUFFIXES = frozenset(
    {".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"}
)
MAX_SIDE = 8192
_TO_GREY = {3: cv2.COLOR_BGR2GRAY, 4: cv2.COLOR_BGRA2GRAY}


def to_grey(image: Image) -> Image:
    """A grey, BGR or BGRA uint8 array as grey. A grey one is not copied."""
    if not isinstance(image, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, got {type(image).__name__}")
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.dtype != np.uint8 or image.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise InputError(
            f"a frame must be uint8 grey, BGR or BGRA; got {image.dtype} of shape {image.shape}"
        )
    height, width = image.shape[:2]
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"a frame's sides must be 1 to {MAX_SIDE} pixels; got {width} x {height}")
    if channels == 1:
        return image.reshape(height, width)
    return cv2.cvtColor(image, _TO_GREY[channels])


def read_image(path: Path, *, colour: bool = False) -> Image:
    """A picture as uint8 grey or BGR, turned upright by its EXIF tag."""
    try:
        data = np.fromfile(path, np.uint8)
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from error
    mode = cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE
    if not data.size or (image := cv2.imdecode(data, mode)) is None:
        raise SourceError(f"{path}: not a readable picture")
    return image


def list_images(folder: Path) -> list[Path]:
    """A folder's pictures in natural order (img2 before img10), without hidden files."""
    try:
        paths = [
            path
            for path in folder.iterdir()
            if path.suffix.lower() in IMAGE_SUFFIXES and not path.name.startswith(".")
        ]
    except OSError as error:
        raise SourceError(f"{folder}: {error.strerror}") from error
    if not paths:
        raise SourceError(f"{folder}: the folder holds no pictures")
    return sorted(paths, key=_natural_order)


def _natural_order(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", path.name.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
