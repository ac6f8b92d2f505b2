import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import expression, film, mer
from mer_sdk.errors import InputError
from mer_sdk.frames import read_frames
from mer_sdk.motion import Magnification, Magnifier, optical_flow
from mer_trainer.synthesis.clips import write_video

X = np.arange(128)
WAVE = 2 * np.pi / 64


def stripes(shift_px):
    return np.tile(128 + 90 * np.sin(WAVE * (X - shift_px)), (16, 1)).round().astype(np.uint8)


def shift_of(frame):
    return -np.angle(1j * frame.mean(axis=0) @ np.exp(-1j * WAVE * X)) / WAVE


def gain(hz, times, settings=None):
    """How many times a swaying of half a pixel is enlarged, once the filter has settled."""
    magnifier, phases = Magnifier(settings), 2 * np.pi * hz * times
    seen = [
        shift_of(magnifier.push(stripes(np.sin(p) / 2), t))
        for p, t in zip(phases, times, strict=True)
    ]
    half = len(times) // 2
    waves = np.c_[np.sin(phases), np.cos(phases)][half:]
    return 2 * np.hypot(*np.linalg.lstsq(waves, seen[half:], rcond=None)[0])


@pytest.mark.parametrize(("hz", "fps"), [(1, 30), (3, 30), (2, 15), (3, 200)])
@pytest.mark.parametrize("alpha", [1, 3])
def test_a_movement_in_the_band_grows_by_one_plus_alpha(hz, fps, alpha):
    times = np.arange(8 * fps) / fps
    assert gain(hz, times, Magnification(alpha=alpha)) == pytest.approx(1 + alpha, rel=0.1)


@pytest.mark.parametrize(("hz", "fps", "seconds"), [(0.025, 10, 80), (14, 30, 8), (40, 200, 4)])
def test_a_movement_outside_the_band_is_left_alone(hz, fps, seconds):
    assert gain(hz, np.arange(seconds * fps) / fps) == pytest.approx(1, abs=0.05)


def test_uneven_frame_times_do_not_change_the_gain():
    times = np.random.default_rng(0).uniform(0.01, 0.05, 300).cumsum()
    assert gain(2, times) == pytest.approx(4, rel=0.1)


@given(st.lists(st.floats(1e-4, 100), min_size=1, max_size=20), st.floats(0, 100))
def test_a_still_picture_never_changes(steps, alpha):
    magnifier, frame = Magnifier(Magnification(alpha=alpha)), np.dstack([stripes(0)] * 3)
    for time_s in np.cumsum(steps):
        np.testing.assert_array_equal(magnifier.push(frame, time_s), frame)


def test_bad_settings_and_times_are_refused():
    for settings in ({"alpha": -1}, {"alpha": float("nan")}, {"low_hz": 0}, {"high_hz": 0.1}):
        with pytest.raises(InputError):
            Magnification(**settings)
    magnifier = Magnifier()
    magnifier.push(stripes(0), 1)
    with pytest.raises(InputError, match="increase"):
        magnifier.push(stripes(0), 1)


def test_the_command_magnifies_a_folder_of_odd_size_and_keeps_its_times(tmp_path):
    for index in range(30):
        frame = stripes(np.sin(index * np.pi / 7.5) / 2)
        cv2.imwrite(str(tmp_path / f"{index}.png"), frame[:15])
    done = mer("magnify", tmp_path, "--fps", 30, "--alpha", 5, "--out", tmp_path / "out.mp4")
    assert done.returncode == 0, done.stderr
    frames = [(frame.time_s, shift_of(frame.grey)) for frame in read_frames(tmp_path / "out.mp4")]
    times, shifts = np.transpose(frames)
    np.testing.assert_allclose(times, np.arange(30) / 30, atol=1e-4)
    assert np.ptp(shifts[15:]) == pytest.approx(6, rel=0.15)


def test_the_command_holds_a_drifting_head_still_and_enlarges_its_brows(tmp_path):
    flash = expression("surprise", 0.3, amplitude=0.008)
    pictures = enumerate(film(flash, seconds=0.6, sway=0, noise=0))
    drifting = (np.roll(picture, index, axis=1) for index, picture in pictures)
    write_video(video := tmp_path / "in.mp4", drifting, 30, crf=5)
    lifts = []
    for alpha in (0, 3):
        mer("magnify", video, "--face", "--alpha", alpha, "--out", out := tmp_path / f"{alpha}.mp4")
        frames = [frame.grey.copy() for frame in read_frames(out)]
        flow = optical_flow(frames[8], frames[14])
        assert np.abs(flow[170:230, 160:220]).mean() < 0.5, "the nose moved"
        lifts.append(-flow[85:110, 100:280, 1].mean())
    assert lifts[1] > 2 * lifts[0] > 0.5


def test_the_command_writes_nothing_on_bad_input_and_replaces_nothing(tmp_path):
    write_video(video := tmp_path / "wall.mp4", [np.zeros((64, 64, 3), np.uint8)] * 3, 30)
    before, out = video.read_bytes(), tmp_path / "out.mp4"
    for arguments, status, cause in [
        ([video, "--out", video], 1, "already exists"),
        ([video, "--out", out, "--face"], 1, "wall.mp4: no face found"),
        ([tmp_path / "absent.mp4", "--out", out], 1, "absent.mp4"),
        ([video, "--out", out, "--low", 20], 2, "below --high"),
    ]:
        done = mer("magnify", *arguments)
        assert (done.returncode, cause in done.stderr.splitlines()[-1]) == (status, True), (
            done.stderr
        )
    assert (list(tmp_path.iterdir()), video.read_bytes()) == ([video], before)
