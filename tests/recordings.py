"""Video files and streams for tests, and invented results."""

import sys
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import cv2  # noqa: F401 (before PyAV, or windows hang)

# isort: split
import av

from footage import SAMPLE
from mer_sdk import Box, Event

MER = Path(sys.executable).with_name("mer")
HOSTILE = "=cmd|<b>x.mp4"


def remux(path, seconds=None, **options):
    """The sample, or its beginning, in another container."""
    with av.open(str(SAMPLE)) as source, av.open(str(path), "w", options=options) as target:
        stream = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.dts is not None and packet.dts * packet.time_base < (seconds or 99):
                packet.stream = stream
                target.mux(packet)
    return path


def encode(path, pictures, codec="libx264"):
    """BGR pictures at 30 a second."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate=30, options={"g": "10", "threads": "1"})
        encoder = stream.codec_context
        encoder.height, encoder.width = pictures[0].shape[:2]
        encoder.pix_fmt = {"mjpeg": "yuvj420p", "png": "rgb24"}.get(codec, "yuv420p")
        for picture in pictures:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="bgr24")))
        container.mux(stream.encode())
    return path


@contextmanager
def streaming(*broadcasts, sized=False):
    """A server on loopback, whose URL holds a password. Each connection gets the next file.

    Unless `sized`, it gives no length, as a camera does. When the files run out it answers 503.
    """
    remaining = list(broadcasts)

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            data = remaining.pop(0).read_bytes() if remaining else b""
            self.send_response(200 if data else 503)
            if sized:
                self.send_header("Content-Length", len(data))
            self.end_headers()
            with suppress(ConnectionError):
                self.wfile.write(data)

        def log_message(self, *arguments):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.02]).start()
        try:
            yield f"http://me:hunter2@127.0.0.1:{server.server_port}/live?key=hunter2"
        finally:
            server.shutdown()


def event(onset_s, seconds=0.3, *, label="positive", face_id=0, confidence=0.9):
    times = {"onset": onset_s, "apex": onset_s + seconds / 2, "offset": onset_s + seconds}
    return Event(
        label=label,
        confidence=confidence,
        scores={label: confidence},
        action_units={"AU6": 0.6, "AU12": 0.8, "AU4": 0.1},
        face_id=face_id,
        kind="micro" if seconds <= 0.5 else "macro",
        **{f"{name}_s": time_s for name, time_s in times.items()},
        **{f"{name}_frame": round(30 * time_s) for name, time_s in times.items()},
        box=Box(x=-4, y=2, width=100, height=130),
        amplitude=0.03,
        emitted_s=onset_s + seconds + 0.2,
        truncated=False,
    )
