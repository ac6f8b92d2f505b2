"""A live view of a camera and what is found in it."""

from __future__ import annotations

import math
import os
import subprocess
import sys
import time

import cv2

from mer_sdk.frames import Camera, Frame
from mer_sdk.outputs.overlay import Overlay
from mer_sdk.types import Update

_TITLE = "mer camera"
_MAX_SIDE = 960
_REST_S = 0.02  # between drawings, in which a fast camera's frames are only analysed
_QUIT_KEYS = (ord("q"), 27)


def status_line(camera: Camera, device: str) -> str:
    delay_ms = 1000 * camera.delay_s
    return f"{camera.fps:.0f} fps | delay {delay_ms:.0f} ms | {camera.dropped} dropped | {device}"


class Window:
    """Q, Escape or closing it stops the camera. Use it from the main thread.

    Attributes:
        is_open: False if it was not wanted, or there is no display. It then does nothing.
    """

    def __init__(self, camera: Camera, device: str, *, wanted: bool = True) -> None:
        self._camera, self._device = camera, device
        self._overlay = Overlay(_MAX_SIDE)
        self._drawn = self._liveliest = -math.inf
        self.is_open = wanted and _can_open()
        if self.is_open:
            cv2.namedWindow(_TITLE, cv2.WINDOW_AUTOSIZE | cv2.WINDOW_GUI_NORMAL)
            self._liveliest = _signs_of_life()

    def show(self, frame: Frame, update: Update) -> None:
        if not self.is_open:
            return
        self._overlay.add(frame, update)
        if time.perf_counter() - self._drawn >= _REST_S:
            cv2.imshow(_TITLE, self._overlay.draw(frame, status_line(self._camera, self._device)))
            self.poll()
            self._drawn = time.perf_counter()

    def poll(self) -> None:
        """Let the window answer its user."""
        if self.is_open and (cv2.waitKey(1) in _QUIT_KEYS or self._was_closed()):
            self._camera.stop()
            self.close()

    def close(self) -> None:
        if self.is_open and not self._was_closed():
            cv2.destroyWindow(_TITLE)
        self.is_open = False

    def __enter__(self) -> Window:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _was_closed(self) -> bool:
        now = _signs_of_life()
        self._liveliest = max(self._liveliest, now)
        return now < self._liveliest


def _can_open() -> bool:
    """Another process tries first, because a failure aborts the one that it happens in."""
    if sys.platform == "linux" and not {"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys():
        return False
    trial = [sys.executable, "-c", "import cv2; cv2.namedWindow('mer')"]
    return subprocess.run(trial, capture_output=True, check=False).returncode == 0


def _signs_of_life() -> float:
    """Each of OpenCV's toolkits reports just one of these truly, and lowers it on closing."""
    try:
        signs = (cv2.WND_PROP_VISIBLE, cv2.WND_PROP_AUTOSIZE)
        return sum(cv2.getWindowProperty(_TITLE, sign) for sign in signs)
    except cv2.error:  # Qt's answer once its last window has gone
        return -math.inf
