"""The state of one video or camera."""

import math
from collections import defaultdict
from collections.abc import Generator
from contextlib import closing

from mer_sdk.arrays import Image
from mer_sdk.classifier import Classifier
from mer_sdk.config import Config
from mer_sdk.errors import InputError, SourceError
from mer_sdk.faces.track import Track
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.yunet import Detector
from mer_sdk.frames import Source, read_frames
from mer_sdk.frames.images import to_grey
from mer_sdk.types import Event, Face, Summary, Update
from mer_sdk.watch import OBSCURED, Watch, face_box

# At most about 100 frames a second are analysed. That puts four in the briefest expression, and
# bounds both the work and the memory of a faster camera.
_MIN_STEP_S = 0.0095


class Stream:
    """Frames go in, events come out. Get one from `Recognizer.stream`; use it from one thread."""

    def __init__(self, detector: Detector, classifier: Classifier, config: Config) -> None:
        self._classifier, self._config = classifier, config
        self._tracker = Tracker(detector, config.max_faces)
        self._watches: dict[Track, Watch] = {}
        self._faces: tuple[Face, ...] = ()
        self._frames = 0
        self._time_s = self._analysed_s = -math.inf
        self._hindrance: str | None = None
        self._seconds: defaultdict[str | None, float] = defaultdict(float)  # by hindrance

    def push(self, frame: Image, time_s: float) -> Update:
        """Take the next frame. It is not kept, so its buffer may be reused.

        Args:
            frame: A uint8 BGR, BGRA or grey picture.
            time_s: When it was captured, in seconds on any clock. It must increase.
        """
        return self._push(frame, float(time_s), self._frames)

    def flush(self) -> tuple[Event, ...]:
        """The events still under way, when no more frames will come."""
        watches, self._watches = self._watches.values(), {}
        return tuple(event for watch in watches for event in watch.flush(self._time_s))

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
            seconds=math.fsum(self._seconds.values()),
            faces=self._tracker.ids_given,
            usable_s=self._seconds.get(None, 0.0),
            unusable_s={cause: s for cause, s in self._seconds.items() if cause},
        )

    def _push(self, frame: Image, time_s: float, index: int) -> Update:
        if not self._time_s < time_s < math.inf:
            raise InputError(
                f"time_s must be finite and increase; got {time_s} after {self._time_s}"
            )
        grey = to_grey(frame)
        if self._frames:
            self._seconds[self._hindrance] += time_s - self._time_s
        self._time_s, self._frames = time_s, self._frames + 1
        if time_s - self._analysed_s < _MIN_STEP_S:
            return Update(faces=self._faces, events=())
        self._analysed_s = time_s

        tracks = self._tracker.update(grey, time_s)
        self._faces = tuple(Face(face_id=track.id, box=face_box(track.pose)) for track in tracks)
        visible = [track for track in tracks if not track.misses]
        events = []
        for track in [track for track in self._watches if track not in visible]:
            events += self._watches.pop(track).flush(time_s)
        for track in visible:
            if track not in self._watches:
                self._watches[track] = Watch(track, self._classifier, self._config.sensitivity)
            events += self._watches[track].push(time_s, index)

        hindrances = [watch.hindrance for watch in self._watches.values()]
        if hindrances:
            self._hindrance = hindrances[0] if all(hindrances) else None
        else:
            self._hindrance = OBSCURED if tracks else "no face"
        return Update(faces=self._faces, events=tuple(events))
