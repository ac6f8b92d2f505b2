"""The other tools, in an environment of their own. `timing.Peers` starts this and asks it for work.

Each request is a line of JSON, [method, file], and each answer is the seconds that it took.
"""

import json
import sys
import time

import cv2
import mediapipe
import numpy as np

cv2.setNumThreads(1)
FLOWS = {
    "DualTVL1": cv2.optflow.DualTVL1OpticalFlow_create(),
    "DIS medium": cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM),
}


def face_mesh(video: str) -> float:
    """At its fastest: tracking one face, without the irises, and not counting its start."""
    with mediapipe.solutions.face_mesh.FaceMesh(max_num_faces=1, refine_landmarks=False) as mesh:
        mesh.process(np.zeros((64, 64, 3), np.uint8))
        start, found = time.perf_counter(), False
        capture = cv2.VideoCapture(video, cv2.CAP_FFMPEG, [cv2.CAP_PROP_N_THREADS, 1])
        while (frame := capture.read()[1]) is not None:
            rgb = cv2.cvtColor(frame, cv2.COLOR_BGR2RGB)
            rgb.flags.writeable = False  # spares it a copy
            found |= bool(mesh.process(rgb).multi_face_landmarks)
        seconds = time.perf_counter() - start
    assert found, f"no face in {video}"
    return seconds


def flow(method: str, file: str) -> float:
    """Replaces the file's pair of pictures with their flow."""
    first, second = np.load(file)
    start = time.perf_counter()
    result = FLOWS[method].calc(first, second, None)
    seconds = time.perf_counter() - start
    np.save(file, result)
    return seconds


for request in sys.stdin:
    method, file = json.loads(request)
    print(flow(method, file) if method in FLOWS else face_mesh(file), flush=True)
