"""Push frames that your own code has decoded. OpenCV stands in for that code here.

Usage: python samples/push_frames.py VIDEO
"""

import sys

import cv2

from mer_sdk import Recognizer


def main(video: str) -> None:
    capture = cv2.VideoCapture(video)
    if not capture.isOpened():
        sys.exit(f"{video}: cannot be opened")
    with Recognizer() as recognizer:
        stream, events = recognizer.stream(), []
        while (frame := capture.read()[1]) is not None:
            # The time of capture, in seconds. For RGB frames, add rgb=True.
            update = stream.push(frame, capture.get(cv2.CAP_PROP_POS_MSEC) / 1000)
            events += update.events
        events += stream.flush()  # those that were still under way

    for event in events:
        print(f"{event.onset_s:.2f} to {event.offset_s:.2f} s: {event.kind} {event.label}")
    print(f"{stream.summary.usable_s:.1f} of {stream.summary.seconds:.1f} s were usable")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
