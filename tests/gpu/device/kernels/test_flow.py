"""The flow kernels against OpenCV and the CPU solver."""

import cv2
import numpy as np
import pytest

from mer_sdk.gpu import flow
from mer_sdk.motion import FlowSettings, optical_flow, optical_strain

SIZES = [(2, 2), (13, 17), (32, 48), (47, 33)]


def fields(height, width):
    return np.random.default_rng(0).normal(size=(2, height, width, 2)).astype(np.float32)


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


@pytest.mark.parametrize("size", [(24, 24), (25, 31), (32, 47), (49, 34)])
def test_enlarge(gpu, size):
    coarse = fields(*((side + 1) // 2 for side in size))
    expected = [
        cv2.merge([cv2.pyrUp(2 * cv2.medianBlur(c, 3), dstsize=size[::-1]) for c in cv2.split(f)])
        for f in coarse
    ]
    assert_kernel_matches(gpu, flow.enlarge, coarse, expected)


@pytest.mark.parametrize("size", SIZES)
def test_blur_and_strain(gpu, size):
    raw = fields(*size)
    expected = [with_strain(cv2.GaussianBlur(field, (7, 7), 1.5)) for field in raw]
    assert_kernel_matches(gpu, flow.blur_and_strain, raw, expected)


@pytest.mark.parametrize(
    ("shape", "settings"),
    [
        ((1, 224, 224), FlowSettings()),
        ((3, 51, 77), FlowSettings(levels=((2, 7, 0.1), (3, 11, 0.4)), coupling=0.3)),
        ((2, 32, 32), FlowSettings(levels=((1, 9, 1),), coupling=1)),
        ((2, 2, 35), FlowSettings()),
    ],
)
def test_the_solver_matches_the_cpu_at_every_pixel(gpu, shape, settings):
    pairs = crops(*shape)
    expected = [with_strain(optical_flow(*pair, settings)) for pair in pairs]
    np.testing.assert_allclose(solve(gpu, pairs, settings), expected, atol=2e-3)


@pytest.mark.parametrize("halo", [3, 7, 12])
def test_the_tiling_does_not_change_the_result(gpu, monkeypatch, halo):
    pairs, settings = crops(1, 45, 70), FlowSettings(levels=((2, 25, 0.3),))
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
    assert flow.choose_halo(224, 224, 56, 132) > flow.choose_halo(224, 224, 56, 8)
