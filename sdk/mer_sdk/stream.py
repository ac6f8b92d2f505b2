"""The state of one video or camera."""

import math
from collections import Counter
from collections.abc import Generator
from contextlib import closing
from dataclasses import asdict

import numpy as np

from mer_sdk.arrays import Image
from mer_sdk.classifier import Classifier
from mer_sdk.config import Config
from mer_sdk.errors import InputError, SourceError
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.track import Track
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.yunet import Detector
from mer_sdk.frames import Source, read_frames
from mer_sdk.frames.images import to_grey
from mer_sdk.spotting.history import Moment, Movement
from mer_sdk.spotting.signal import CHANNELS, measure_step
from mer_sdk.spotting.spotter import Spotter
from mer_sdk.types import MICRO_MAX_S, Box, Event, Face, Summary, Update

# At most about 100 frames a second are analysed. That puts four in the briefest expression, and
# bounds both the work and the memory of a faster camera.
_MIN_STEP_S = 0.0095
_MIN_PRESENCE = 0.5  # a movement is an event if the model finds an expression likelier than not
_USABLE = "usable"


class Stream:
    """Frames go in, events come out. Get one from `Recognizer.stream`; use it from one thread."""

    def __init__(self, detector: Detector, classifier: Classifier, config: Config) -> None:
        self._classifier, self._config = classifier, config
        self._tracker = Tracker(detector, config.max_faces)
        self._spotters: dict[Track, Spotter] = {}
        self._faces: tuple[Face, ...] = ()
        self._frames = 0
        self._time_s = self._analysed_s = -math.inf
        self._state = "no face"
        self._seconds: Counter[str] = Counter()

    def push(self, frame: Image, time_s: float) -> Update:
        """Take the next frame. It is not kept, so its buffer may be reused.

        Args:
            frame: A uint8 BGR, BGRA or grey picture.
            time_s: When it was captured, in seconds on any clock. It must increase.
        """
        return self._push(frame, float(time_s), self._frames)

    def flush(self) -> tuple[Event, ...]:
        """The events still under way, when no more frames will come."""
        return tuple(event for track in list(self._spotters) for event in self._release(track))

    def read(self, source: Source, *, fps: float | None = None) -> Generator[Event, None, None]:
        """Push all of a source's frames, then flush. See `Recognizer.recognize`."""
        try:
            with closing(read_frames(source, fps, self._config.threads)) as frames:
                for frame in frames:
                    yield from self._push(frame.grey, frame.time_s, frame.index).events
        except SourceError:
            yield from self.flush()
            raise
        yield from self.flush()

    @property
    def summary(self) -> Summary:
        return Summary(
            frames=self._frames,
            seconds=float(self._seconds.total()),
            faces=self._tracker.ids_given,
            usable_s=float(self._seconds[_USABLE]),
            unusable_s={cause: s for cause, s in self._seconds.most_common() if cause != _USABLE},
        )

    def _push(self, frame: Image, time_s: float, index: int) -> Update:
        if not self._time_s < time_s < math.inf:
            raise InputError(
                f"time_s must be finite and increase; got {time_s} after {self._time_s}"
            )
        grey = to_grey(frame)
        if self._frames:
            self._seconds[self._state] += time_s - self._time_s  # type: ignore[assignment]
        self._time_s, self._frames = time_s, self._frames + 1
        if time_s - self._analysed_s < _MIN_STEP_S:
            return Update(faces=self._faces, events=())
        self._analysed_s = time_s

        tracks = self._tracker.update(grey, time_s)
        self._faces = tuple(Face(face_id=track.id, box=_box(track.pose)) for track in tracks)
        clear = [track for track in tracks if not track.misses]
        events = []
        for track in [track for track in self._spotters if track not in clear]:
            events += self._release(track)
        for track in clear:
            events += self._label(track, self._spot(track, Moment(time_s, index, track.patch)))

        if clear:
            speaking = all(self._spotters[track].speaking for track in clear)
            self._state = "speech" if speaking else _USABLE
        else:
            self._state = "face covered or turned" if tracks else "no face"
        return Update(faces=self._faces, events=tuple(events))

    def _spot(self, track: Track, moment: Moment) -> list[Movement]:
        if track not in self._spotters or track.previous is None:
            self._spotters[track] = Spotter(self._config.sensitivity)
            return self._spotters[track].push(moment, np.zeros(CHANNELS), 0)
        step = measure_step(track.previous, track.view)
        return self._spotters[track].push(moment, step, track.velocity / track.pose.scale)

    def _release(self, track: Track) -> list[Event]:
        return self._label(track, self._spotters.pop(track).flush())

    def _label(self, track: Track, movements: list[Movement]) -> list[Event]:
        events = []
        for movement in movements:
            onset, apex, offset = movement.onset, movement.apex, movement.offset
            prediction, presence = self._classifier.of_pair(
                onset.patch, movement.telling.patch, brows_only=movement.brows_only
            )
            if presence < _MIN_PRESENCE:
                continue
            event = Event(
                **asdict(prediction),
                face_id=track.id,
                kind="micro" if round(movement.duration_s, 6) <= MICRO_MAX_S else "macro",
                onset_s=onset.time_s,
                apex_s=apex.time_s,
                offset_s=offset.time_s,
                onset_frame=onset.frame,
                apex_frame=apex.frame,
                offset_frame=offset.frame,
                box=_box(apex.patch.frame_pose),
                amplitude=movement.amplitude,
                emitted_s=self._time_s,
                truncated=movement.truncated,
            )
            events.append(event)
        return events


def _box(pose: Pose) -> Box:
    centre, unit = pose(0.35j), abs(pose.scale)
    return Box(
        x=round(centre.real - 1.1 * unit),
        y=round(centre.imag - 1.4 * unit),
        width=round(2.2 * unit),
        height=round(2.8 * unit),
    )
