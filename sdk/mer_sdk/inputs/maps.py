"""Motion maps that someone else has made."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_sdk.inputs.motion import MotionSpec


def is_coherent(motion: Floats) -> bool:
    """Whether neighbouring parts of a map move together, as skin does and noise does not."""
    for plane in motion[:2]:
        cells = cv2.resize(plane, (28, 28), interpolation=cv2.INTER_AREA)
        # Two cells apart, as resizing makes adjacent ones alike. Noise gives twice its variance.
        unlike = (np.var(cells[2:] - cells[:-2]) + np.var(cells[:, 2:] - cells[:, :-2])) / 2
        if unlike < 1.6 * cells.var():
            return True
    return False


def adopt_motion_map(uvs: Floats, spec: MotionSpec) -> Floats:
    """Someone else's H x W x 3 map, of any size, scale and zero point, as the network's input."""
    uvs = np.asarray(uvs)
    if uvs.ndim != 3 or uvs.shape[2] != 3 or min(uvs.shape[:2]) < 4 or uvs.dtype.kind not in "fiu":
        raise InputError(
            f"a motion map is H x W x 3 numbers (u, v, strain), at least 4 x 4; "
            f"got {uvs.dtype} of shape {uvs.shape}"
        )
    if not np.isfinite(uvs).all():
        raise InputError("the motion map holds NaN or infinity")
    channels = np.moveaxis(uvs, 2, 0).astype(np.float64, order="C")
    spread = np.ptp(channels, axis=(1, 2), keepdims=True)
    unit = (channels - channels.min(axis=(1, 2), keepdims=True)) / np.where(spread > 0, spread, 1)
    size = (spec.size, spec.size)
    return np.stack(
        [cv2.resize(plane, size, interpolation=cv2.INTER_AREA) for plane in unit.astype(np.float32)]
    )
