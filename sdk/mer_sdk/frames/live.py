"""Frames as they happen: captured on a thread of their own, and dropped if they have to wait."""

from __future__ import annotations

import logging
import math
import statistics
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace

from mer_sdk.errors import InputError, SourceError
from mer_sdk.frames.frame import Frame
from mer_sdk.frames.naming import Source, describe, is_url
from mer_sdk.frames.reading import read_frames

_MAX_WAITING_PIXELS = 128_000_000  # two seconds of 1080p at 30 frames a second
_POLL_S = 0.05
_RETRY_EVERY_S = 0.5

_log = logging.getLogger(__name__)


class Camera:
    """A live source that does not wait for its reader. A recording is played at its true speed.

        with Camera(0) as camera:
            for frame in camera:
                update = stream.push_frame(frame)

    Args:
        source: A camera's index or device file, a URL, a GStreamer pipeline, or a recording.
        fps: A frame folder's rate.
        max_delay_s: A frame that has waited longer is dropped when a newer one comes.
        reconnect_s: How long to keep trying after a network stream is lost.

    Attributes:
        dropped: How many frames were captured but never handed out.
        reconnects: How often a lost stream has come back.
    """

    def __init__(
        self,
        source: Source = 0,
        *,
        fps: float | None = None,
        max_delay_s: float = 0.5,
        reconnect_s: float = 30,
    ) -> None:
        if not (max_delay_s >= 0 and reconnect_s >= 0):
            raise InputError("max_delay_s and reconnect_s must be 0 or more")
        self.name = describe(source)
        self.dropped = self.reconnects = 0
        self._max_delay_s = max_delay_s
        self._changed = threading.Condition()
        self._waiting: deque[tuple[float, Frame]] = deque()  # with when each arrived
        self._taken: deque[float] = deque(maxlen=60)  # when the latest were handed out
        self._delays: deque[float] = deque(maxlen=60)
        self._stopped = self._ended = False
        self._error: Exception | None = None
        self._thread = threading.Thread(
            target=self._capture, args=(source, fps, reconnect_s), name="mer-capture", daemon=True
        )

    @property
    def fps(self) -> float:
        """How many frames a second have been handed out of late."""
        taken = self._taken
        return (len(taken) - 1) / (taken[-1] - taken[0]) if len(taken) > 1 else 0.0

    @property
    def delay_s(self) -> float:
        """How long a frame has taken of late, from arriving to the reader's asking for the next."""
        return statistics.fmean(self._delays or [0])

    def frames(self, while_waiting: Callable[[], object] = lambda: None) -> Iterator[Frame]:
        """Start capturing, and give frames until the source ends or `stop` is called.

        Args:
            while_waiting: Called now and then while none come, as a window needs to stay alive.

        Raises:
            SourceError: The source cannot be opened, or was lost for good.
        """
        if self._thread.ident is None:
            self._thread.start()
        while not self._stopped:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._ended, _POLL_S)
                oldest, ended = self._waiting.popleft() if self._waiting else None, self._ended
            if oldest:
                arrived, frame = oldest
                self._taken.append(time.perf_counter())
                yield frame
                self._delays.append(time.perf_counter() - arrived)
            elif self._error and ended:
                raise self._error
            elif ended:
                return
            else:
                while_waiting()

    def stop(self) -> None:
        """End `frames` after the current one. Safe from any thread, and from a signal handler."""
        self._stopped = True

    def close(self) -> None:
        """Stop, and let go of the source. A stalled one is left to time out by itself."""
        self.stop()
        if self._thread.is_alive():
            self._thread.join(timeout=1)

    def __iter__(self) -> Iterator[Frame]:
        return self.frames()

    def __enter__(self) -> Camera:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _capture(self, source: Source, fps: float | None, reconnect_s: float) -> None:
        try:
            self._relay(source, fps, reconnect_s)
        except Exception as error:  # raised again in the reader's thread
            self._error = error
        with self._changed:
            self._ended = True
            self._changed.notify()

    def _relay(self, source: Source, fps: float | None, reconnect_s: float) -> None:
        """Play the source. Play a network stream again and again, on one clock and one count."""
        last: Frame | None = None
        heard = -math.inf
        while not self._stopped:
            before = last
            try:
                for last in self._play(source, fps, before, heard):
                    heard = self._put(last)
            except SourceError:
                if not _may_return(source, last):
                    raise
            if self._stopped or not _may_return(source, last):
                return
            if last is not before:
                deadline = time.perf_counter() + reconnect_s
            if time.perf_counter() >= deadline:
                raise SourceError(f"{self.name}: lost, and not back within {reconnect_s:g} s")
            if last is not before:
                _log.warning("%s: lost; trying again for %g s", self.name, reconnect_s)
            self._sleep_until(time.perf_counter() + _RETRY_EVERY_S)

    def _play(
        self, source: Source, fps: float | None, before: Frame | None, heard: float
    ) -> Iterator[Frame]:
        """One connection's frames, numbered and timed to follow `before`, which came at `heard`."""
        with closing(read_frames(source, fps)) as frames:
            for count, frame in enumerate(frames):
                if count == 0:
                    start = time.perf_counter()
                    self.reconnects += before is not None
                if not frame.live:
                    self._sleep_until(start + frame.time_s)
                if self._stopped:
                    return
                if before:
                    time_s = before.time_s + (start - heard) + frame.time_s
                    frame = replace(frame, index=before.index + 1 + frame.index, time_s=time_s)
                yield frame

    def _put(self, frame: Frame) -> float:
        """Queue a frame at the cost of any that are too old or too many. Returns the time."""
        now, room = time.perf_counter(), _MAX_WAITING_PIXELS // frame.grey.size
        with self._changed:
            waiting = self._waiting
            while waiting and (now - waiting[0][0] > self._max_delay_s or len(waiting) >= room):
                waiting.popleft()
                self.dropped += 1
            waiting.append((now, frame))
            self._changed.notify()
        return now

    def _sleep_until(self, moment: float) -> None:
        while not self._stopped and (left := moment - time.perf_counter()) > 0:
            time.sleep(min(left, _POLL_S))


def _may_return(source: Source, last: Frame | None) -> bool:
    """A URL that never gave a frame is more likely mistyped than down."""
    return is_url(source) and last is not None and last.live
