"""The YuNet face detector, from its authors' wheel or from its ONNX file."""

import ctypes
import os
import threading
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Protocol

import cv2
import numpy as np
from threadpoolctl import ThreadpoolController

from mer_sdk.arrays import Floats, Image, Points
from mer_sdk.errors import SetupError

HUB_REPOSITORY = "opencv/face_detection_yunet"
HUB_FILE = "face_detection_yunet_2023mar.onnx"
FILE_VARIABLE = "MER_FACE_MODEL"
_MIN_SCORE = 0.5
_RESULT_BYTES = 0x9000


@dataclass(frozen=True, slots=True)
class Detection:
    """A face's score from 0 to 1, and its eyes, nose and mouth corners, image-left first."""

    score: float
    landmarks: Points


class Detector(Protocol):
    """A source of five-point landmarks. Safe to call from several threads."""

    name: str

    def detect(self, grey: Image) -> list[Detection]: ...


def load_detector(file: str | os.PathLike[str] | None = None) -> Detector:
    """YuNet from `file`, else from $MER_FACE_MODEL, else from yuface, else from huggingface.co."""
    if file := file or os.environ.get(FILE_VARIABLE):
        return OnnxYuNet(Path(file))
    return WheelYuNet() if find_spec("yuface") else OnnxYuNet(_download())


class WheelYuNet:
    """YuNet compiled into the yuface wheel, weights included."""

    name = "YuNet (yuface)"

    def __init__(self) -> None:
        from yuface import yuface

        # The wheel's Python function leaks its result buffer, 780 MB in an hour of video. So
        # this calls the library behind it: facedetect_cnn(results, bgr, width, height, stride).
        self._detect = ctypes.PyDLL(yuface.__file__)["_Z14facedetect_cnnPhS_iii"]
        self._detect.argtypes = [ctypes.c_void_p] * 2 + [ctypes.c_int] * 3
        self._openmp = ThreadpoolController().select(user_api="openmp")

    def detect(self, grey: Image) -> list[Detection]:
        bgr, results = _as_input(grey), np.zeros(_RESULT_BYTES // 2, np.int16)
        height, width = grey.shape
        # OpenMP's threads spin, which makes a call 30 times slower when the cores are busy.
        with self._openmp.limit(limits=1):
            self._detect(results.ctypes.data, bgr.ctypes.data, width, height, bgr.strides[0])
        # A 32-bit count; then for each face its score in percent, box, landmarks and a spare.
        rows = results[2 : 2 + 16 * int(results[0])].reshape(-1, 16)
        rows = rows[rows[:, 0] > 100 * _MIN_SCORE]
        # It truncates coordinates to whole pixels; half a pixel removes the bias.
        return _detections(rows[:, 0] / 100, rows[:, 5:15] + 0.5)


class OnnxYuNet:
    """YuNet's ONNX file, run by OpenCV."""

    def __init__(self, file: Path) -> None:
        self.name = f"YuNet ({file})"
        self._lock = threading.Lock()  # the input size is state of the network
        try:
            file.open("rb").close()  # OpenCV would not say why it cannot
            self._network = cv2.FaceDetectorYN.create(str(file), "", (32, 32), _MIN_SCORE)
            self.detect(np.zeros((32, 32), np.uint8))
        except OSError as error:
            raise SetupError(f"face detector {file}: {error.strerror}") from error
        except cv2.error as error:
            raise SetupError(f"face detector {file} is not {HUB_FILE}") from error

    def detect(self, grey: Image) -> list[Detection]:
        with self._lock:
            self._network.setInputSize(grey.shape[::-1])
            _, rows = self._network.detect(_as_input(grey))
        return [] if rows is None else _detections(rows[:, 14], rows[:, 4:14])


def _as_input(grey: Image) -> Image:
    return cv2.cvtColor(grey, cv2.COLOR_GRAY2BGR)


def _detections(scores: Floats, landmarks: Floats) -> list[Detection]:
    points = (landmarks[:, 0::2] + 1j * landmarks[:, 1::2]).astype(complex)
    return [
        Detection(float(score), face)
        for score, face in zip(scores, points, strict=True)
        if face[0] != face[1]
    ]


def _download() -> Path:
    """The hub's copy. Once cached it is used without touching the network."""
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(cached := try_to_load_from_cache(HUB_REPOSITORY, HUB_FILE), str):
        return Path(cached)
    try:
        return Path(hf_hub_download(HUB_REPOSITORY, HUB_FILE))
    except Exception as error:  # the client's errors change with its HTTP library
        raise SetupError(
            f"cannot download the face detector ({type(error).__name__}): copy {HUB_FILE} from "
            f"huggingface.co/{HUB_REPOSITORY} and set {FILE_VARIABLE} to its path"
        ) from error
