"""The flow kernels against OpenCV and the CPU solver."""

import cv2
import numpy as np
import pytest

from mer_sdk.gpu import flow
from mer_sdk.motion import FlowSettings, optical_flow, optical_strain

SIZES = [(2, 2), (13, 17), (32, 48), (47, 33)]


def fields(height, width):
    return np.random.default_rng(0).normal(size=(2, height, width, 2)).astype(np.float32)


def doubled(field):
    return cv2.resize(field, None, fx=2, fy=2)


def with_strain(field):
    return [field[..., 0], field[..., 1], optical_strain(field)]


def crops(batch, height, width):
    rng = np.random.default_rng(1)
    pairs = []
    for _ in range(batch):
        texture = cv2.GaussianBlur(rng.normal(size=(height, width)), (0, 0), 1.5)
        before = cv2.normalize(texture, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
        warp = np.eye(2, 3) + rng.normal(size=(2, 3)) * [0.01, 0.01, 1]
        after = cv2.warpAffine(before, warp, (width, height), borderMode=cv2.BORDER_REFLECT)
        pairs.append([before, after])
    return np.array(pairs)


def solve(gpu, pairs, settings):
    batch, _, height, width = pairs.shape
    motion = gpu.empty(batch, 3, height, width, dtype=np.float32)
    solver = flow.FlowSolver(gpu, settings, height, width, batch)
    solver.enqueue(motion, gpu.copy_of(pairs, np.uint8))
    return gpu.fetch(motion)


def assert_kernel_matches(gpu, launcher, given, expected):
    out = gpu.empty(*np.shape(expected), dtype=np.float32)
    launcher(gpu.queue, out, gpu.copy_of(given, np.float32))
    np.testing.assert_allclose(gpu.fetch(out), expected, atol=1e-5)


@pytest.mark.parametrize("size", SIZES)
def test_shrink(gpu, size):
    fine = fields(*size)
    assert_kernel_matches(gpu, flow.shrink, fine, [cv2.pyrDown(image) for image in fine])


@pytest.mark.parametrize("size", SIZES)
def test_enlarge(gpu, size):
    coarse = fields(*size)
    assert_kernel_matches(gpu, flow.enlarge, coarse, [doubled(2 * field) for field in coarse])


@pytest.mark.parametrize("padding", [0, 3])
@pytest.mark.parametrize("size", SIZES)
def test_blur_and_strain(gpu, size, padding):
    cells, (height, width) = fields(*size), 2 * np.array(size) - padding
    smooth = [doubled(cv2.GaussianBlur(field, (3, 3), 0))[:height, :width] for field in cells]
    assert_kernel_matches(gpu, flow.blur_and_strain, cells, [with_strain(f) for f in smooth])


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 224, 224), FlowSettings()),
        ((3, 67, 91), FlowSettings(levels=((2, 7, 0.1), (3, 11, 0.4)), coupling=0.3)),
        ((2, 64, 64), FlowSettings(levels=((1, 9, 1),), coupling=1)),
        ((2, 2, 35), FlowSettings()),
    ],
)
def test_the_solver_matches_the_cpu_at_every_pixel(gpu, shape, settings):
    pairs = crops(*shape)
    expected = [with_strain(optical_flow(*pair, settings)) for pair in pairs]
    np.testing.assert_allclose(solve(gpu, pairs, settings), expected, atol=2e-3)


@pytest.mark.parametrize("halo", [3, 7, 12])
def test_the_tiling_does_not_change_the_result(gpu, monkeypatch, halo):
    pairs, settings = crops(1, 70, 100), FlowSettings(levels=((2, 25, 0.3),))
    results = []
    for forced in (1, halo):
        monkeypatch.setattr(flow, "choose_halo", lambda *_, forced=forced: forced)
        results.append(solve(gpu, pairs, settings))
    assert np.abs(results[0]).max() > 0.1
    np.testing.assert_allclose(*results, atol=1e-6)


def test_identical_crops_give_no_motion(gpu):
    pairs = crops(1, 40, 40)[:, [0, 0]]
    assert not solve(gpu, pairs, FlowSettings()).any()


def test_a_larger_gpu_takes_fewer_launches():
    assert flow.choose_halo(112, 112, 48, 132) > flow.choose_halo(112, 112, 48, 8)
