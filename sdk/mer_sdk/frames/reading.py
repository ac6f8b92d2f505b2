"""The reader for each kind of source."""

import os
from collections.abc import Generator
from pathlib import Path

from mer_sdk.frames.device import read_device
from mer_sdk.frames.folder import read_folder, read_photo
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.images import IMAGE_SUFFIXES
from mer_sdk.frames.naming import Source, is_device, is_url


def read_frames(
    source: Source, fps: float | None = None, threads: int = 1
) -> Generator[Frame, None, None]:
    """A source's frames, lazily. `fps` is for those with no rate of their own, as a frame folder.

    Raises:
        SourceError: The source cannot be read.
        PartialReadError: Some of it could not; raised after the last readable frame.
    """
    if isinstance(source, int) or is_device(source):
        return read_device(source)
    if not is_url(source):
        if os.path.isdir(source):  # noqa: PTH112 (Path("") would be a folder)
            return read_folder(Path(source), fps)
        if Path(source).suffix.lower() in IMAGE_SUFFIXES:
            return read_photo(Path(source))
    # Late, so that PyAV loads after OpenCV: the other order hangs cv2.imshow.
    from mer_sdk.frames.video import read_video

    return read_video(source, fps, threads)
