"""A copy of a recording, with what was found drawn on it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import cv2

# isort: split
import av  # after OpenCV: the other order hangs cv2.imshow

from mer_sdk.arrays import Image
from mer_sdk.frames import Frame
from mer_sdk.outputs.overlay import Overlay
from mer_sdk.outputs.words import clock
from mer_sdk.types import Event, Face, Update

_TICK = Fraction(1, 90_000)


@contextmanager
def annotated_video(
    path: Path, events: Iterable[Event], fps: float, threads: int = 1
) -> Iterator[Callable[[Frame, tuple[Face, ...]], None]]:
    """A function that writes the next frame and its faces to an H.264 file, at the frame's time.

    The events are known beforehand, so each is captioned from its onset.
    """
    overlay, starting = Overlay(), defaultdict[int, list[Event]](list)
    for event in events:
        starting[event.onset_frame].append(event)

    with h264_video(path, fps, threads) as encode:

        def write(frame: Frame, faces: tuple[Face, ...]) -> None:
            overlay.add(frame, Update(faces=faces, events=tuple(starting.pop(frame.index, ()))))
            caption = f"{clock(frame.time_s)} | frame {frame.index}"
            encode(overlay.draw(frame, caption), frame.time_s)

        yield write


@contextmanager
def h264_video(
    path: Path, fps: float, threads: int = 1
) -> Iterator[Callable[[Image, float], None]]:
    """A function that writes the next BGR picture, at a time in seconds."""
    with av.open(path.absolute(), "w") as container:
        options = {"crf": "20", "preset": "veryfast", "threads": str(threads)}
        rate = Fraction(fps).limit_denominator(1001)
        stream = container.add_stream("libx264", rate=rate, options=options)
        assert isinstance(stream, av.VideoStream)
        encoder, ticks = stream.codec_context, -1

        def write(picture: Image, time_s: float) -> None:
            nonlocal ticks
            if ticks < 0:
                encoder.height, encoder.width = (side + side % 2 for side in picture.shape[:2])
                encoder.time_base = _TICK
            if picture.shape[:2] != (encoder.height, encoder.width):  # odd, or of mixed sizes
                picture = cv2.resize(picture, (encoder.width, encoder.height))
            encoded = av.VideoFrame.from_ndarray(picture, format="bgr24")
            encoded.pts = ticks = max(round(time_s / _TICK), ticks + 1)
            container.mux(stream.encode(encoded))

        yield write
        container.mux(stream.encode())
