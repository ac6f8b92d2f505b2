"""The movement in something that is already cut: a short clip, or one or two pictures."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError, NoFaceError
from mer_sdk.faces.finding import largest_face, nearest_face
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.moments import Moment, Reel
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import keep_steady, stabilise
from mer_sdk.faces.track import Track
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.view import View
from mer_sdk.faces.yunet import Detector
from mer_sdk.features import Clip, Needs
from mer_sdk.frames import Frame
from mer_sdk.spotting.signal import CHANNELS, measure_step, telling_row
from mer_sdk.spotting.spotter import Spotter

_MIN_AMPLITUDE = 0.003
_AMPLITUDES, _LEAST_PRESENCES = (_MIN_AMPLITUDE, 0.008, 0.025, 0.06), (0.99, 0.9, 0.75, 0.3)
_MAX_FACES = 4
_MAX_STEP_S = 0.1
_MAX_FALL_S = 2.0
_AT_REST = 0.1  # of the way to the apex


def has_moved(clip: Clip, sensitivity: float) -> bool:
    """Whether there is more here than noise."""
    return clip.amplitude * sensitivity >= _MIN_AMPLITUDE


def least_presence(clip: Clip, sensitivity: float) -> float:
    """A resting face drifts, so the fainter a movement, the surer the model must be of it."""
    return float(np.interp(clip.amplitude * sensitivity, _AMPLITUDES, _LEAST_PRESENCES))


def photo_clip(photo: Frame, pose: Pose, needs: Needs) -> Clip:
    """The face at `pose` in one picture, for a model that needs no movement."""
    patch = needs.equip(Patch.cut(photo.grey, pose), photo)
    return Clip.of_pair(patch, patch)


def pair_clip(onset: Frame, apex: Frame, detector: Detector, needs: Needs) -> Clip:
    """The largest face of one picture, and the face nearest to it in another."""
    rest = Pose.of_landmarks(largest_face(detector, onset.grey))
    peak = Pose.of_landmarks(nearest_face(detector, apex.grey, rest))
    return _measured(
        needs.equip(Patch.cut(onset.grey, rest), onset),
        needs.equip(Patch.cut(apex.grey, peak), apex),
    )


def peak_clip(
    frames: Iterable[Frame],
    detector: Detector,
    needs: Needs,
    onset: int | None = None,
    apex: int | None = None,
    offset: int | None = None,
) -> Clip:
    """The main face when it is first seen, and when it has moved farthest from that.

    The main face is the one that fills most of the clip. Frame numbers that are known replace the
    search: nothing before `onset` or after `offset` is looked at, and `apex` is taken as given. A
    model that needs the frames between gets the movement without the rest before and after it.
    """
    # A face that is found late would be taken to rest in mid-expression.
    tracker = Tracker(detector, _MAX_FACES, eager=True)
    last = offset if apex is None or needs.between else apex
    rises: dict[int, _Rise] = {}
    count, index, clock_s, before_s = 0, -1, 0.0, -math.inf
    for frame in frames:
        if (index := frame.index) < (onset or 0):
            continue
        # However far apart its frames are, a cut clip shows one scene.
        clock_s, before_s = clock_s + min(frame.time_s - before_s, _MAX_STEP_S), frame.time_s
        count, tracks = count + 1, tracker.update(frame.grey, clock_s)
        for track in tracks:
            if track.id not in rises:
                rises[track.id] = _Rise(needs, apex)
            rises[track.id].advance(track, frame)
        if len(rises) > 2 * _MAX_FACES:
            gone = rises.keys() - {track.id for track in tracks}
            del rises[min(gone, key=lambda face_id: rises[face_id].area)]
        if last is not None and index >= last:
            break

    least = 2 if needs.movement else 1
    if apex is not None and index < apex:
        raise InputError(f"the apex, frame {apex}, is past the last frame, {index}")
    if count < least:
        raise InputError("one picture shows no movement: this model needs a clip")
    if not rises:
        raise NoFaceError("no face found")
    main = max(rises.values(), key=lambda rise: rise.area)
    if main.frames < least or main.apex is None:
        where = "from one frame to another" if apex is None else f"to the apex, frame {apex}"
        raise NoFaceError(f"the face cannot be followed {where}")
    return main.clip(trim_start=onset is None, trim_end=offset is None)


@dataclass(frozen=True, slots=True, eq=False)
class _Sighting(Moment):
    """With how far each channel is from where it started."""

    signal: Floats


class _Rise:
    """The frames in which a face has been farther from where it started than ever before."""

    def __init__(self, needs: Needs, apex: int | None) -> None:
        self._needs, self._given_apex = needs, apex
        self._view: View | None = None
        self._now = np.zeros(CHANNELS)
        self._records: list[_Sighting] = []
        self._reel = Reel[_Sighting]()
        self._around: tuple[_Sighting, ...] = ()
        self.apex: _Sighting | None = None
        self.height, self.frames, self.area = 0.0, 0, 0.0

    def advance(self, track: Track, frame: Frame) -> None:
        if self._view and track.previous:
            self._now = self._now + measure_step(track.previous, track.view)
        elif self._view:  # back after a moment out of sight
            view = View.of(stabilise(track.patch, self._view))
            self._now = self._now + measure_step(self._view, view)
        self._view = track.view
        self.frames, self.area = self.frames + 1, self.area + abs(track.pose.scale) ** 2

        now = _Sighting(frame.time_s, frame.index, self._needs.equip(track.patch, frame), self._now)
        # A record has to be a clear one, which keeps the list short however long the clip.
        if (height := float(np.abs(self._now).max())) > 1.05 * self.height or not self._records:
            self.height = height
            self._records.append(now)
        if self._given_apex is None:
            self.apex = self._records[-1]
        elif self._given_apex == frame.index:
            self.apex = now
        if self._needs.between:
            self._reel.append(now)
            if self.apex is None or now.time_s - self.apex.time_s <= _MAX_FALL_S:
                self._around = (*self._reel.moments(), now)

    def clip(self, *, trim_start: bool, trim_end: bool) -> Clip:
        onset, apex = self._records[0], self.apex
        assert apex
        telling = apex
        if self._given_apex is None:
            telling = self._records[telling_row(np.array([each.signal for each in self._records]))]
        before = [each for each in self._around if each.time_s < telling.time_s]
        after = [each for each in self._around if each.time_s > apex.time_s] or [apex]
        return Clip(
            onset=_rest(apex, before[::-1]) if before and trim_start else onset,
            apex=apex,
            offset=_rest(apex, after) if trim_end else after[-1],
            telling=telling,
            amplitude=self.height,
            around=self._around,
        )


def _rest(apex: _Sighting, flank: list[_Sighting]) -> _Sighting:
    """The first frame, going away from the apex, that is about as near to rest as any."""
    levels = np.array([each.signal for each in flank]) @ apex.signal
    floor = max(levels.min(), 0)
    margin = _AT_REST * abs(apex.signal @ apex.signal - floor)
    return flank[int(np.argmax(levels <= floor + margin))]


def warm_kernels(needs: Needs) -> Clip:
    """A pair of blank faces, which has been through every kernel that a frame goes through."""
    frame = Frame.of(0, 0, np.zeros((64, 64), np.uint8))
    blank = needs.equip(Patch.cut(frame.grey, Pose(20, 32 + 24j)), frame)
    keep_steady(blank, View.of(blank))
    Spotter().push(Moment(0, 0, blank), np.zeros(CHANNELS), 0j)
    return _measured(blank, blank)


def _measured(onset: Patch, apex: Patch) -> Clip:
    rest = View.of(onset)
    apex = stabilise(apex, rest)
    return Clip.of_pair(onset, apex, float(np.abs(measure_step(rest, View.of(apex))).max()))
