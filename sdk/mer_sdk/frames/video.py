"""Frames from a video file or network stream, by PyAV, at the container's own timestamps."""

import os
from collections.abc import Generator, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import av
import cv2
import numpy as np
from av.container import InputContainer

from mer_sdk.arrays import Image
from mer_sdk.errors import PartialReadError, SourceError
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.images import MAX_SIDE
from mer_sdk.frames.naming import describe, is_url

# PyAV 19 always accepts metadata that is not UTF-8, and has dropped the option to ask for that.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
_NETWORK_TIMEOUT_S = 10.0
_END_TOLERANCE_S = 0.5
# Formats whose first plane is 8-bit luma, which is used where it lies.
_LUMA_FIRST = {"gray", "nv12", "nv21"} | {
    f"yuv{full}{chroma}p" for full in ("", "j") for chroma in (420, 422, 444)
}


@dataclass
class _Tally:
    damaged: int = 0
    end_s: float = 0  # of the last packet of any stream, on the container's clock


def read_video(source: str | os.PathLike[str], threads: int) -> Generator[Frame, None, None]:
    name = describe(source)
    with _open(source, name) as container:
        stream = _video_stream(container, name)
        stream.codec_context.thread_count = threads
        period_s = 1 / float(stream.guessed_rate or 30)
        tally, count, time_s = _Tally(), 0, -period_s
        for picture in _decode(container, stream, tally):
            stamp_s = picture.time if picture.pts is not None else None
            if count == 0:
                start_s, size = stamp_s or 0, _display_size(picture, stream, name)
            if stamp_s is not None and stamp_s - start_s > time_s:
                time_s = stamp_s - start_s
            else:  # a missing, repeated or backward timestamp
                time_s += period_s
            yield Frame(count, time_s, _grey(picture, size), partial(_colour, picture, size))
            count += 1

        if count == 0:
            raise SourceError(f"{name}: no frame could be decoded")
        read = f"read {count} frames, up to {time_s:.1f} s"
        if (declared_s := _declared_s(container, stream)) > tally.end_s + _END_TOLERANCE_S:
            raise PartialReadError(f"{name}: cut short; {read} of {declared_s:.1f} s")
        if tally.damaged:
            raise PartialReadError(f"{name}: damaged in {tally.damaged} place(s); {read}")


def _open(source: str | os.PathLike[str], name: str) -> InputContainer:
    try:
        if is_url(source):
            return av.open(os.fspath(source), timeout=_NETWORK_TIMEOUT_S, **_LENIENT)
        # Absolute, or FFmpeg would take the "take:" of "take:1.mp4" for a protocol.
        return av.open(str(Path(source).absolute()), **_LENIENT)
    except (av.InvalidDataError, av.EOFError):
        raise SourceError(f"{name}: not a video, or too damaged to open") from None
    except av.FFmpegError as error:
        # Not chained: FFmpeg's own message repeats the URL with its password.
        raise SourceError(f"{name}: {error.strerror}") from None


def _video_stream(container: InputContainer, name: str) -> av.VideoStream:
    stream = container.streams.best("video")
    if not isinstance(stream, av.VideoStream) or container.format.name == "tty":  # plain text
        raise SourceError(f"{name}: the file has no video")
    if stream.codec_context is None:
        raise SourceError(f"{name}: no decoder for its video format")
    return stream


def _decode(
    container: InputContainer, stream: av.VideoStream, tally: _Tally
) -> Iterator[av.VideoFrame]:
    """Packet by packet, so that damage in mid-file is skipped and not taken for the end."""
    try:
        for packet in container.demux():
            if packet.pts is not None:
                end_s = float((packet.pts + (packet.duration or 0)) * (packet.time_base or 0))
                tally.end_s = max(tally.end_s, end_s)
            if packet.stream is not stream:
                continue
            try:
                pictures = stream.decode(packet)
            except av.FFmpegError:
                tally.damaged += 1
                continue
            for picture in pictures:
                tally.damaged += picture.is_corrupt
                yield picture
    except av.FFmpegError:  # the container itself broke off, or the network did
        tally.damaged += 1


def _declared_s(container: InputContainer, stream: av.VideoStream) -> float:
    """The length that the header promises. An AVI's is in its frame count."""
    if container.format.name == "avi" and stream.time_base:
        return float(stream.frames * stream.time_base)
    return (container.duration or 0) / av.time_base


def _display_size(picture: av.VideoFrame, stream: av.VideoStream, name: str) -> tuple[int, int]:
    """The width and height with square pixels. Later frames of another size are fitted to it."""
    width = round(picture.width * (stream.sample_aspect_ratio or 1))
    if max(width, picture.height) > MAX_SIDE:
        raise SourceError(f"{name}: {width} x {picture.height} is over the limit of {MAX_SIDE}")
    return width, picture.height


def _grey(picture: av.VideoFrame, size: tuple[int, int]) -> Image:
    if picture.format.name not in _LUMA_FIRST:
        return _upright(picture.to_ndarray(format="gray"), picture, size)
    plane = picture.planes[0]
    rows = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)
    return _upright(rows[: picture.height, : picture.width], picture, size)


def _colour(picture: av.VideoFrame, size: tuple[int, int]) -> Image:
    return _upright(picture.to_ndarray(format="bgr24"), picture, size)


def _upright(pixels: Image, picture: av.VideoFrame, size: tuple[int, int]) -> Image:
    if pixels.shape[1::-1] != size:
        pixels = cv2.resize(pixels, size)
    if quarter_turns := round(picture.rotation / 90) % 4:
        pixels = cv2.rotate(pixels, 3 - quarter_turns)  # OpenCV numbers its turns clockwise from 0
    return pixels
