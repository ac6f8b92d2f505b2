"""Live sources. Where no frame may be dropped, any delay is allowed: the machine may be busy."""

import itertools
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import asdict

import cv2
import numpy as np
import pytest
from PIL import ImageGrab

from footage import ROOT, SAMPLE, mer
from mer_sdk import Camera
from mer_sdk.errors import SetupError, SourceError
from recordings import MER, encode, remux, streaming

PATIENT = ["--max-delay", "600", "--threads", "1"]
NO_DISPLAY = {name: value for name, value in os.environ.items() if "DISPLAY" not in name}


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """One second of a grey wall, as a transport stream."""
    path = tmp_path_factory.mktemp("live") / "second.ts"
    return encode(path, np.full((30, 48, 64, 3), 128, np.uint8))


class Webcam:
    """Stands in for cv2.VideoCapture on a camera that is unplugged after ten frames."""

    def __init__(self):
        self.left, self.settings, self.is_open = 10, {}, True

    def set(self, name, value):
        self.settings[name] = value

    def isOpened(self):  # noqa: N802
        return self.is_open

    def read(self):
        self.left -= 1
        return (True, np.zeros((48, 64, 3), np.uint8)) if self.left >= 0 else (False, None)

    def release(self):
        self.is_open = False


def test_a_camera_is_asked_for_speed_and_named_when_it_is_unplugged(recognizer, monkeypatch):
    webcam = Webcam()
    monkeypatch.setattr(cv2, "VideoCapture", lambda index: webcam)
    stream = recognizer.stream()
    with pytest.raises(SourceError, match="camera 2: stopped after 10 frames"):
        list(stream.read(2))
    assert stream.summary.frames + stream.summary.dropped_frames == 10
    assert webcam.settings[cv2.CAP_PROP_FPS] >= 240
    assert not webcam.is_open


def test_a_camera_that_is_not_there_is_one_line():
    done = mer("camera", "/dev/video987", env=NO_DISPLAY)
    assert done.returncode == 1
    assert re.fullmatch(r"mer: /dev/video987: cannot be opened.*\n", done.stderr)


def test_a_pipeline_needs_its_sink_and_gstreamer(monkeypatch):
    monkeypatch.setattr(cv2.videoio_registry, "hasBackend", lambda backend: False)
    with pytest.raises(SourceError, match=r"pipeline videotestsrc: .* appsink"):
        list(Camera("videotestsrc ! videoconvert"))
    with pytest.raises(SetupError, match="no GStreamer"):
        list(Camera("videotestsrc ! videoconvert ! appsink"))


def test_a_recording_is_played_no_faster_than_it_was_made(second):
    start = time.perf_counter()
    with Camera(second, max_delay_s=600) as camera:
        early = [frame.time_s > time.perf_counter() - start for frame in camera]
    assert (early, camera.dropped) == ([False] * 30, 0)


def test_a_slow_reader_gets_the_newest_frames_and_the_rest_are_counted(recognizer, second):
    stream, indices = recognizer.stream(), []
    with Camera(second, max_delay_s=0) as camera:
        for frame in camera:
            stream.push_frame(frame)
            indices.append(frame.index)
            while not camera.dropped:
                time.sleep(0.01)
    assert indices[-1] == 29
    assert camera.dropped == stream.summary.dropped_frames == 30 - len(indices) > 0


def test_waiting_frames_are_bounded_however_patient_the_reader(tmp_path):
    large = encode(tmp_path / "large.ts", [np.zeros((2160, 3840, 3), np.uint8)] * 20, "mpeg2video")
    with streaming(large) as url, Camera(url, max_delay_s=600, reconnect_s=20) as camera:
        deadline = time.monotonic() + 60
        next(iter(camera))
        while not camera.dropped and time.monotonic() < deadline:
            time.sleep(0.01)
    assert camera.dropped


def test_a_lost_stream_comes_back_on_the_same_clock(second, caplog):
    frames = []
    with streaming(second, second) as url, Camera(url, max_delay_s=600, reconnect_s=20) as camera:
        frames.extend(itertools.islice(camera, 60))
    assert [frame.index for frame in frames] == list(range(60))
    assert all(a.time_s < b.time_s for a, b in itertools.pairwise(frames))
    assert camera.reconnects == 1
    assert "lost; trying again" in caplog.text
    assert "hunter2" not in caplog.text


def test_a_recording_behind_a_url_is_played_once(second):
    with streaming(second, second, sized=True) as url, Camera(url, max_delay_s=600) as camera:
        assert len(list(camera)) == 30


def test_a_stream_gives_the_files_events_and_keeps_its_password(recognizer, tmp_path):
    with streaming(remux(tmp_path / "sample.ts")) as url:
        done = mer("camera", url, "--format", "jsonl", "--reconnect", 0.1, *PATIENT, env=NO_DISPLAY)
    printed = [json.loads(line) for line in done.stdout.splitlines()]
    expected = [asdict(event) for event in recognizer.recognize(SAMPLE)]
    assert len(expected) == 4
    assert [{**row, "source": None} for row in printed] == [{**e, "source": None} for e in expected]
    assert done.returncode == 1
    assert re.search(r"No window.*4 events.*0 dropped.*not back within 0.1 s", done.stderr, re.S)
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize(
    "verb", [["recognize"], ["recognize", "--out", "."], ["classify"]], ids=str
)
def test_no_error_repeats_a_password(tmp_path, verb):
    with streaming() as url:
        done = mer(*verb, url, cwd=tmp_path)
    assert done.returncode == 1
    assert re.fullmatch(r"mer: http://127\.0\.0\.1:\d+/live: [^@]*\n", done.stderr)
    assert "hunter2" not in done.stdout + done.stderr
    assert list(tmp_path.iterdir()) == []


def test_ctrl_c_ends_it_cleanly_even_while_it_reconnects(tmp_path):
    with streaming(remux(tmp_path / "start.ts", seconds=2)) as url:
        command = [MER, "camera", url, "--no-window", "--reconnect", "60", *PATIENT]
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, **pipes) as process:
            assert "onset s" in process.stdout.readline()
            process.send_signal(signal.SIGINT)
            _, messages = process.communicate(timeout=60)
    assert process.returncode == 0
    assert "1 event from 1 face" in messages
    assert "Traceback" not in messages


def test_the_demo_prints_events_where_there_is_no_display(tmp_path):
    command = [sys.executable, ROOT / "samples/camera_demo.py", remux(tmp_path / "a.mp4", 1.9)]
    printed = subprocess.check_output(command, env={**NO_DISPLAY, "DISPLAY": "nonsense"}, text=True)
    assert "face 0: surprise" in printed


@pytest.fixture
def display():
    if not (shutil.which("Xvfb") and shutil.which("xdotool")):
        pytest.skip("needs Xvfb and xdotool")
    # Without -noreset it restarts after each screenshot, and turns away whoever connects just then.
    command = [
        "Xvfb",
        "-noreset",
        "-displayfd",
        "1",
        "-nolisten",
        "tcp",
        "-screen",
        "0",
        "800x900x24",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        yield f":{server.stdout.readline().strip()}"
        server.terminate()


def test_the_window_shows_the_face_and_q_ends_it(display, tmp_path):
    environment = {**NO_DISPLAY, "DISPLAY": display}
    with streaming(remux(tmp_path / "start.ts", seconds=2)) as url:
        command = [MER, "camera", url, "--reconnect", "60", *PATIENT]
        with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as process:
            while process.poll() is None and not shows_a_box(ImageGrab.grab(xdisplay=display)):
                time.sleep(0.1)
            assert process.poll() is None
            subprocess.check_call(
                ["xdotool", "mousemove", "300", "300", "key", "q"], env=environment
            )
            assert process.wait() == 0


def shows_a_box(screen):
    first_faces_colour = (86, 180, 233)
    return (np.asarray(screen) == first_faces_colour).all(axis=2).sum() > 1000
