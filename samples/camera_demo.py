"""Watch a camera in a window, and act on its events. Q or Ctrl-C ends it.

Usage: python samples/camera_demo.py [INDEX | URL | PIPELINE | FILE]
"""

import sys
from contextlib import suppress

from mer_sdk import Camera, Event, MerError, Recognizer
from mer_sdk.outputs.window import Window
from mer_sdk.outputs.words import describe_movement


def on_event(event: Event) -> None:
    """Your app goes here. Keep it quick: frames that wait for half a second are dropped."""
    print(f"{event.onset_s:.2f} s, face {event.face_id}: {event.label}, {describe_movement(event)}")


def main(source: str = "0") -> None:
    camera = Camera(int(source) if source.isdecimal() else source)
    with Recognizer() as recognizer, camera, Window(camera, recognizer.device) as window:
        recognizer.warmup()
        for event in recognizer.stream().follow(camera.frames(window.poll), window.show):
            on_event(event)


if __name__ == "__main__":
    try:
        with suppress(KeyboardInterrupt):
            main(*sys.argv[1:2])
    except MerError as error:
        sys.exit(str(error))
