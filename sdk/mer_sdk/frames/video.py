"""Frames from a video file or network stream, by PyAV, at the container's own timestamps."""

import os
import time
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.format import Flags

from mer_sdk.errors import PartialReadError, SourceError
from mer_sdk.frames.clock import keep_time, require_rate
from mer_sdk.frames.damage import Damage
from mer_sdk.frames.display import Display
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.images import require_size
from mer_sdk.frames.naming import describe, is_url

# PyAV 19 always accepts metadata that is not UTF-8, and has dropped the option to ask for that.
_LENIENT: dict[str, Any] = (
    {"metadata_errors": "ignore"} if int(av.__version__.partition(".")[0]) < 19 else {}
)
_NETWORK_TIMEOUT_S = 10.0
_MAX_FAILURES_RUNNING = 100


def read_video(
    source: str | os.PathLike[str], fps: float | None, threads: int
) -> Generator[Frame, None, None]:
    name = describe(source)
    with _open(source, name) as container:
        stream = _video_stream(container, name)
        stream.codec_context.thread_count = threads
        damage, count = Damage(container, stream), 0
        end_s = damage.declared_s or None
        live = is_url(source) and (container.size or 0) <= 0 and end_s is None
        # An AVI has no timestamps, and those that FFmpeg makes up for it are out of order.
        is_avi = container.format.name == "avi"
        pictures = _decode(container, stream, damage)
        if container.format.flags & Flags.no_timestamps.value:
            own_fps = float(stream.codec_context.framerate or 0)
            stamped = _stamp_bare(pictures, own_fps or fps, live, name)
        else:
            stamped = _stamp(pictures, stream, "dts" if is_avi else "pts")
        for picture, time_s, repaired in keep_time(stamped, 1 / float(stream.guessed_rate or 30)):
            if count == 0:
                display = Display.of(picture, stream, name)
            grey, colour = display.grey(picture), partial(display.colour, picture)
            yield Frame(count, time_s, grey, colour, repaired and not is_avi, live, end_s)
            count += 1

        if count == 0:
            raise SourceError(f"{name}: no frame could be decoded")
        if lost := damage.verdict(count, time_s):
            raise PartialReadError(f"{name}: {lost}")


def _open(source: str | os.PathLike[str], name: str) -> InputContainer:
    try:
        if is_url(source):
            url = os.fspath(source)
            # Packets that UDP loses smear the picture, and a smear looks like movement.
            options = {"rtsp_flags": "prefer_tcp"} if url.startswith("rtsp") else {}
            return av.open(url, timeout=_NETWORK_TIMEOUT_S, container_options=options, **_LENIENT)
        # Absolute, or FFmpeg would take the "take:" of "take:1.mp4" for a protocol.
        path = Path(source).absolute()
        # This has an AVI read by its index, so that frames after a hole keep their times.
        options = {"fflags": "+sortdts"} if path.suffix.lower() == ".avi" else {}
        return av.open(path, container_options=options, **_LENIENT)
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
    require_size(name, stream.codec_context.width, stream.codec_context.height)
    return stream


def _decode(
    container: InputContainer, stream: av.VideoStream, damage: Damage
) -> Iterator[av.VideoFrame]:
    """Packet by packet, so that damage in mid-file is skipped and not taken for the end."""
    for packet in _demux(container, stream, damage):
        try:
            pictures = stream.decode(packet)
        except av.FFmpegError:
            damage.found = True
            continue
        for picture in pictures:
            damage.found |= picture.is_corrupt
            yield picture


def _demux(container: InputContainer, stream: av.VideoStream, damage: Damage) -> Iterator[Any]:
    """The stream's packets. The last is empty, which has the decoder give up what it holds."""
    failures = 0
    while failures < _MAX_FAILURES_RUNNING:
        try:
            for packet in container.demux():
                failures = 0
                damage.check(packet)
                if packet.stream is stream:
                    yield packet
            return
        except av.InvalidDataError:
            damage.found, failures = True, failures + 1
        except av.FFmpegError:  # the disk or the network
            break
    damage.broke_off = True
    yield None


def _stamp(
    pictures: Iterator[av.VideoFrame], stream: av.VideoStream, kind: str
) -> Iterator[tuple[av.VideoFrame, float | None]]:
    """Seconds from the first. Ticks are subtracted, so that a late start changes no last digit."""
    first, tick = None, stream.time_base
    for picture in pictures:
        ticks = getattr(picture, kind)
        first = ticks if first is None else first
        if ticks is None or not tick:
            yield picture, None
        else:  # the same value as with fractions, in a tenth of the time
            yield picture, (ticks - first) * tick.numerator / tick.denominator


def _stamp_bare(
    pictures: Iterator[av.VideoFrame], fps: float | None, live: bool, name: str
) -> Iterator[tuple[av.VideoFrame, float | None]]:
    """MJPEG, or H.264 with no container, for which FFmpeg would make up 25 frames a second."""
    if live and fps is None:
        return ((picture, time.perf_counter()) for picture in pictures)
    fps = require_rate(name, fps)
    return ((picture, index / fps) for index, picture in enumerate(pictures))
