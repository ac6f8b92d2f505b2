"""Onset and apex of something that is already cut: a short clip, or two pictures."""

import math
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
_AMPLITUDES, _LEAST_PRESENCES = (0.008, 0.025, 0.06), (0.9, 0.75, 0.3)
_MAX_FACES = 4
_MAX_STEP_S = 0.1


@dataclass(frozen=True)
class Pair:
    """Two moments of one face, and how far its skin moved between them in face units."""

    onset: Patch
    apex: Patch
    amplitude: float

    def moved(self, sensitivity: float) -> bool:
        """Whether there is more here than noise."""
        return self.amplitude * sensitivity >= _MIN_AMPLITUDE

    def least_presence(self, sensitivity: float) -> float:
        """A resting face drifts, so the fainter a movement, the surer the model must be of it."""
        return float(np.interp(self.amplitude * sensitivity, _AMPLITUDES, _LEAST_PRESENCES))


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
    """The main face when it is first seen, and when it has moved farthest from that.

    The main face is the one that fills most of the clip. Frame numbers that are known replace the
    search: nothing before `onset` or after `offset` is looked at, and `apex` is taken as given.
    """
    # A face that is found late would be taken to rest in mid-expression.
    tracker = Tracker(detector, _MAX_FACES, eager=True)
    last = offset if apex is None else apex
    rises: dict[int, _Rise] = {}
    tracks: list[Track] = []
    count, index, clock_s, before_s = 0, -1, 0.0, -math.inf
    for frame in frames:
        if (index := frame.index) < (onset or 0):
            continue
        # However far apart its frames are, a cut clip shows one scene.
        clock_s, before_s = clock_s + min(frame.time_s - before_s, _MAX_STEP_S), frame.time_s
        count, tracks = count + 1, tracker.update(frame.grey, clock_s)
        for track in tracks:
            if track.id in rises:
                rises[track.id].advance(track)
            else:
                rises[track.id] = _Rise(track)
        if len(rises) > 2 * _MAX_FACES:
            gone = rises.keys() - {track.id for track in tracks}
            del rises[min(gone, key=lambda face_id: rises[face_id].area)]
        if last is not None and index >= last:
            break

    if apex is not None and index < apex:
        raise InputError(f"the apex, frame {apex}, is past the last frame, {index}")
    if count < 2:
        raise InputError("one picture shows no movement: this model needs a clip")
    if not rises:
        raise NoFaceError("no face found")
    main = max(rises.values(), key=lambda rise: rise.area)
    if main.frames < 2 or (apex is not None and main.track not in tracks):
        where = "from one frame to another" if apex is None else f"to the apex, frame {apex}"
        raise NoFaceError(f"the face cannot be followed {where}")
    return main.pair() if apex is None else Pair(main.patches[0], main.track.patch, main.height)


class _Rise:
    """The frames in which a face has been farther from where it started than ever before."""

    def __init__(self, track: Track) -> None:
        self.track, self._now = track, np.zeros(CHANNELS)
        self._records = [self._now]
        self.patches = [track.patch]
        self.height, self.frames, self.area = 0.0, 1, abs(track.pose.scale) ** 2

    def advance(self, track: Track) -> None:
        if track.previous:
            step = measure_step(track.previous, track.view)
        else:  # back after a moment out of sight
            step = measure_step(self.track.view, View.of(stabilise(track.patch, self.track.view)))
        self.track, self._now = track, self._now + step
        self.frames, self.area = self.frames + 1, self.area + abs(track.pose.scale) ** 2
        # A record has to be a clear one, which keeps the list short however long the clip.
        if (height := float(np.abs(self._now).max())) > 1.05 * self.height:
            self.height = height
            self._records.append(self._now)
            self.patches.append(track.patch)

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
