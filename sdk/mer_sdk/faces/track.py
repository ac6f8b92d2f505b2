"""One face, followed from frame to frame by its pixels."""

from __future__ import annotations

from collections import deque

import numpy as np

from mer_sdk.arrays import Image, Points
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import View, stabilise

_SAME_FACE = 0.74  # a likeness that two people do not reach
_SAME_FACE_MORPHED = 0.86
_LEAST_LIKENESS = 0.45
_SUDDEN_DROP = 0.25
_RETURNING_FACE = 0.8
_LANDMARK_GAIN = 0.2
_MEMORY_STEP_S = 0.25
_DISSOLVE_RESIDUE = 0.08  # a dissolve leaves about 0.02 unexplained, a real movement 0.15 or more


class Track:
    """The state of one face.

    Attributes:
        patch: Its pixels in the latest frame, stabilised.
        view: The view of `patch`.
        previous: The view one frame earlier, or None on the first.
        velocity: How far the face moved since then, in frame pixels.
        misses: How many times running the detector has failed to see a face here.
    """

    def __init__(self, face_id: int, grey: Image, landmarks: Points, time_s: float) -> None:
        self.id = face_id
        self.patch = Patch.cut(grey, Pose.of_landmarks(landmarks))
        self.view = View.of(self.patch)
        self.previous: View | None = None
        self.misses = 0
        self.seen_s = self.checked_s = self._remembered_s = time_s
        self._looks = 2
        self._likeness = 1.0
        self.velocity = 0j
        self._last_clear = self.view
        self._memory = deque([self.view], maxlen=11)

    @property
    def pose(self) -> Pose:
        """Face coordinates to frame pixels."""
        return self.patch.frame_pose

    def follow(self, grey: Image, time_s: float) -> bool:
        """Find the face in the next frame. False if what is there is no longer surely this face."""
        before = self.pose
        expected = Pose(before.scale, before.origin + self.velocity)
        patch = stabilise(Patch.cut(grey, expected), self.view)
        view = View.of(patch)
        likeness = view.likeness(self.view)
        if not self._is_same_face(view, likeness):
            return False
        if time_s - self._remembered_s >= _MEMORY_STEP_S:
            self._remembered_s = time_s
            self._memory.append(view)
            if self._is_dissolving():
                return False
        self.patch, self.previous, self.view = patch, self.view, view
        self._likeness, self.velocity = likeness, self.pose.origin - before.origin
        self.seen_s = time_s
        return True

    def confirm(self, landmarks: Points | None, time_s: float) -> None:
        """Take in the detector's verdict on the latest frame."""
        self.checked_s = time_s
        if landmarks is None:
            self.misses += 1
        else:
            self.misses, self._last_clear = 0, self.view
            self._looks += 1
            self._steer(Pose.of_landmarks(landmarks), max(1 / self._looks, _LANDMARK_GAIN))

    def resembles(self, other: Track) -> bool:
        """Whether a new track is this one's face again, after a moment out of sight."""
        aligned = View.of(stabilise(other.patch, self._last_clear))
        return aligned.likeness(self._last_clear) >= _RETURNING_FACE

    def _is_same_face(self, view: View, likeness: float) -> bool:
        if not likeness >= _LEAST_LIKENESS:
            return False
        # Noise keeps the likeness low throughout; a cut makes it drop.
        if likeness >= min(self._likeness - _SUDDEN_DROP, _SAME_FACE):
            return True
        # So does a quick movement, but flow can undo that, and cannot turn one person into another.
        return view.morphed_onto(self.view).likeness(self.view) >= _SAME_FACE_MORPHED

    def _steer(self, seen: Pose, gain: float) -> None:
        """Undo drift. The view is redrawn, so the next frame sees no step in the motion."""
        correction = self.pose.inverse() @ self.pose.toward(seen, gain)
        # Leave a pose that is good enough alone: the remembered views stay comparable.
        if abs(correction.scale - 1) + abs(correction(0.5j) - 0.5j) > 0.1 * gain:
            self.patch = self.patch.moved(correction)
            self.view = View.of(self.patch)

    def _is_dissolving(self) -> bool:
        """Whether one face is fading into another: the halfway picture is the mean of both ends."""
        last = self._memory[-1]
        for half in range(1, (len(self._memory) + 1) // 2):
            first, middle = self._memory[-2 * half - 1], self._memory[-half - 1]
            if (change := 1 - first.likeness(last)) > 1 - _SAME_FACE:
                mean = first.texture + last.texture
                if 1 - middle.texture @ mean / np.linalg.norm(mean) < _DISSOLVE_RESIDUE * change:
                    return True
        return False
