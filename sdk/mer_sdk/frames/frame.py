"""One timed picture."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property

from mer_sdk.arrays import Image
from mer_sdk.frames.images import to_bgr, to_grey

MAX_GAP_S = 0.5
"""Frames that are farther apart than this are not one stretch of footage."""


@dataclass(frozen=True, eq=False)
class Frame:
    """One upright picture of a source. Its arrays may be shared: copy one before drawing on it.

    Attributes:
        index: Its number, counted from 0.
        time_s: Seconds since the source's first frame.
        grey: Its brightness, which is all that spotting needs.
        make_colour: Makes `colour`. It is called at most once, and only if that is asked for.
        retimed: Its own timestamp was missing, repeated or out of order, and has been replaced.
        live: It comes from a camera, and not from a recording.
        end_s: How long its source says that it lasts, if it says.
    """

    index: int
    time_s: float
    grey: Image = field(repr=False)
    make_colour: Callable[[], Image] = field(repr=False)
    retimed: bool = False
    live: bool = False
    end_s: float | None = None

    @classmethod
    def of(cls, index: int, time_s: float, image: Image, *, rgb: bool = False) -> Frame:
        """A uint8 grey, BGR or BGRA array as a frame; with `rgb`, an RGB or RGBA one."""
        return cls(index, time_s, to_grey(image, rgb=rgb), lambda: to_bgr(image, rgb=rgb))

    @cached_property
    def colour(self) -> Image:
        """The same picture as H x W x 3 BGR."""
        return self.make_colour()
