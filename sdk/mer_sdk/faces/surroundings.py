"""The part of a picture that is no known face, where a new one would have to appear."""

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Pose

Region = tuple[slice, slice]
"""Rows and columns of a frame."""

EVERYWHERE: Region = slice(0, None), slice(0, None)

_STRIDE = 8
_LEAST_FACE = (9, 11)  # in strides, for 40 pixels between the pupils
_LEAST_CHANGE = 5  # grey levels, as a mean over such a face
_MARGIN = 6  # in strides: the detector wants to see the whole head
_HEAD_RADIUS = 1.7


class Surroundings:
    def __init__(self) -> None:
        self._before = np.empty((0, 0), np.uint8)

    def changed(self, grey: Image, faces: list[Pose]) -> Region | None:
        """What has changed since the last call as much as a face's arrival would change it."""
        now = cv2.blur(grey[::_STRIDE, ::_STRIDE], (3, 3))  # or grain would count
        before, self._before = self._before, now
        if before.shape != now.shape:
            return EVERYWHERE
        change = cv2.absdiff(before, now)
        for face in faces:
            centre, radius = face(0.3j) / _STRIDE, _HEAD_RADIUS * abs(face.scale) / _STRIDE
            cv2.circle(change, (round(centre.real), round(centre.imag)), round(radius), 0, -1)
        marked = cv2.blur(change, _LEAST_FACE) >= _LEAST_CHANGE
        left, top, width, height = cv2.boundingRect(marked.view(np.uint8))
        return (_with_margin(top, height), _with_margin(left, width)) if width else None


def _with_margin(first: int, count: int) -> slice:
    return slice(max(first - _MARGIN, 0) * _STRIDE, (first + count + _MARGIN) * _STRIDE)
