"""Notices one face fading into another, which no comparison of neighbouring frames can."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from mer_sdk.faces.patch import Patch
from mer_sdk.faces.view import SAME_FACE, VIEW, View

_STEP_S = 0.099
_HALF_SPANS = (1, 2, 4, 8)  # in steps
_MAX_RESIDUE = 0.16  # a dissolve leaves about 0.05 unexplained, a real movement 0.25 or more


class DissolveDetector:
    def __init__(self) -> None:
        self._memory: deque[tuple[Patch, View]] = deque(maxlen=2 * _HALF_SPANS[-1] + 1)
        self._remembered_s = -math.inf

    def update(self, patch: Patch, view: View, time_s: float) -> bool:
        """Whether the face has changed, and the picture half way is a mere blend of both ends."""
        if time_s - self._remembered_s < _STEP_S:
            return False
        self._remembered_s = time_s
        memory = self._memory
        memory.append((patch, view))
        return any(
            view.likeness(memory[-2 * half - 1][1]) < SAME_FACE
            and _is_blend(memory[-2 * half - 1][0], memory[-half - 1][0], patch)
            for half in _HALF_SPANS
            if 2 * half < len(memory)
        )


def _is_blend(first: Patch, middle: Patch, last: Patch) -> bool:
    # All three at one place in the frame, since that is where they were mixed.
    start, half, end = (
        replace(patch, pose=patch.to_frame.inverse() @ middle.frame_pose)
        .render_smooth(VIEW)
        .astype(np.float32)
        .ravel()
        for patch in (first, middle, last)
    )
    change = end - start
    share = (half - start) @ change / (change @ change + 1)
    residue = np.linalg.norm(half - start - share * change)
    # Near either end there is little to explain, so less is allowed.
    allowed = _MAX_RESIDUE * 4 * share * (1 - share) * np.linalg.norm(change)
    return bool(0.15 < share < 0.85 and residue < allowed)
