"""Onset and apex of something that is already cut: a short clip, or two pictures."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.errors import InputError, NoFaceError
from mer_sdk.faces.finding import largest_face, nearest_face
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import View, stabilise
from mer_sdk.faces.track import Track
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.yunet import Detector
from mer_sdk.frames import Frame
from mer_sdk.spotting.signal import CHANNELS, measure_step, telling_row

_MIN_AMPLITUDE = 0.003


@dataclass(frozen=True)
class Pair:
    """Two moments of one face, and how far its skin moved between them in face units."""

    onset: Patch
    apex: Patch
    amplitude: float

    def moved(self, sensitivity: float) -> bool:
        """Whether there is more here than noise."""
        return self.amplitude * sensitivity >= _MIN_AMPLITUDE


def still_pair(onset: Image, apex: Image, detector: Detector) -> Pair:
    """The largest face of one grey picture, and the face nearest to it in another."""
    first = Patch.cut(onset, Pose.of_landmarks(largest_face(detector, onset)))
    second = Patch.cut(apex, Pose.of_landmarks(nearest_face(detector, apex, first.frame_pose)))
    return _measured(first, second)


def peak_pair(
    frames: Iterable[Frame],
    detector: Detector,
    onset: int | None = None,
    apex: int | None = None,
    offset: int | None = None,
) -> Pair:
    """The largest face when it is first seen, and when it has moved farthest from that.

    Frame numbers that are known replace the search: nothing before `onset` or after `offset` is
    looked at, and `apex` is taken as given.
    """
    tracker = Tracker(detector, max_faces=1)
    last = offset if apex is None else apex
    rises: dict[Track, _Rise] = {}
    count = 0
    for frame in frames:
        if frame.index < (onset or 0):
            continue
        count += 1
        for track in tracker.update(frame.grey, frame.time_s):
            if track not in rises:
                # A face that was lost starts afresh. Only the best earlier try is worth its memory.
                rises = dict(sorted(rises.items(), key=lambda item: item[1].height)[-1:])
                rises[track] = _Rise(track)
            else:
                rises[track].advance()
            if frame.index == apex:
                return Pair(rises[track].patches[0], track.patch, rises[track].height)
        if last is not None and frame.index >= last:
            break

    if count < 2:
        raise InputError("one picture shows no movement: this model needs a clip")
    if not rises:
        raise NoFaceError("no face found")
    if apex is not None:
        raise NoFaceError(f"no face at the apex, frame {apex}")
    return max(rises.values(), key=lambda rise: rise.height).pair()


class _Rise:
    """The frames in which a face has been farther from where it started than ever before."""

    def __init__(self, track: Track) -> None:
        self._track, self._now = track, np.zeros(CHANNELS)
        self._records = [self._now]
        self.patches = [track.patch]
        self.height = 0.0

    def advance(self) -> None:
        assert self._track.previous
        self._now = self._now + measure_step(self._track.previous, self._track.view)
        # A record has to be a clear one, which keeps the list short however long the clip.
        if (height := float(np.abs(self._now).max())) > 1.05 * self.height:
            self.height = height
            self._records.append(self._now)
            self.patches.append(self._track.patch)

    def pair(self) -> Pair:
        telling = self.patches[telling_row(np.array(self._records))]
        return Pair(self.patches[0], telling, self.height)


def warm_kernels() -> Pair:
    """A pair of blank faces, which has been through every kernel that a frame goes through."""
    blank = Patch.cut(np.zeros((64, 64), np.uint8), Pose(20, 32 + 24j))
    return _measured(blank, blank)


def _measured(onset: Patch, apex: Patch) -> Pair:
    rest = View.of(onset)
    apex = stabilise(apex, rest)
    return Pair(onset, apex, float(np.abs(measure_step(rest, View.of(apex))).max()))
