"""Peak megabytes after a minute of a 1080p file, and after an hour more in the same stream.

usage: python benchmarks/memory.py VIDEO

The hour is that file's faces, pushed again and again: decoding it all would take ten times as long.
"""

import sys
from itertools import cycle, islice
from pathlib import Path

from mer_sdk import Recognizer
from mer_sdk.frames import read_frames

FPS = 30


def peak_megabytes() -> float:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024 / 1e6


with Recognizer(device="cpu") as recognizer:
    stream, faces = recognizer.stream(), []
    while stream.summary.frames < 60 * FPS:
        for frame in read_frames(sys.argv[1]):
            box = stream.push(frame.grey, stream.summary.frames / FPS).faces[0].box
            if not faces:
                place = slice(box.y, box.y + box.height), slice(box.x, box.x + box.width)
            if stream.summary.frames <= 90:  # one event, from rest to rest
                faces.append(frame.grey[place].copy())
    print(peak_megabytes())

    picture = frame.grey.copy()
    for face in islice(cycle(faces + faces[::-1]), 3600 * FPS):
        picture[place] = face
        stream.push(picture, stream.summary.frames / FPS)
    assert stream.summary.usable_s > 3500
    print(peak_megabytes())
