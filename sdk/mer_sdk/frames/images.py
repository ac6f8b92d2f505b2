"""Still pictures, and the conversions from a caller's array."""

import io
import math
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

# By the number of channels, and whether red comes first.
_TO_GREY = {
    (3, False): cv2.COLOR_BGR2GRAY,
    (3, True): cv2.COLOR_RGB2GRAY,
    (4, False): cv2.COLOR_BGRA2GRAY,
    (4, True): cv2.COLOR_RGBA2GRAY,
}
_TO_BGR = {
    (1, False): cv2.COLOR_GRAY2BGR,
    (1, True): cv2.COLOR_GRAY2BGR,
    (3, True): cv2.COLOR_RGB2BGR,
    (4, False): cv2.COLOR_BGRA2BGR,
    (4, True): cv2.COLOR_RGBA2BGR,
}


def to_grey(image: Image, *, rgb: bool = False) -> Image:
    """A uint8 grey, BGR or BGRA array (or RGB, RGBA) as grey. A grey one is not copied."""
    if (channels := _channels(image)) == 1:
        return image.reshape(image.shape[:2])
    return cv2.cvtColor(image, _TO_GREY[channels, rgb])


def to_bgr(image: Image, *, rgb: bool = False) -> Image:
    """The same kinds of array as BGR. A BGR one is not copied."""
    conversion = _TO_BGR.get((_channels(image), rgb))
    return image if conversion is None else cv2.cvtColor(image, conversion)


def _channels(image: Image) -> int:
    if not isinstance(image, np.ndarray):
        raise InputError(f"a frame must be a NumPy array, got {type(image).__name__}")
    if image.dtype != np.uint8:
        # Whether white is 1, 255, 1023 or 65535 is not to be guessed from one picture.
        raise InputError(
            f"a frame must be uint8, got {image.dtype}: "
            "convert it with cv2.convertScaleAbs(frame, alpha=255 / white)"
        )
    channels = image.shape[2] if image.ndim == 3 else 1
    if image.ndim not in (2, 3) or channels not in (1, 3, 4):
        raise InputError(f"a frame must be H x W grey, BGR or BGRA; got the shape {image.shape}")
    height, width = image.shape[:2]
    if not (0 < height <= MAX_SIDE and 0 < width <= MAX_SIDE):
        raise InputError(f"a frame's sides must be 1 to {MAX_SIDE} pixels; got {width} x {height}")
    return channels


def read_image(path: Path, *, colour: bool = False) -> Image:
    """A picture as uint8 grey or BGR, turned upright by its EXIF tag."""
    import imagesize  # late, as it is slow to load and videos do not need it

    try:
        data = path.read_bytes()
    except OSError as error:
        raise SourceError(f"{path}: {error.strerror}") from error
    # By its header first: a small file can unpack to gigabytes.
    require_size(str(path), *imagesize.get(io.BytesIO(data)))
    mode = cv2.IMREAD_ANYDEPTH | (cv2.IMREAD_COLOR if colour else cv2.IMREAD_GRAYSCALE)
    try:
        image = cv2.imdecode(np.frombuffer(data, np.uint8), mode)
    except cv2.error:  # an empty file, or a header that promises more than memory could hold
        image = None
    if image is None:
        raise SourceError(f"{path}: not a readable picture")
    require_size(str(path), *image.shape[1::-1])
    if image.dtype == np.uint8:
        return image
    # Fast cameras put 10 or 12 bits in a 16-bit file, and do not say which.
    white = 2.0 ** math.ceil(math.log2(max(float(image.max()), 1)))
    return cv2.convertScaleAbs(image, alpha=255 / white)


def require_size(name: str, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise SourceError(f"{name}: {width} x {height} is over the limit of {MAX_SIDE} a side")


def is_picture(name: str) -> bool:
    """Going by the name alone. Hidden files are other programs' litter."""
    return Path(name).suffix.lower() in IMAGE_SUFFIXES and not name.startswith(".")


def list_images(folder: Path) -> list[Path]:
    """A folder's pictures in natural order (img2 before img10), without hidden files."""
    try:
        paths = [path for path in folder.iterdir() if is_picture(path.name)]
    except OSError as error:
        raise SourceError(f"{folder}: {error.strerror}") from error
    if not paths:
        raise SourceError(f"{folder}: the folder holds no pictures")
    return sorted(paths, key=lambda path: natural_order(path.name))


def natural_order(name: str) -> list[str | int]:
    parts = re.split(r"(\d+)", name.lower())
    return [int(part) if place % 2 else part for place, part in enumerate(parts)]
