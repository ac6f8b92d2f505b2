"""Landmarks from FAN (Bulat and Tzimiropoulos, ICCV 2017), by the face-alignment library."""

import threading

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from mer_sdk.arrays import Image, Points
from mer_sdk.errors import SetupError, needing
from mer_sdk.faces.geometry import Pose, Window
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.yunet import Detection, Detector

# The library rounds to whole pixels, so it is shown each face large, and upright.
_PORTRAIT = Window(size=384, span=4.8, top=-2.3)
_CORNERS = _PORTRAIT.to_face.inverse()(np.array([-1.05 - 1j, 1.05 + 1.7j]))
_BOX = _CORNERS.view(float)  # left, top, right, bottom: brows to chin, as FAN's own detector has it
# Of the 68 points: the outline of each eye, the tip of the nose, and the corners of the mouth.
_PARTS = (slice(36, 42), slice(42, 48), slice(30, 31), slice(48, 49), slice(54, 55))


class Fan:
    """Places the landmarks of the faces that another detector finds and scores.

    Tracking reads a covered face from the dips in YuNet's score, which FAN has nothing like.
    """

    def __init__(self, finder: Detector, threads: int = 1) -> None:
        with needing("fan"):
            from face_alignment import FaceAlignment, LandmarksType

        self.name = f"FAN, on the faces of {finder.name}"
        self._finder, self._threads = finder, threads
        self._lock = threading.Lock()
        self._openmp = ThreadpoolController().select(user_api="openmp")
        try:
            # "folder" is the one detector of the library's that loads no weights. It is not asked.
            self._network = FaceAlignment(
                LandmarksType.TWO_D,
                device="cpu",
                flip_input=False,
                face_detector="folder",
                compile=False,
            )
        except Exception as error:  # urllib's, or any of torch's about a damaged file
            raise SetupError(
                f"cannot fetch or load FAN's weights ({type(error).__name__}); face-alignment "
                "keeps them in $TORCH_HOME/hub/checkpoints, by default under ~/.cache/torch"
            ) from error

    def detect(self, grey: Image) -> list[Detection]:
        return [
            Detection(found.score, self._landmarks(grey, Pose.of_landmarks(found.landmarks)))
            for found in self._finder.detect(grey)
        ]

    def _landmarks(self, grey: Image, pose: Pose) -> Points:
        portrait = Patch.cut(grey, pose, radius=_PORTRAIT.span / 2).render(_PORTRAIT)
        with self._lock, self._openmp.limit(limits=self._threads):
            (found,) = self._network.get_landmarks_from_image(
                cv2.cvtColor(portrait, cv2.COLOR_GRAY2RGB), detected_faces=[_BOX]
            )
        points = (pose @ _PORTRAIT.to_face)(found[:, 0] + 1j * found[:, 1].astype(float))
        return np.array([points[part].mean() for part in _PARTS])
