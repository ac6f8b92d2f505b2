"""One face, followed from frame to frame by its pixels."""

from __future__ import annotations

import statistics
from collections import deque

from mer_sdk.arrays import Image, Points
from mer_sdk.faces.dissolve import DissolveDetector
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import keep_steady, stabilise
from mer_sdk.faces.view import SAME_FACE, View
from mer_sdk.faces.yunet import Detection

# Likenesses. Of 5,000 pairs of people posed alike, none passed 0.69, or 0.83 when morphed.
_SAME_FACE_MORPHED = 0.86
_RETURNING_FACE = 0.8
_LEAST_LIKENESS = 0.45
_SUDDEN_DROP = 0.25

_SCORE_DIP, _SCORE_DIP_CROPPED = 0.018, 0.08
_LANDMARK_GAIN = 0.2

_CHECK_EVERY_S, _CHECK_UNCHANGED_EVERY_S = 0.3, 1.5
_FIRST_CHECKS = 3  # which settle the landmarks and the usual score, whatever the face does
_UNCHANGED = 0.45


class Track:
    """The state of one face.

    Attributes:
        patch: Its pixels in the latest frame, stabilised.
        view: The view of `patch`.
        previous: The view one frame earlier, or None on the first.
        velocity: How far the face moved since then, in frame pixels.
        misses: How many times running the detector has failed to see a face here.
        seen_s: When it was last followed.
        obscured: At the last check it was partly covered, or turned well away.
    """

    def __init__(self, face_id: int, grey: Image, landmarks: Points, time_s: float) -> None:
        self.id = face_id
        self.patch = Patch.cut(grey, Pose.of_landmarks(landmarks))
        self.view = View.of(self.patch)
        self.previous: View | None = None
        self.velocity = 0j
        self.misses = 0
        self.obscured = False
        self.seen_s = self._checked_s = self._due_s = time_s
        self._scores: deque[float] = deque(maxlen=60)
        self._likeness = 1.0
        self._last_clear: View | None = self.view
        self._dissolves = DissolveDetector()

    @property
    def pose(self) -> Pose:
        """Face coordinates to frame pixels."""
        return self.patch.frame_pose

    def follow(self, grey: Image, time_s: float) -> bool:
        """Find the face in the next frame. False if what is there is no longer surely this face."""
        before = self.pose
        expected = Pose(before.scale, before.origin + self.velocity)
        patch, view = keep_steady(Patch.cut(grey, expected), self.view)
        likeness = view.likeness(self.view)
        if not self._is_same_face(view, likeness):
            return False
        if self._dissolves.update(patch, view, time_s):
            self.obscured, self._last_clear = True, None  # who that was is no longer known
            return False
        self.patch, self.previous, self.view = patch, self.view, view
        self._likeness, self.velocity = likeness, self.pose.origin - before.origin
        self.seen_s = time_s
        return True

    def needs_check(self) -> bool:
        """Whether to ask the detector now. It has nothing new to say of an unchanged face."""
        if self.seen_s - self._due_s < _CHECK_EVERY_S:
            return False
        self._due_s = self.seen_s
        if self.obscured or self._last_clear is None or len(self._scores) < _FIRST_CHECKS:
            return True
        is_stale = self.seen_s - self._checked_s >= _CHECK_UNCHANGED_EVERY_S
        return is_stale or self.view.change(self._last_clear) > _UNCHANGED

    def confirm(self, found: Detection | None, *, cropped: bool) -> None:
        """Take in the detector's verdict on the latest frame."""
        self._checked_s = self.seen_s
        self.misses = self.misses + 1 if found is None else 0
        # YuNet still finds a face behind a hand, but its score, otherwise very steady, dips.
        usual = statistics.median_low(self._scores) if self._scores else 0
        dip = _SCORE_DIP_CROPPED if cropped else _SCORE_DIP
        self.obscured = found is None or found.score < usual - dip
        if found:
            self._scores.append(found.score)
        if found and not self.obscured:
            gain = max(1 / (len(self._scores) + 2), _LANDMARK_GAIN)
            self._steer(Pose.of_landmarks(found.landmarks), gain)
            self._last_clear = self.view

    def resembles(self, other: Track) -> bool:
        """Whether a new track is this one's face again, after a moment out of sight."""
        if self._last_clear is None:
            return False
        aligned = View.of(stabilise(other.patch, self._last_clear))
        return aligned.likeness(self._last_clear) >= _RETURNING_FACE

    def _is_same_face(self, view: View, likeness: float) -> bool:
        if not likeness >= _LEAST_LIKENESS:
            return False
        # Noise keeps the likeness low throughout; a cut makes it drop.
        if likeness >= min(self._likeness - _SUDDEN_DROP, SAME_FACE):
            return True
        # So does a quick movement, but flow can undo that, and cannot turn one person into another.
        return view.morphed_onto(self.view).likeness(self.view) >= _SAME_FACE_MORPHED

    def _steer(self, seen: Pose, gain: float) -> None:
        """Undo drift. The view is redrawn, so the next frame sees no step in the motion."""
        self.patch = self.patch.moved(self.pose.inverse() @ self.pose.toward(seen, gain))
        self.view = View.of(self.patch)
