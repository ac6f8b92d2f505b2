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
_MARGIN = np.ones((13, 13), np.uint8)  # the detector wants to see the whole head
_MAX_SHARE = 0.3  # of the frame; beyond it, one hasty glance at everything is quicker
_HEAD_RADIUS = 1.7


class Surroundings:
    def __init__(self) -> None:
        self._before: Image = np.empty((0, 0), np.uint8)

    def changed(self, grey: Image, faces: list[Pose]) -> list[Region]:
        """What has changed since the last call as much as a face's arrival would change it."""
        now = cv2.blur(grey[::_STRIDE, ::_STRIDE], (3, 3))  # or grain would count
        before, self._before = self._before, now
        if before.shape != now.shape:
            return [EVERYWHERE]
        change = cv2.absdiff(before, now)
        for face in faces:
            centre, radius = face(0.3j) / _STRIDE, _HEAD_RADIUS * abs(face.scale) / _STRIDE
            cv2.circle(change, (round(centre.real), round(centre.imag)), round(radius), 0, -1)
        marked = cv2.blur(change, _LEAST_FACE) >= _LEAST_CHANGE
        _, _, boxes, _ = cv2.connectedComponentsWithStats(
            cv2.dilate(marked.view(np.uint8), _MARGIN)
        )
        if boxes[1:, 2] @ boxes[1:, 3] > _MAX_SHARE * now.size:
            return [EVERYWHERE]
        return [
            (slice(top, top + height), slice(left, left + width))
            for left, top, width, height in (_STRIDE * boxes[1:, :4]).tolist()
        ]
