"""Frames from a local camera or a GStreamer pipeline, by OpenCV, timed as they arrive."""

import itertools
import os
import time
from collections.abc import Generator
from dataclasses import replace

import cv2

from mer_sdk.errors import SetupError, SourceError
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.naming import Source, describe, is_pipeline

_ANY_SPEED = 1000  # frames a second; a driver answers with the nearest rate that it has


def read_device(source: Source) -> Generator[Frame, None, None]:
    name = describe(source)
    capture = _open_pipeline(str(source), name) if is_pipeline(source) else _open_camera(source)
    try:
        if not capture.isOpened():
            raise SourceError(f"{name}: cannot be opened; is it plugged in, and free?")
        for count in itertools.count():
            delivered, image = capture.read()
            now = time.perf_counter()
            if not delivered:
                raise SourceError(f"{name}: stopped after {count} frames; was it unplugged?")
            if count == 0:
                start = now
            yield replace(Frame.of(count, now - start, image), live=True)
    finally:
        capture.release()


def _open_camera(source: Source) -> cv2.VideoCapture:
    capture = cv2.VideoCapture(source if isinstance(source, int) else os.fspath(source))
    # USB has room for the higher rates only when frames are compressed. Either may be declined.
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*"MJPG"))
    capture.set(cv2.CAP_PROP_FPS, _ANY_SPEED)
    return capture


def _open_pipeline(pipeline: str, name: str) -> cv2.VideoCapture:
    if "appsink" not in pipeline:
        raise SourceError(f"{name}: it must end in ! video/x-raw,format=BGR ! appsink")
    if not cv2.videoio_registry.hasBackend(cv2.CAP_GSTREAMER):
        raise SetupError(f"{name}: this OpenCV has no GStreamer; JetPack's and Debian's builds do")
    return cv2.VideoCapture(pipeline, cv2.CAP_GSTREAMER)
