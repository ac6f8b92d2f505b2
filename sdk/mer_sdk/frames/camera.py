"""Frames from a local camera, timed as they arrive."""

import itertools
import time
from collections.abc import Generator

import cv2

from mer_sdk.errors import SourceError
from mer_sdk.frames.frame import Frame


def read_camera(index: int) -> Generator[Frame, None, None]:
    capture = cv2.VideoCapture(index)
    try:
        if not capture.isOpened():
            raise SourceError(f"camera {index}: cannot be opened")
        for count in itertools.count():
            delivered, image = capture.read()
            now = time.perf_counter()
            if not delivered:
                raise SourceError(f"camera {index}: stopped after {count} frames")
            if count == 0:
                start = now
            yield Frame.of(count, now - start, image)
    finally:
        capture.release()
