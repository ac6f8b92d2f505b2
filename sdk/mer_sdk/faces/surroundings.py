"""The part of a picture that is no known face, where a new one would have to appear."""

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Pose

_STRIDE = 8
_LEAST_FACE = (9, 11)  # in strides, for 40 pixels between the pupils
_LEAST_CHANGE = 6  # grey levels, as a mean over such a face
_HEAD_RADIUS = 1.7


class Surroundings:
    def __init__(self) -> None:
        self._before = np.empty((0, 0), np.uint8)

    def have_changed(self, grey: Image, faces: list[Pose]) -> bool:
        """Since the last call, anywhere as much as a face's arrival would change them."""
        before, self._before = self._before, grey[::_STRIDE, ::_STRIDE].copy()
        if before.shape != self._before.shape:
            return True
        change = cv2.absdiff(before, self._before)
        for face in faces:
            centre, radius = face(0.3j) / _STRIDE, _HEAD_RADIUS * abs(face.scale) / _STRIDE
            cv2.circle(change, (round(centre.real), round(centre.imag)), round(radius), 0, -1)
        return bool(cv2.blur(change, _LEAST_FACE).max() >= _LEAST_CHANGE)
