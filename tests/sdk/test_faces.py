import resource
import sys
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import SAMPLE, expression, film, stranger, watch
from mer_sdk import Config, MerError, Recognizer
from mer_sdk.faces.geometry import Pose, depth
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.stabilise import stabilise
from mer_sdk.faces.view import View
from mer_trainer.synthesis.clips import SHOT

BLANK = np.full((SHOT.size, SHOT.size, 3), 120, np.uint8)


def seen(ids):
    """The ids in order of appearance."""
    return list(dict.fromkeys(face_id for frame in ids for face_id in frame))


def test_only_the_face_that_moved_has_an_event(recognizer):
    left, right = film(who=stranger()), film(expression("positive", 0.8))
    frames = [np.hstack(pair) for pair in zip(left, right, strict=True)]
    (event,), ids, summary = watch(recognizer, frames)
    assert sorted(ids[-1]) == [0, 1]
    assert summary.faces == 2
    assert event.box.x > SHOT.size


def room(height, *faces):
    """A plain wall, with each (frame, pixels between the pupils, left) pasted on it."""
    wall = np.full((height, height * 16 // 9, 3), 120, np.uint8)
    for frame, pupils, left in faces:
        side = round(pupils * SHOT.span)
        wall[300 : 300 + side, left : left + side] = cv2.resize(frame, (side, side))
    return wall


@pytest.mark.parametrize("height", [720, 1080])
@pytest.mark.parametrize("pupils", [40, 55, 80])
def test_a_small_face_in_a_large_frame_is_found_at_once(recognizer, height, pupils):
    assert recognizer.stream().push(room(height, (film(seconds=0.04)[0], pupils, 500)), 0).faces


@pytest.mark.parametrize("pupils", [40, 80])
def test_someone_who_joins_a_still_scene_is_seen_within_half_a_second(recognizer, pupils):
    newcomer = film(seconds=0.04, who=stranger())[0], pupils, 900
    frames = [
        room(720, (frame, 80, 0), *[newcomer] * (index >= 33))
        for index, frame in enumerate(film(seconds=1.6))
    ]
    _, ids, _ = watch(recognizer, frames)
    assert (ids[32], ids[-1]) == ([0], [0, 1])


def test_faces_past_the_limit_are_left_out():
    frames = [np.hstack([frame] * 3) for frame in film(seconds=0.7)]
    with Recognizer(device="cpu", config=Config(max_faces=2)) as recognizer:
        assert seen(watch(recognizer, frames)[1]) == [0, 1]


@pytest.mark.parametrize("fade_frames", [0, 12, 30])
def test_someone_else_in_the_same_place_gets_a_new_id(recognizer, fade_frames):
    first, second = film(seconds=3.5, sway=0.002), film(seconds=3.5, sway=0.002, who=stranger())
    shares = np.clip((np.arange(len(first)) - 30) / (fade_frames + 1e-9), 0, 1)
    frames = [
        cv2.addWeighted(a, 1 - s, b, s, 0) for a, b, s in zip(first, second, shares, strict=True)
    ]
    events, ids, _ = watch(recognizer, frames)
    assert ids[0] == [0]
    assert ids[-1] not in ([0], [])
    assert events == []


@pytest.mark.parametrize(("who", "expected"), [(None, [0]), (stranger, [0, 1])])
def test_after_a_moment_away_only_the_same_face_gets_its_id_back(recognizer, who, expected):
    frames = film(seconds=1) + [BLANK] * 15 + film(seconds=1, who=who and who())
    events, ids, summary = watch(recognizer, frames)
    assert seen(ids) == expected
    assert ids[35] == []
    assert events == []
    assert summary.unusable_s["no face"] == pytest.approx(0.6, abs=0.15)
    assert summary.usable_s + summary.unusable_s["no face"] == pytest.approx(summary.seconds)


def test_a_face_that_slides_out_of_the_picture_is_let_go(recognizer):
    frames = [
        np.hstack([frame, BLANK, BLANK])[:, 4 * index : 4 * index + SHOT.size]
        for index, frame in enumerate(film(seconds=2.5))
    ]
    events, ids, _ = watch(recognizer, frames)
    assert (ids[0], ids[10], ids[-1], events) == ([0], [0], [], [])


@given(st.complex_numbers(max_magnitude=0.08), st.complex_numbers(max_magnitude=0.04))
def test_stabilising_undoes_a_wrong_pose_to_a_fraction_of_a_pixel(shift, twist):
    grey = cv2.cvtColor(film(seconds=0.04)[0], cv2.COLOR_BGR2GRAY)
    patch = Patch.cut(grey, SHOT.to_face.inverse())
    corrected = stabilise(patch.moved(Pose(1 + twist, shift)), View.of(patch))
    corners = np.array([-0.5, 0.5, 1j])
    assert np.abs(corrected.pose(corners) - patch.pose(corners)).max() < 0.25


@pytest.mark.parametrize(("content", "cause"), [(None, "No such file"), (b"text", "is not")])
def test_a_bad_detector_file_is_named(tmp_path, content, cause):
    path = tmp_path / "yunet.onnx"
    if content:
        path.write_bytes(content)
    with pytest.raises(MerError, match=f"yunet.onnx.*{cause}"):
        Recognizer(config=Config(face_model=path))


@pytest.mark.parametrize("seconds", [0.3, 1])
def test_a_face_that_turns_far_away_and_back_makes_no_event(recognizer, seconds):
    grid = SHOT.points()
    rows, columns = np.indices(grid.shape, np.float32)
    parallax = depth(grid) / abs(SHOT.to_face.scale)
    frames = film(seconds=2.5)
    for index, share in enumerate(np.hanning(round(30 * seconds)), start=24):
        source = (columns - 0.5 * share * parallax).astype(np.float32)
        frames[index] = cv2.remap(frames[index], source, rows, cv2.INTER_LINEAR)
    assert watch(recognizer, frames)[0] == []


@pytest.mark.parametrize("side", [24, 48, 64, 96])
def test_a_tiny_face_at_rest_makes_no_event(recognizer, side):
    rng = np.random.default_rng(0)
    small = (cv2.resize(f, (side, side), interpolation=cv2.INTER_AREA) for f in film(seconds=4))
    noisy = (cv2.add(f, rng.integers(0, 6, f.shape, np.uint8)) for f in small)
    assert watch(recognizer, noisy)[0] == []


def test_a_fault_in_the_detector_is_not_taken_for_no_face(monkeypatch):
    def fail(grey):
        raise RuntimeError("out of order")

    with Recognizer(device="cpu") as recognizer:
        monkeypatch.setattr(recognizer.detector, "detect", fail)
        for call in (recognizer.classify, lambda path: list(recognizer.recognize(path))):
            with pytest.raises(RuntimeError, match="out of order"):
                call(SAMPLE)


def test_faces_that_move_at_once_are_labelled_a_frame_apart(recognizer):
    frames = [np.hstack([frame] * 3) for frame in film(expression("surprise", 0.8))]
    events, _, _ = watch(recognizer, frames)
    assert sorted(event.face_id for event in events) == [0, 1, 2]
    assert len({event.emitted_s for event in events}) == 3
    cut_short = frames[: round(30 * events[0].emitted_s) + 1]
    assert len(watch(recognizer, cut_short)[0]) == 3


@pytest.mark.skipif(sys.platform != "linux", reason="reads the process's size from /proc")
def test_the_detector_does_not_leak(recognizer):
    def megabytes_after(calls):
        for _ in range(calls):
            recognizer.detector.detect(BLANK[:32, :32, 0].copy())
        return int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() / 1e6

    before = megabytes_after(10)
    assert megabytes_after(4000) - before < 20
