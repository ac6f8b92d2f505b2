"""A face at one time, and a bounded record of its recent past."""

from collections import deque
from dataclasses import dataclass
from typing import Generic, TypeVar

from mer_sdk.faces.patch import Patch

# The oldest age and the least step, in seconds. Brief movements are judged soon after they end, so
# only slow ones reach back into the thinner part.
_RECENT, _EARLIER = (1.2, 0.0095), (4.5, 0.095)


@dataclass(frozen=True, slots=True, eq=False)
class Moment:
    """A face in one frame."""

    time_s: float
    frame: int
    patch: Patch


_M = TypeVar("_M", bound=Moment)


class Reel(Generic[_M]):
    """The last few seconds of one face, in at most about 160 frames."""

    def __init__(self) -> None:
        self._recent: deque[_M] = deque()
        self._earlier: deque[_M] = deque()

    def append(self, moment: _M) -> None:
        _admit(self._recent, moment, _RECENT[1])
        while self._recent[0].time_s < moment.time_s - _RECENT[0]:
            _admit(self._earlier, self._recent.popleft(), _EARLIER[1])
        while self._earlier and self._earlier[0].time_s < moment.time_s - _EARLIER[0]:
            self._earlier.popleft()

    def moments(self) -> tuple[_M, ...]:
        return (*self._earlier, *self._recent)


def _admit(moments: deque[_M], moment: _M, least_step_s: float) -> None:
    if not moments or moment.time_s - moments[-1].time_s >= least_step_s:
        moments.append(moment)
