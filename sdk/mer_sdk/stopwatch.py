"""Where a stream's time goes, on this machine and this footage."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from mer_sdk.frames import Frame
from mer_sdk.recognizer import Recognizer
from mer_sdk.stream import Stream

_READING, _FINDING = "reading frames", "finding faces"
_FOLLOWING, _JUDGING = "following faces, spotting", "flow and network"


@dataclass(frozen=True, kw_only=True)
class Timings:
    """All in seconds.

    Attributes:
        stages: The time spent in each.
        waits: How long each frame's push took.
        footage_s: How long the frames last.
        judged: How many movements went to the network, whether or not they became events.
    """

    stages: dict[str, float]
    waits: list[float]
    footage_s: float
    judged: int


def time_stages(recognizer: Recognizer, frames: Iterable[Frame]) -> Timings:
    """Run a warm stream over the frames."""
    recognizer.warmup()
    laps: defaultdict[str, list[float]] = defaultdict(list)
    detector: Any = _Timed(recognizer.detector, "detect", laps[_FINDING])
    classifier: Any = _Timed(recognizer.classifier, "of_clip", laps[_JUDGING])
    stream = Stream(detector, classifier, recognizer.config)
    waits: list[float] = []
    read, push = _timing(next, laps[_READING]), _timing(stream.push_frame, waits)
    remaining = iter(frames)
    while frame := read(remaining, None):
        push(frame)

    stages = {stage: sum(laps[stage]) for stage in (_READING, _FINDING, _FOLLOWING, _JUDGING)}
    stages[_FOLLOWING] = sum(waits) - stages[_FINDING] - stages[_JUDGING]
    return Timings(
        stages=stages, waits=waits, footage_s=stream.summary.seconds, judged=len(laps[_JUDGING])
    )


class _Timed:
    """The same object, with one method timed."""

    def __init__(self, inner: object, method: str, laps: list[float]) -> None:
        self._inner = inner
        setattr(self, method, _timing(getattr(inner, method), laps))

    def __getattr__(self, name: str) -> Any:
        return getattr(self._inner, name)


def _timing(function: Callable[..., Any], laps: list[float]) -> Callable[..., Any]:
    def timed(*arguments: Any) -> Any:
        start = time.perf_counter()
        result = function(*arguments)
        laps.append(time.perf_counter() - start)
        return result

    return timed
