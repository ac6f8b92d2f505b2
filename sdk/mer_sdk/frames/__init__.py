"""Timed frames from video files, frame folders, cameras and network streams."""

import os
from collections.abc import Generator
from pathlib import Path

from mer_sdk.frames.camera import read_camera
from mer_sdk.frames.folder import read_folder
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.naming import Source, describe, is_url

__all__ = ["Frame", "Source", "describe", "read_frames"]


def read_frames(
    source: Source, fps: float | None = None, threads: int = 1
) -> Generator[Frame, None, None]:
    """A source's frames, lazily. `fps` is the rate of a frame folder; other sources have their own.

    Raises:
        SourceError: The source cannot be read.
        PartialReadError: Some of it could not; raised after the last readable frame.
    """
    if isinstance(source, int):
        return read_camera(source)
    if not is_url(source) and os.path.isdir(source):  # noqa: PTH112 (Path("") would be a folder)
        return read_folder(Path(source), fps)
    # Late, so that PyAV loads after OpenCV: the other order hangs cv2.imshow.
    from mer_sdk.frames.video import read_video

    return read_video(source, threads)
