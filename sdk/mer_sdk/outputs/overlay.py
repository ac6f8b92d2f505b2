"""Faces, their motion and their events, drawn on the picture."""

from collections import deque

import cv2
import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.frames import Frame
from mer_sdk.frames.frame import MAX_GAP_S
from mer_sdk.outputs.words import ACTION_UNIT_WORDS, headline, likely_units
from mer_sdk.trace import motion_height
from mer_sdk.types import Event, Face, Update

_Colour = tuple[int, int, int]

_FACE_COLOURS = ((233, 180, 86), (0, 159, 230), (167, 121, 204), (115, 200, 0), (66, 228, 240))
_INK, _FAINT, _PAPER = (240, 240, 240), (150, 150, 150), (32, 28, 24)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_TRACE_S = 6.0
_LINGER_S = 1.5  # a caption stays this long after its event, to be read
_MAX_UNITS = 3
_MIN_SIDE = 640
_LINES_ACROSS = 32  # a line of text is this share of the picture's width; all else goes by lines
_TRACE_LINES = 4


class Overlay:
    """Remembers the last few seconds of one stream. `add` each update, and `draw` when you like.

    Args:
        max_side: A larger picture is shrunk to this. A very small one is enlarged.
    """

    def __init__(self, max_side: int = 1920) -> None:
        self._max_side = max_side
        self._history: deque[tuple[float, tuple[Face, ...]]] = deque()
        self._events: list[tuple[Event, float]] = []  # with when each one's caption goes

    def add(self, frame: Frame, update: Update) -> None:
        now_s = frame.time_s
        self._history.append((now_s, update.faces))
        while self._history[0][0] < now_s - _TRACE_S:
            self._history.popleft()
        self._events = [shown for shown in self._events if shown[1] > now_s - _TRACE_S]
        self._events += [(event, max(event.offset_s, now_s) + _LINGER_S) for event in update.events]

    def draw(self, frame: Frame, status: str = "") -> Image:
        """The frame that was last added, as a new BGR picture with the trace and `status` below."""
        height, width = frame.grey.shape
        side = max(height, width)
        scale = min(max(side, _MIN_SIDE), self._max_side) / side
        width, height = (max(round(scale * length / 2) * 2, 2) for length in (width, height))
        line = max(width // _LINES_ACROSS // 2 * 2, 12)  # even, as encoders want of the whole

        smoothing = cv2.INTER_AREA if scale < 0.5 else cv2.INTER_LINEAR
        picture = cv2.resize(frame.colour, (width, height), interpolation=smoothing)
        for face in self._history[-1][1]:
            self._draw_face(picture, face, scale, line)
        panel = np.full(((_TRACE_LINES + 2) * line, width, 3), _PAPER, np.uint8)
        self._draw_trace(panel[line // 2 : -line * 3 // 2], line)
        _write(panel, [(status, _FAINT)], 0, len(panel) - line * 5 // 4, line)
        return np.vstack([picture, panel])

    def _draw_face(self, picture: Image, face: Face, scale: float, line: int) -> None:
        now_s, box, colour = self._history[-1][0], face.box, _colour(face.face_id)
        left, top = round(box.x * scale), round(box.y * scale)
        right, bottom = round((box.x + box.width) * scale), round((box.y + box.height) * scale)
        events = [e for e, until_s in self._events if e.face_id == face.face_id and now_s < until_s]
        thickness = max(line // (6 if events else 14), 1)
        cv2.rectangle(picture, (left, top), (right, bottom), colour, thickness)

        name = f"face {face.face_id}" + (f": {face.hindrance}" if face.hindrance else "")
        _write(picture, [(name, colour)], left, top - line - thickness, line)
        caption: list[tuple[str, _Colour]] = []
        for event in events[-2:]:
            caption.append((headline(event), colour))
            for unit in likely_units(event)[:_MAX_UNITS]:
                caption.append((f"{unit} {ACTION_UNIT_WORDS.get(unit, '')}", _INK))
        _write(picture, caption, left, bottom + thickness, line)

    def _draw_trace(self, chart: Image, line: int) -> None:
        height, width = chart.shape[:2]
        now_s = self._history[-1][0]

        def across(time_s: float) -> int:
            return round((1 - (now_s - time_s) / _TRACE_S) * (width - 1))

        for event, _ in self._events:
            shade = np.add(np.multiply(_colour(event.face_id), 0.25), np.multiply(_PAPER, 0.75))
            chart[:, max(across(event.onset_s), 0) : max(across(event.offset_s), 0)] = shade
        for face_id, curve in self._curves():
            points = [(across(t), (1 - motion_height(m)) * (height - 2)) for t, m in curve]
            polyline = np.array(points).round().astype(np.int32)
            thickness = max(line // 12, 1)
            cv2.polylines(chart, [polyline], False, _colour(face_id), thickness, cv2.LINE_AA)

    def _curves(self) -> list[tuple[int, list[tuple[float, float]]]]:
        """Each unbroken stretch of a face's (time, motion)."""
        curves, latest = [], dict[int, list[tuple[float, float]]]()
        for time_s, faces in self._history:
            for face in faces:
                curve = latest.get(face.face_id)
                if curve is None or time_s - curve[-1][0] > MAX_GAP_S:
                    curve = latest[face.face_id] = []
                    curves.append((face.face_id, curve))
                curve.append((time_s, face.motion))
        return curves


def _colour(face_id: int) -> _Colour:
    return _FACE_COLOURS[face_id % len(_FACE_COLOURS)]


def _write(picture: Image, lines: list[tuple[str, _Colour]], x: int, y: int, line: int) -> None:
    """Lines of text on a dark ground, moved as far as they need to be to stay in the picture."""
    size, weight, margin = line / 40, max(line // 20, 1), line // 4
    widths = [cv2.getTextSize(text, _FONT, size, weight)[0][0] + 2 * margin for text, _ in lines]
    x = max(min(x, picture.shape[1] - max(widths, default=0)), 0)
    y = max(min(y, len(picture) - line * len(lines)), 0)
    for (text, colour), width in zip(lines, widths, strict=True):
        cv2.rectangle(picture, (x, y), (x + width, y + line), _PAPER, cv2.FILLED)
        origin = (x + margin, y + line * 3 // 4)
        cv2.putText(picture, text, origin, _FONT, size, colour, weight, cv2.LINE_AA)
        y += line
