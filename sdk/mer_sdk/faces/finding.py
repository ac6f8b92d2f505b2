"""Where the faces are: a coarse scan of the frame, then a close look at each."""

import math

import cv2
import numpy as np

from mer_sdk.arrays import Image, Points
from mer_sdk.errors import NoFaceError
from mer_sdk.faces.geometry import Pose, Window, enlargement
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.yunet import Detection, Detector

MIN_EYE_PIXELS = 14
"""Below this distance between the pupils a face is ignored."""

_SCAN_AREA = 160 * 160
_SCAN_MIN_SCALE = 0.2  # leaves 8 pixels between pupils that were 40 apart, which YuNet still finds
_SCAN_MAX_SIDE = 928
_CLOSE_UP = Window(size=96, span=4.0, top=-1.6)
_CONFIRMED_SCORE = 0.8


def scan(detector: Detector, grey: Image) -> list[Pose]:
    """Rough poses of what may be faces, largest first."""
    scale = max(math.sqrt(_SCAN_AREA / grey.size), _SCAN_MIN_SCALE)
    scale = min(scale, _SCAN_MAX_SIDE / max(grey.shape), 1)
    if min(grey.shape) * scale < MIN_EYE_PIXELS:
        return []
    to_frame = enlargement(1 / scale)
    poses = [
        to_frame @ Pose.of_landmarks(found.landmarks)
        for found in detector.detect(_shrink(grey, scale))
    ]
    return sorted(poses, key=lambda pose: -abs(pose.scale))


def close_look(detector: Detector, grey: Image, pose: Pose) -> Detection | None:
    """The face near `pose`, in frame pixels, or None if there is no clear face."""
    patch = Patch.cut(grey, pose, radius=_CLOSE_UP.span / 2)
    to_face = _CLOSE_UP.to_face
    for found in detector.detect(patch.render_smooth(_CLOSE_UP)):
        landmarks = pose(to_face(found.landmarks))
        seen = Pose.of_landmarks(landmarks)
        clear = found.score >= _CONFIRMED_SCORE and abs(seen.scale) >= MIN_EYE_PIXELS
        if clear and pose.distance(seen) < 0.6:
            return Detection(found.score, landmarks)
    return None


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
