"""A container's timestamps as seconds that start at 0 and always increase."""

import math
from collections.abc import Iterable, Iterator
from typing import TypeVar

from mer_sdk.errors import InputError
from mer_sdk.frames.frame import MAX_GAP_S

_T = TypeVar("_T")


def require_rate(name: str, fps: float | None) -> float:
    """The rate of a source that has no timestamps. It is never guessed."""
    if fps is None:
        raise InputError(f"{name}: it has no timestamps, so give its frame rate (--fps)")
    if not 0 < fps < math.inf:
        raise InputError(f"fps must be above 0, got {fps}")
    return fps


def keep_time(
    stamped: Iterable[tuple[_T, float | None]], period_s: float
) -> Iterator[tuple[_T, float, bool]]:
    """Each item with its time, and whether that had to be repaired. Sound stamps are kept."""
    time_s, zero_s, last_s = -period_s, math.inf, -math.inf
    for item, stamp_s in _without_strays(iter(stamped)):
        if stamp_s is None:
            time_s, repaired = time_s + period_s, True
        elif stamp_s - zero_s < time_s - MAX_GAP_S:  # the clock starts, or starts again
            time_s += period_s
            zero_s, repaired = stamp_s - time_s, time_s > 0
        elif repaired := stamp_s - zero_s <= time_s:
            # Stamps that are advancing again are given the chance to catch up.
            time_s += period_s / 2 if stamp_s > last_s else period_s
        else:
            time_s = stamp_s - zero_s
        last_s = last_s if stamp_s is None else stamp_s
        yield item, time_s, repaired


def _without_strays(
    stamped: Iterator[tuple[_T, float | None]],
) -> Iterator[tuple[_T, float | None]]:
    """Blank each stamp that leaps away alone. Only a leap has to wait for the next item."""
    last_s, current = None, next(stamped, None)
    while current:
        item, stamp_s = current
        if leaps := _apart(last_s, stamp_s):
            current = next(stamped, None)
            if current and current[1] is not None and not _apart(last_s, current[1]):
                stamp_s = None
        yield item, stamp_s
        last_s = last_s if stamp_s is None else stamp_s
        if not leaps:
            current = next(stamped, None)


def _apart(first_s: float | None, second_s: float | None) -> bool:
    return first_s is not None and second_s is not None and abs(second_s - first_s) > MAX_GAP_S
