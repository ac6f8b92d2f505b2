"""Decoded pictures as a player would show them: upright, and with square pixels."""

from __future__ import annotations

from dataclasses import dataclass

import av
import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.frames.images import require_size

# Formats whose first plane is 8-bit luma, which is used where it lies.
_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)
}


@dataclass(frozen=True)
class Display:
    """What a video's first picture says. Later ones of another size are fitted to it."""

    size: tuple[int, int]  # width and height, before any turn
    mirrored: bool

    @classmethod
    def of(cls, picture: av.VideoFrame, stream: av.VideoStream, name: str) -> Display:
        width = round(picture.width * (stream.sample_aspect_ratio or 1))
        require_size(name, width, picture.height)
        tag = picture.side_data.get("DISPLAYMATRIX")
        matrix = np.eye(3) if tag is None else np.frombuffer(bytes(tag), np.int32).reshape(3, 3)
        return cls((width, picture.height), mirrored=np.linalg.det(matrix[:2, :2]) < 0)

    def grey(self, picture: av.VideoFrame) -> Image:
        if picture.format.name not in _LUMA_FIRST:
            return self._upright(picture.to_ndarray(format="gray"), picture)
        plane = picture.planes[0]
        rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
        return self._upright(rows[: picture.height, : picture.width], picture)

    def colour(self, picture: av.VideoFrame) -> Image:
        return self._upright(picture.to_ndarray(format="bgr24"), picture)

    def _upright(self, pixels: Image, picture: av.VideoFrame) -> Image:
        if pixels.shape[1::-1] != self.size:
            pixels = cv2.resize(pixels, self.size)
        if self.mirrored:  # FFmpeg gives any mirror as a flip from top to bottom, and then a turn
            pixels = cv2.flip(pixels, 0)
        if quarter_turns := round(picture.rotation / 90) % 4:
            pixels = cv2.rotate(pixels, 3 - quarter_turns)  # OpenCV counts clockwise from 0
        return pixels
