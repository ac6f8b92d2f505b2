import os
import subprocess
import sys

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from footage import person
from mer_sdk import MerError
from mer_sdk.motion import FlowSettings, optical_flow, optical_strain

pixels = st.floats(-5, 5, width=32)
slopes = st.floats(-0.25, 0.25, width=32)


def face():
    return cv2.cvtColor(person().pixels, cv2.COLOR_BGR2GRAY)[110:334, 80:304]


def moved_from(image, flow):
    """The picture from which `flow` leads to `image`."""
    rows, columns = np.indices(image.shape, np.float32)
    at = columns + flow[..., 0], rows + flow[..., 1]
    return cv2.remap(image, *at, cv2.INTER_LANCZOS4, None, cv2.BORDER_REFLECT)


@given(pixels, pixels)
def test_a_shift_is_recovered_to_a_tenth_of_a_pixel(u, v):
    truth = np.full((224, 224, 2), (u, v), np.float32)
    flow = optical_flow(moved_from(face(), truth), face())
    assert np.linalg.norm(flow - truth, axis=2)[16:-16, 16:-16].mean() < 0.1


def test_a_local_movement_stays_local():
    rows, columns = np.indices((224, 224), np.float32)
    bump = np.exp(-((columns - 70) ** 2 + (rows - 150) ** 2) / 800)
    truth = np.dstack([-1.5 * bump, -2 * bump])
    flow = optical_flow(moved_from(face(), truth), face())
    assert flow[150, 70] == pytest.approx([-1.5, -2], abs=0.5)  # total variation blunts a peak
    assert np.abs(flow[20:80]).max() < 0.1


@given(st.integers(2, 70), st.integers(2, 70))
def test_identical_images_of_any_size_have_no_flow(height, width):
    image = np.random.default_rng(0).integers(256, size=(height, width), dtype=np.uint8)
    flow = optical_flow(image, image)
    assert flow.shape == (height, width, 2)
    assert flow.dtype == np.float32
    assert np.abs(flow).max() < 1e-3


def test_a_first_run_and_a_cached_one_agree_to_the_bit(tmp_path):
    program = """
import numpy, zlib
from mer_sdk.motion import optical_flow
first = numpy.random.default_rng(0).integers(256, size=(64, 64), dtype="uint8")
print(zlib.crc32(optical_flow(first, numpy.roll(first, 1, axis=0))))
"""
    command, env = [sys.executable, "-c", program], os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output(command, env=env) == subprocess.check_output(command, env=env)


def test_memory_layout_does_not_matter():
    first, second = face(), np.roll(face(), 1, axis=1)
    turned = optical_flow(np.asfortranarray(first), np.asfortranarray(second))
    np.testing.assert_array_equal(turned, optical_flow(first, second))


@pytest.mark.parametrize(
    ("second", "cause"),
    [
        (np.zeros((8, 9), np.uint8), "differ in size"),
        (np.zeros((8, 8), np.float32), "uint8"),
        (np.zeros((8, 8, 3), np.uint8), "grey"),
        (None, "NoneType"),
    ],
)
def test_unfit_images_are_refused(second, cause):
    with pytest.raises(MerError, match=cause):
        optical_flow(np.zeros((8, 8), np.uint8), second)


def test_unfit_settings_are_refused():
    with pytest.raises(MerError, match="above 0"):
        FlowSettings(coupling=0)


@given(slopes, slopes, slopes, slopes)
def test_strain_follows_its_formula(ux, uy, vx, vy):
    y, x = np.indices((9, 9), np.float32)
    strain = optical_strain(np.dstack([ux * x + uy * y, vx * x + vy * y]))
    expected = np.sqrt(ux**2 + vy**2 + (uy + vx) ** 2 / 2)
    np.testing.assert_allclose(strain[1:-1, 1:-1], expected, atol=1e-5)
