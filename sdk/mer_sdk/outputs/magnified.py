"""A copy of a recording, with its small movements enlarged."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from itertools import chain, islice
from pathlib import Path

from mer_sdk.arrays import Image
from mer_sdk.errors import InputError, NoFaceError, PartialReadError
from mer_sdk.faces.geometry import Window
from mer_sdk.faces.stabilise import stabilise
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.yunet import load_detector
from mer_sdk.files import staged
from mer_sdk.frames import Frame, read_frames
from mer_sdk.frames.naming import naming
from mer_sdk.motion import Magnification, Magnifier
from mer_sdk.outputs.video import h264_video

_FACE = Window(size=384, span=2.9, top=-1.0)


def write_magnified(
    source: Path,
    out: Path,
    settings: Magnification,
    *,
    face: bool = False,
    fps: float | None = None,
    threads: int = 1,
) -> int:
    """Returns how many frames were written. With `face`, those that have none are left out.

    Raises:
        PartialReadError: Part of the source could not be read. The rest has been written.
    """
    count, damage = 0, None
    with naming(source), closing(read_frames(source, fps, threads)) as frames, staged(out) as path:
        if len(opening := list(islice(frames, 2))) < 2:
            raise InputError("one picture shows no movement")
        rate = 1 / (opening[1].time_s - opening[0].time_s)
        if settings.low_hz >= rate / 2:
            raise InputError(f"{rate:.0f} frames a second show nothing above {rate / 2:.0f} Hz")
        magnified = (_faces if face else _whole_frames)(chain(opening, frames), settings)
        with h264_video(path, rate, threads) as write:
            try:
                for picture, time_s in magnified:
                    write(picture, time_s)
                    count += 1
            except PartialReadError as error:
                damage = error
            if not count:
                raise NoFaceError("no face found")
    if damage:
        raise damage
    return count


def _whole_frames(
    frames: Iterable[Frame], settings: Magnification
) -> Iterator[tuple[Image, float]]:
    magnifier = Magnifier(settings)
    for frame in frames:
        yield magnifier.push(frame.colour, frame.time_s), frame.time_s


def _faces(frames: Iterable[Frame], settings: Magnification) -> Iterator[tuple[Image, float]]:
    tracker, followed = Tracker(load_detector(), max_faces=1), None
    for frame in frames:
        for track in tracker.update(frame.grey, frame.time_s):
            if track is not followed:
                followed, rest, magnifier = track, track.view, Magnifier(settings)
            # Against the first view, since the tracker's own corrections would be magnified too.
            patch = stabilise(track.patch, rest).with_colour(frame.colour).in_colour()
            yield magnifier.push(patch.render(_FACE), frame.time_s), frame.time_s
