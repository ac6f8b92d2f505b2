import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import SAMPLE, UNITS, expression, film, watch
from mer_sdk import Config, MerError, Recognizer
from mer_sdk.errors import InputError, NoFaceError
from mer_sdk.features import MotionSpec, with_strain
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.clips import write_video

SAMPLE_EVENTS = [
    ("micro", "surprise", 1.0, 1.33),
    ("micro", "negative", 3.4, 3.8),
    ("micro", "positive", 5.0, 5.36),
    ("macro", "positive", 6.6, 8.1),
]


def assert_sample_events(events):
    assert [(event.kind, event.label) for event in events] == [row[:2] for row in SAMPLE_EVENTS]
    for event, (_, _, onset_s, offset_s) in zip(events, SAMPLE_EVENTS, strict=True):
        assert (event.onset_s, event.offset_s) == pytest.approx((onset_s, offset_s), abs=0.1)


def motion_map(label, side):
    grid = MotionSpec(size=side).window.points()
    field = displacement(expression(label, 0).pulls, grid[0].real, grid[:, 0].imag)
    flow = np.dstack([field.real, field.imag])
    flow += 0.02 * np.random.default_rng(0).standard_normal(flow.shape, np.float32)
    return with_strain(flow).transpose(1, 2, 0)


def test_the_sample_gives_what_was_put_in_it(recognizer):
    events = list(recognizer.recognize(SAMPLE))
    assert_sample_events(events)
    assert events[0].action_units["AU2"] > 0.5 > events[0].action_units["AU12"]
    assert json.loads(json.dumps(asdict(events[0])))["box"]["width"] > 100


def test_pushed_frames_in_a_reused_buffer_give_the_same(recognizer):
    def frames():
        capture, buffer = cv2.VideoCapture(str(SAMPLE)), np.empty((288, 288, 3), np.uint8)
        while capture.read(buffer)[0]:
            yield buffer

    assert_sample_events(watch(recognizer, frames())[0])


def test_threads_that_share_a_recognizer_get_what_one_gets(recognizer):
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda path: list(recognizer.recognize(path)), [SAMPLE] * 3))
    assert results == [list(recognizer.recognize(SAMPLE))] * 3


@pytest.mark.parametrize("label", UNITS)
def test_a_clip_and_its_two_frames_get_the_label(recognizer, tmp_path, label):
    frames = film(expression(label, 0.1, seconds=0.5), seconds=0.7)
    write_video(tmp_path / "clip.mp4", frames, 30)
    of_clip = recognizer.classify(tmp_path / "clip.mp4")
    of_pair = recognizer.classify_pair(frames[0], frames[9])
    assert of_clip.label == of_pair.label == label
    assert of_pair.confidence == of_pair.scores[label] > 0.7


@given(st.sampled_from(list(UNITS)), st.integers(28, 300), st.floats(-8, 8), st.floats(-50, 50))
def test_a_motion_map_of_any_size_scale_and_zero(recognizer, label, side, exponent, zero):
    uvs = motion_map(label, side).astype(float)
    plain = recognizer.classify_motion(uvs)
    rescaled = recognizer.classify_motion((uvs * [1, 7, 0.2] + zero) * 10**exponent)
    assert plain.label == label
    assert rescaled.scores == pytest.approx(plain.scores, abs=1e-4)


def test_no_movement_gets_no_label(recognizer):
    first, *_, last = film(seconds=0.3, noise=3)
    noise = np.random.default_rng(0).standard_normal((28, 28, 3))
    for prediction in (
        recognizer.classify_pair(first, first),
        recognizer.classify_pair(first, last),
        recognizer.classify_pair(first, cv2.convertScaleAbs(np.roll(first, 9, axis=1), alpha=0.7)),
        recognizer.classify_motion(np.zeros((28, 28, 3))),
        recognizer.classify_motion(noise),
    ):
        assert (prediction.label, prediction.confidence) == (None, 0)
        assert prediction.scores == pytest.approx(dict.fromkeys(UNITS, 1 / 3), abs=0.1)


def test_movement_only_leaves_out_the_emotion_and_nothing_else(recognizer):
    with Recognizer(device="cpu", config=Config(emotions=False)) as plain:
        events = list(plain.recognize(SAMPLE))
    labelled = recognizer.recognize(SAMPLE)
    assert events == [replace(event, label=None, confidence=0, scores={}) for event in labelled]


def test_a_picture_without_a_face_is_an_error(recognizer):
    face = film(seconds=0.04)[0]
    with pytest.raises(NoFaceError):
        recognizer.classify_pair(face, np.zeros_like(face))


@pytest.mark.parametrize(
    "uvs", [np.zeros((3, 28, 28)), np.zeros((28, 28)), np.full((28, 28, 3), np.nan), "map.png"]
)
def test_an_unfit_motion_map_is_refused(recognizer, uvs):
    with pytest.raises(InputError, match="motion map"):
        recognizer.classify_motion(uvs)


@pytest.mark.parametrize(
    ("frame", "time_s", "cause"),
    [
        (None, 2, "NumPy array"),
        (np.zeros((9, 9, 3), np.float32), 2, "uint8"),
        (np.zeros((3, 9, 9), np.uint8), 2, "BGR"),
        (np.zeros((0, 9), np.uint8), 2, "sides"),
        (np.zeros((1, 9000), np.uint8), 2, "8192"),
        (np.zeros((9, 9), np.uint8), 1, "increase"),
        (np.zeros((9, 9), np.uint8), float("nan"), "finite"),
    ],
)
def test_a_bad_push_is_refused_and_the_stream_carries_on(recognizer, frame, time_s, cause):
    stream = recognizer.stream()
    stream.push(np.zeros((9, 9), np.uint8), 1)
    with pytest.raises(InputError, match=cause):
        stream.push(frame, time_s)
    stream.push(np.zeros((9, 9), np.uint8), 2)
    assert (stream.summary.frames, stream.summary.seconds) == (2, 1)


@given(st.integers(1, 300), st.integers(1, 300), st.sampled_from([(), (1,), (3,), (4,)]))
def test_a_face_followed_by_a_frame_of_any_shape(recognizer, height, width, channels):
    noise = np.random.default_rng(0).integers(256, size=(height, width, *channels), dtype=np.uint8)
    stream = recognizer.stream()
    assert len(stream.push(film(seconds=0.04)[0], 0).faces) == 1
    assert stream.push(noise, 0.3).faces == ()


def test_misuse_is_named():
    with pytest.raises(MerError, match="device must be one of"):
        Recognizer(device="gpu")
    with pytest.raises(MerError, match="sensitivity"):
        Config(sensitivity=0)
    with Recognizer(device="cpu") as recognizer:
        recognizer.warmup()
    with pytest.raises(MerError, match="closed"):
        recognizer.classify_motion(motion_map("positive", 28))


def test_warming_up_leaves_no_kernel_to_compile():
    program = f"""
import gc, numba
from mer_sdk import Recognizer
def compiled():
    kernels = [each for each in gc.get_objects() if type(each) is numba.core.registry.CPUDispatcher]
    return sum(len(each.signatures) for each in kernels)
recognizer = Recognizer(device="cpu")
recognizer.warmup()
before = compiled()
print(before > 0, len(list(recognizer.recognize({str(SAMPLE)!r}))), compiled() - before)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "True 4 0\n"


def test_the_sdk_runs_where_torch_cannot_be_imported():
    program = f"""
import sys
sys.modules.update(dict.fromkeys(["torch", "onnx", "safetensors", "joblib"]))
from mer_sdk import Recognizer
print(len(list(Recognizer().recognize({str(SAMPLE)!r}))))
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "4\n"
