from dataclasses import dataclass

from mer_sdk.arrays import Image


@dataclass(frozen=True, slots=True)
class Frame:
    """One upright grey picture of a source.

    Attributes:
        index: Its number, counted from 0.
        time_s: Seconds since the source's first frame.
        grey: Its pixels, which may be the decoder's own buffer: copy what you keep.
    """

    index: int
    time_s: float
    grey: Image
