import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mer_sdk.errors import InputError
from mer_sdk.motion import Magnification, Magnifier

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
