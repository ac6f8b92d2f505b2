"""Where the faces are: a coarse scan of the frame, then a close look at each."""

import math
from typing import Any

import cv2
import numpy as np

from mer_sdk.arrays import Image, Points
from mer_sdk.errors import NoFaceError
from mer_sdk.faces.geometry import Pose, Window, enlargement
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.surroundings import EVERYWHERE, Region
from mer_sdk.faces.yunet import Detection, Detector

MIN_EYE_PIXELS = 14
"""Below this distance between the pupils a face is ignored."""

_SCAN_AREA = 160 * 160
# Pupils that were 40 pixels apart are left 14, which YuNet finds, or 8, which it often does not.
_SURE_SCALE, _HASTY_SCALE = 0.35, 0.2
_SCAN_MAX_SIDE = 928  # YuNet misses small faces in anything larger
_CLOSE_UP = Window(size=96, span=4.0, top=-1.6)
_CONFIRMED_SCORE, _CONFIRMED_SCORE_CROPPED = 0.8, 0.6
_HEAD_OUTLINE = (-1.2 + 0.3j, 1.2 + 0.3j, -1.1j, 1.8j)


def scan(detector: Detector, grey: Image, *, hasty: bool = False) -> list[Pose]:
    """Rough poses of what may be faces, largest first. Haste may miss small ones in a big frame."""
    scale = max(math.sqrt(_SCAN_AREA / grey.size), _HASTY_SCALE if hasty else _SURE_SCALE)
    return _rough_poses(detector, grey, EVERYWHERE, scale)


def glance(detector: Detector, grey: Image, region: Region) -> list[Pose]:
    """The same in one region, for faces of the size that we ask for. In a big one it is hasty."""
    scale = max(math.sqrt(_SCAN_AREA / grey[region].size), _HASTY_SCALE)
    return _rough_poses(detector, grey, region, min(scale, _SURE_SCALE))


def _rough_poses(detector: Detector, grey: Image, region: Region, scale: float) -> list[Pose]:
    part, (rows, columns) = grey[region], region
    scale = min(scale, _SCAN_MAX_SIDE / max(part.shape), 1)
    if min(part.shape) * scale < MIN_EYE_PIXELS:
        return []
    to_frame = Pose(1, complex(columns.start, rows.start)) @ enlargement(1 / scale)
    poses = [
        to_frame @ Pose.of_landmarks(found.landmarks)
        for found in detector.detect(_shrink(part, scale))
    ]
    return sorted(poses, key=lambda pose: -abs(pose.scale))


def close_look(detector: Detector, grey: Image, pose: Pose) -> Detection | None:
    """The face near `pose`, in frame pixels, or None if there is no clear face."""
    patch = Patch.cut(grey, pose, radius=_CLOSE_UP.span / 2)
    picture, corner, least = patch.render_smooth(_CLOSE_UP), 0j, _CONFIRMED_SCORE
    if is_cropped(pose, grey):
        # YuNet knows a head that its picture cuts off, but not one with an invented surround.
        inside = in_frame(pose(_CLOSE_UP.points()), grey)
        x, y, width, height = cv2.boundingRect(inside.view(np.uint8))
        if not width:
            return None
        picture, corner = picture[y : y + height, x : x + width], complex(x, y)
        least = _CONFIRMED_SCORE_CROPPED
    for found in detector.detect(picture):
        landmarks = pose(_CLOSE_UP.to_face(corner + found.landmarks))
        seen = Pose.of_landmarks(landmarks)
        clear = found.score >= least and abs(seen.scale) >= MIN_EYE_PIXELS
        if clear and pose.distance(seen) < 0.6:
            return Detection(found.score, landmarks)
    return None


def is_cropped(pose: Pose, grey: Image) -> bool:
    """Whether the frame cuts off the head's outline, which makes YuNet less sure and less steady.

    Corpora ship their faces like this. A face that merely nears one edge does not count.
    """
    return sum(not in_frame(pose(point), grey) for point in _HEAD_OUTLINE) >= 2


def in_frame(points: Points | complex, grey: Image) -> Any:
    """A bool for a point, and an array of them for an array."""
    height, width = grey.shape
    return (points.real >= 0) & (points.real < width) & (points.imag >= 0) & (points.imag < height)


def settle(detector: Detector, grey: Image, rough: Pose, looks: int = 2) -> Points | None:
    """Landmarks averaged over several close looks, each starting from the last one's answer."""
    seen: list[Points] = []
    for _ in range(looks):
        if (found := close_look(detector, grey, rough)) is None:
            return None
        seen.append(found.landmarks)
        rough = Pose.of_landmarks(found.landmarks)
    return np.mean(seen, axis=0)


def largest_face(detector: Detector, grey: Image, looks: int = 2) -> Points:
    """The landmarks of the largest clear face in a still picture."""
    return _first_clear(detector, grey, scan(detector, grey), looks)


def nearest_face(detector: Detector, grey: Image, near: Pose) -> Points:
    """The landmarks of the clear face that is nearest to `near`."""
    if (found := close_look(detector, grey, near)) is not None:
        return found.landmarks
    return _first_clear(detector, grey, sorted(scan(detector, grey), key=near.distance), looks=2)


def _first_clear(detector: Detector, grey: Image, candidates: list[Pose], looks: int) -> Points:
    for rough in candidates:
        if (landmarks := settle(detector, grey, rough, looks)) is not None:
            return landmarks
    raise NoFaceError("no face found")


def _shrink(grey: Image, scale: float) -> Image:
    # INTER_AREA is slow at odd ratios. Two cheap steps average enough for a detector.
    if scale < 0.5:
        grey, scale = cv2.resize(grey, None, fx=2 * scale, fy=2 * scale), 0.5
    return cv2.resize(grey, None, fx=scale, fy=scale)
