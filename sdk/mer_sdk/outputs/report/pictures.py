"""Each event's face at its onset and apex, and the flow between the two."""

import base64
from collections import defaultdict
from collections.abc import Sequence
from typing import TypedDict

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.faces.geometry import Pose, Window
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import stabilise
from mer_sdk.faces.view import View
from mer_sdk.features import even_light
from mer_sdk.frames import Frame
from mer_sdk.frames.images import to_grey
from mer_sdk.motion import optical_flow
from mer_sdk.types import Event, Face
from mer_sdk.watch import box_pose

PORTRAIT = Window(size=192, span=2.8, top=-1.0)
_ARROW_EVERY = 8  # pixels
_LONGEST_ARROW = 12
_SHORTEST_ARROW = 3
_BARBS = 0.35 * np.exp([2.6j, -2.6j])


class Pictures(TypedDict):
    onset: str  # JPEG, in base 64
    apex: str
    flow: str  # an SVG path of arrows, in the pictures' pixels
    gain: float  # how many times longer the arrows are than the movement


class Photographer:
    """Is shown a recording's frames in order, and keeps only its events' faces."""

    def __init__(self, events: Sequence[Event]) -> None:
        self.pictures: list[Pictures | None] = [None] * len(events)
        self._events = events
        self._onsets: dict[int, tuple[View, Image]] = {}
        self._wanted = defaultdict[int, list[int]](list)  # the events' places, by frame
        for place, event in enumerate(events):
            for index in {event.onset_frame, event.apex_frame}:
                self._wanted[index].append(place)

    def see(self, frame: Frame, faces: tuple[Face, ...]) -> None:
        for place in self._wanted.pop(frame.index, ()):
            event = self._events[place]
            box = next((face.box for face in faces if face.face_id == event.face_id), event.box)
            patch = Patch.cut(frame.grey, box_pose(box))
            if frame.index == event.onset_frame:
                self._onsets[place] = View.of(patch), _portrait(frame, patch)
            if frame.index == event.apex_frame:
                # Aligned, so that only the skin jumps when the two alternate.
                view, onset = self._onsets.pop(place)
                self.pictures[place] = _pictures(onset, _portrait(frame, stabilise(patch, view)))


def _portrait(frame: Frame, patch: Patch) -> Image:
    return Patch(frame.colour, patch.frame_pose, Pose(1, 0)).render_smooth(PORTRAIT)


def _pictures(onset: Image, apex: Image) -> Pictures:
    flow = optical_flow(even_light(to_grey(onset)), even_light(to_grey(apex)))
    grid = np.s_[_ARROW_EVERY // 2 :: _ARROW_EVERY, _ARROW_EVERY // 2 :: _ARROW_EVERY]
    points = PORTRAIT.points()[grid]
    on_face = np.hypot(points.real / 1.0, (points.imag - 0.35) / 1.25) < 1
    tails = PORTRAIT.to_face.inverse()(points[on_face])
    moves = (flow[..., 0] + 1j * flow[..., 1])[grid][on_face]
    gain = _LONGEST_ARROW / max(float(np.quantile(abs(moves), 0.98)), 0.5)
    arrows = (
        _arrow(tail, move)
        for tail, move in zip(tails, gain * moves, strict=True)
        if abs(move) >= _SHORTEST_ARROW
    )
    return Pictures(onset=_jpeg(onset), apex=_jpeg(apex), flow="".join(arrows), gain=gain)


def _arrow(tail: complex, move: complex) -> str:
    tip = tail + move
    left, right = tip + move * _BARBS
    return "M{}L{}M{}L{}L{}".format(
        *(f"{point.real:.1f} {point.imag:.1f}" for point in (tail, tip, left, tip, right))
    )


def _jpeg(image: Image) -> str:
    _, data = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, 80])
    return base64.b64encode(data.tobytes()).decode()
