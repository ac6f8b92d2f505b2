"""Notices what a video has lost. FFmpeg steps over most damage without raising an error."""

import av
from av.container import InputContainer

_END_TOLERANCE_S = 0.5
_AVI_TOLERANCE_FRAMES = 3
_TS_PACKET_SIZES = (188, 192, 204)
# In these, packets follow one another with little between them, so skipped bytes show.
_TIGHTLY_PACKED = {"matroska,webm", "flv"}
_LEAST_HOLE_BYTES, _LEAST_HOLE_S = 1024, 0.2


class Damage:
    """Is shown each packet of every stream, and compares them with what the container promised.

    Attributes:
        found: Something was skipped. The reader adds what the decoder refuses.
        broke_off: Reading failed before the end. The reader sets it.
        declared_s: The length that the header gives, or 0.
    """

    def __init__(self, container: InputContainer, video: av.VideoStream) -> None:
        self.found = self.broke_off = False
        self.declared_s = (container.duration or 0) / av.time_base
        self._tolerance_s = _END_TOLERANCE_S
        self._format, self._size = container.format.name, max(container.size or 0, 0)
        if self._format == "avi" and video.time_base:  # its duration shrinks with the file
            self.declared_s = float(video.frames * video.time_base)
            self._tolerance_s = _AVI_TOLERANCE_FRAMES / float(video.guessed_rate or 30)
        self._end_s = 0.0  # on the container's clock
        self._end_byte: int | None = None

    def check(self, packet: "av.Packet[av.stream.Stream]") -> None:
        self.found |= packet.is_corrupt
        if packet.pts is None or not (tick_s := float(packet.time_base or 0)):
            return
        start_s = packet.pts * tick_s
        if self._format in _TIGHTLY_PACKED and packet.pos is not None:
            skipped = packet.pos - (self._end_byte or packet.pos)
            self.found |= skipped > _LEAST_HOLE_BYTES and start_s - self._end_s > _LEAST_HOLE_S
            self._end_byte = packet.pos + packet.size
        self._end_s = max(self._end_s, start_s + (packet.duration or 0) * tick_s)

    def verdict(self, frames: int, last_s: float) -> str | None:
        """What was lost, once everything has been read; None if nothing was."""
        read = f"read {frames} frames, up to {last_s:.1f} s"
        if self.declared_s > self._end_s + self._tolerance_s:
            return f"cut short; {read} of {self.declared_s:.1f} s"
        # A transport stream declares nothing, but is made of whole packets.
        ragged = self._format == "mpegts" and all(self._size % size for size in _TS_PACKET_SIZES)
        if ragged or self.broke_off:
            return f"cut short; {read}"
        return f"damaged; {read}" if self.found else None
