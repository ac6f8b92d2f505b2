"""The state of one video or camera."""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Generator, Iterable

from mer_sdk.arrays import Image
from mer_sdk.classifier import Classifier
from mer_sdk.config import Config
from mer_sdk.errors import InputError, SourceError
from mer_sdk.faces.track import Track
from mer_sdk.faces.tracker import Tracker
from mer_sdk.faces.yunet import Detector
from mer_sdk.frames import Camera, Frame, Source, read_frames
from mer_sdk.frames.frame import MAX_GAP_S
from mer_sdk.frames.naming import is_device
from mer_sdk.types import Event, Face, Summary, Update
from mer_sdk.watch import OBSCURED, Candidate, Watch, face_box

# At most about 100 frames a second are analysed. That puts four in the briefest expression, and
# bounds both the work and the memory of a faster camera.
_MIN_STEP_S = 0.0095
_MAX_WAIT_S = 0.5
_GAPS_BEFORE_WARNING = 10

NO_FACE = "no face"
GAP = "frames too far apart"

_log = logging.getLogger(__name__)


class Stream:
    """Frames go in, events come out. Get one from `Recognizer.stream`; use it from one thread."""

    def __init__(self, detector: Detector, classifier: Classifier, config: Config) -> None:
        self._classifier, self._config = classifier, config
        self._tracker = Tracker(detector, config.max_faces)
        self._watches: dict[Track, Watch] = {}
        self._waiting: list[tuple[float, Candidate]] = []
        self._faces: tuple[Face, ...] = ()
        self._frames = self._dropped = self._retimed = self._gaps = 0
        self._time_s = self._analysed_s = -math.inf
        self._seconds: defaultdict[str | None, float] = defaultdict(float)  # by hindrance

    def push(self, frame: Image, time_s: float, *, rgb: bool = False) -> Update:
        """Take the next picture. It is not kept, so its buffer may be reused.

        Args:
            frame: A uint8 BGR, BGRA or grey picture.
            time_s: When it was captured, in seconds on any clock. It must increase.
            rgb: The picture is RGB or RGBA.
        """
        try:
            time_s = float(time_s)
        except (TypeError, ValueError, OverflowError):
            raise InputError(f"time_s must be a number of seconds, got {time_s!r}") from None
        return self.push_frame(Frame.of(self._frames, time_s, frame, rgb=bool(rgb)))

    def push_frame(self, frame: Frame) -> Update:
        """The same for a frame that the SDK has read, which knows its own time and number."""
        self._count(frame)
        if frame.time_s - self._analysed_s >= _MIN_STEP_S:
            self._analysed_s = frame.time_s
            tracks = self._tracker.update(frame.grey, frame.time_s)
            candidates = self._watch([track for track in tracks if not track.misses], frame)
            self._waiting.extend((frame.time_s, candidate) for candidate in candidates)
            self._faces = tuple(map(self._face, tracks))
        # One a frame, so that many faces moving at once do not hold up the caller.
        overdue = sum(frame.time_s - since_s > _MAX_WAIT_S for since_s, _ in self._waiting)
        return Update(faces=self._faces, events=self._judge(max(overdue, 1)))

    def flush(self) -> tuple[Event, ...]:
        """The events still under way, when no more frames will come."""
        watches, self._watches = self._watches.values(), {}
        for watch in watches:
            self._waiting.extend((self._time_s, each) for each in watch.flush(self._time_s))
        return self._judge(len(self._waiting))

    def read(self, source: Source, *, fps: float | None = None) -> Generator[Event, None, None]:
        """Push all of a source's frames, then flush. See `Recognizer.recognize`."""
        # A camera's frames are timed as they arrive, so they cannot be left waiting for an event.
        threads = self._config.threads
        frames = Camera(source) if is_device(source) else read_frames(source, fps, threads)
        try:
            yield from self.follow(frames)
        finally:
            frames.close()

    def follow(
        self, frames: Iterable[Frame], on_frame: Callable[[Frame, Update], object] | None = None
    ) -> Generator[Event, None, None]:
        """Push these frames, then flush, even if their source fails. `on_frame` sees each step."""
        try:
            for frame in frames:
                update = self.push_frame(frame)
                yield from update.events
                if on_frame:
                    on_frame(frame, update)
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
            dropped_frames=self._dropped,
            retimed_frames=self._retimed,
        )

    def _count(self, frame: Frame) -> None:
        """Book the time since the last frame, or refuse this one and change nothing."""
        if not self._time_s < frame.time_s < math.inf:
            raise InputError(
                f"time_s must be finite and increase; got {frame.time_s} after {self._time_s}"
            )
        if self._frames:
            step_s = frame.time_s - self._time_s
            is_gap = step_s > MAX_GAP_S
            self._seconds[GAP if is_gap else self._hindrance()] += step_s
            self._gaps += is_gap
            if self._gaps == self._frames == _GAPS_BEFORE_WARNING:
                _log.warning("frames %g s apart show no movement: is the time in seconds?", step_s)
        self._time_s = frame.time_s
        self._dropped = max(self._dropped, frame.index - self._frames)
        self._frames += 1
        self._retimed += frame.retimed

    def _hindrance(self) -> str | None:
        """Why no face can be judged in full just now."""
        hindrances = [face.hindrance for face in self._faces] or [NO_FACE]
        return hindrances[0] if all(hindrances) else None

    def _watch(self, visible: list[Track], frame: Frame) -> list[Candidate]:
        """Give each visible face's watch the frame, and end the watches of the others."""
        candidates = []
        for track in [track for track in self._watches if track not in visible]:
            candidates += self._watches.pop(track).flush(frame.time_s)
        for track in visible:
            if track not in self._watches:
                self._watches[track] = Watch(track, self._classifier, self._config)
            candidates += self._watches[track].push(frame)
        return candidates

    def _judge(self, count: int) -> tuple[Event, ...]:
        """The events among the `count` candidates that have waited longest."""
        taken, self._waiting = self._waiting[:count], self._waiting[count:]
        return tuple(event for _, candidate in taken if (event := candidate(self._time_s)))

    def _face(self, track: Track) -> Face:
        watch = self._watches.get(track)
        return Face(
            face_id=track.id,
            box=face_box(track.pose),
            motion=watch.trace.motion if watch else 0.0,
            hindrance=watch.hindrance if watch else OBSCURED,
        )
