"""One face of a stream, from its tracked frames to its events."""

import math
from collections.abc import Callable
from dataclasses import asdict
from functools import partial

import numpy as np

from mer_sdk.classifier import Classifier
from mer_sdk.config import Config
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.moments import Moment, Reel
from mer_sdk.faces.track import Track
from mer_sdk.features import Clip
from mer_sdk.frames import Frame
from mer_sdk.spotting.history import Movement
from mer_sdk.spotting.sampler import Sampler
from mer_sdk.spotting.signal import CHANNELS, measure_step
from mer_sdk.spotting.spotter import Spotter
from mer_sdk.trace import Trace
from mer_sdk.types import MICRO_MAX_S, Box, Event

OBSCURED = "face covered or turned"

# The fainter a movement, the surer the model must be that it is an expression.
_STRENGTHS, _MIN_PRESENCES = (1, 1.8), (0.9, 0.4)
_MAX_AMPLITUDE = 0.3  # no skin moves farther
_MAX_AMPLITUDE_OBSCURED = 0.04  # more than this, near a hand, is the hand
_OBSCURED_MARGIN_S = 0.3

Candidate = Callable[[float], Event | None]
"""A movement that has yet to go through flow and network. It is called with the stream's time."""


class Watch:
    """Lasts as long as the face stays in sight."""

    def __init__(self, track: Track, classifier: Classifier, config: Config) -> None:
        self._track, self._classifier = track, classifier
        self._needs = needs = classifier.needs
        self._spotter = (
            Spotter(config.sensitivity) if needs.movement else Sampler(config.interval_s)
        )
        self._reel = Reel[Moment]()
        self.trace = Trace()
        self._started = False
        self._obscured_s = -math.inf

    @property
    def hindrance(self) -> str | None:
        """Why the face cannot be judged in full just now."""
        if self._track.obscured:
            return OBSCURED
        return "speech" if self._spotter.speaking else None

    def push(self, frame: Frame) -> list[Candidate]:
        """Take in the track's latest frame. Its pixels are valid only during the call."""
        time_s = frame.time_s
        track, step, head_step = self._track, np.zeros(CHANNELS), 0j
        if self._started and track.previous:
            step = measure_step(track.previous, track.view)
            head_step = track.velocity / track.pose.scale
        self._started = True
        if track.obscured:
            self._obscured_s = time_s
        self.trace.advance(step, time_s)
        moment = Moment(time_s, frame.index, self._needs.equip(track.patch, frame))
        if self._needs.between:
            self._reel.append(moment)
        movements = self._spotter.push(moment, step, head_step)
        return self._candidates(movements)

    def flush(self, time_s: float) -> list[Candidate]:
        if self._track.obscured:
            self._obscured_s = time_s
        return self._candidates(self._spotter.flush())

    def _candidates(self, movements: list[Movement]) -> list[Candidate]:
        return [
            partial(self._judge, movement, self._reel.moments())
            for movement in movements
            if self._could_be_skin(movement)
        ]

    def _could_be_skin(self, movement: Movement) -> bool:
        obscured = self._obscured_s >= movement.onset.time_s - _OBSCURED_MARGIN_S
        return movement.amplitude <= (_MAX_AMPLITUDE_OBSCURED if obscured else _MAX_AMPLITUDE)

    def _judge(self, movement: Movement, around: tuple[Moment, ...], now_s: float) -> Event | None:
        onset, apex, offset = movement.onset, movement.apex, movement.offset
        clip = Clip(
            onset=onset,
            apex=apex,
            offset=offset,
            telling=movement.telling,
            amplitude=movement.amplitude,
            around=around,
            brows_only=movement.brows_only,
        )
        prediction, presence = self._classifier.of_clip(clip)
        if presence < np.interp(movement.strength, _STRENGTHS, _MIN_PRESENCES):
            return None
        is_brief = self._needs.movement and round(movement.duration_s, 6) <= MICRO_MAX_S
        return Event(
            **asdict(prediction),
            face_id=self._track.id,
            kind="micro" if is_brief else "macro",
            onset_s=onset.time_s,
            apex_s=apex.time_s,
            offset_s=offset.time_s,
            onset_frame=onset.frame,
            apex_frame=apex.frame,
            offset_frame=offset.frame,
            box=face_box(apex.patch.frame_pose),
            amplitude=movement.amplitude,
            emitted_s=now_s,
            truncated=movement.truncated,
        )


def face_box(pose: Pose) -> Box:
    centre, unit = pose(0.35j), abs(pose.scale)
    return Box(
        x=round(centre.real - 1.1 * unit),
        y=round(centre.imag - 1.4 * unit),
        width=round(2.2 * unit),
        height=round(2.8 * unit),
    )


def box_pose(box: Box) -> Pose:
    """The upright face that `face_box` would give this box."""
    unit = box.width / 2.2
    return Pose(unit, complex(box.x + 1.1 * unit, box.y + (1.4 - 0.35) * unit))
