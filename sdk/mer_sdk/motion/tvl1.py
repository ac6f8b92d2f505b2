"""Pyramidal TV-L1 optical flow (Zach, Pock and Bischof, 2007).

It departs from the original in two ways, both for speed. The total variation couples u and v, which
takes one square root a pixel instead of two. And the iteration count is fixed, so
every pair of one size takes the same time.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.jit import kernel

# A Python float literal would widen the arithmetic to float64 and halve the vector width.
_ZERO, _QUARTER, _ONE = np.float32(0), np.float32(0.25), np.float32(1)
_index = np.uint64  # Numba tests every signed index for a minus, which stops vectorisation
TINY = np.float32(1e-3)
DUAL_STEP = 0.25
SMALLEST_LEVEL = 12
_PLANES = 10
_BAND = 9000  # pixels; a band of every plane fits the second-level cache
_Planes = tuple[Floats, Floats, Floats, Floats]


@dataclass(frozen=True, kw_only=True)
class FlowSettings:
    """The solver's parameters.

    Attributes:
        levels: (warps, iterations per warp, lambda) for each pyramid level, from full size down;
            the last entry serves every coarser level. A higher lambda follows the pixels more
            closely, a lower one gives a smoother field.
        coupling: Theta, the slack between the data term's field and the smoothed one.
    """

    levels: tuple[tuple[int, int, float], ...] = ((1, 56, 0.2), (1, 60, 0.3), (2, 40, 0.3))
    coupling: float = 0.17

    def __post_init__(self) -> None:
        numbers = [number for level in self.levels for number in level]
        if not numbers or not all(0 < number <= 1000 for number in [self.coupling, *numbers]):
            raise InputError(f"every flow setting must be above 0 and at most 1000: {self}")


def optical_flow(first: Image, second: Image, settings: FlowSettings | None = None) -> Floats:
    """Where each pixel of `first` went in `second`.

    Args:
        first: An H x W uint8 image.
        second: Another of the same size.
        settings: The solver's parameters; the defaults suit faces.

    Returns:
        H x W x 2 float32 displacements in pixels: u to the right, then v down.
    """
    _check_pair(first, second)
    settings = settings or FlowSettings()
    pyramid: list[tuple[Floats, Floats]] = [
        (first.astype(np.float32, order="C"), second.astype(np.float32, order="C"))
    ]
    while min(pyramid[-1][0].shape) >= 2 * SMALLEST_LEVEL:
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))

    u, v = np.zeros((2, *pyramid[-1][0].shape), np.float32)
    # One allocation serves every level: fresh pages cost as much as a dozen iterations.
    scratch = np.empty(_PLANES * (first.size + first.shape[1]), np.float32)
    for depth, (before, after) in reversed(list(enumerate(pyramid))):
        if u.shape != before.shape:
            u, v = _enlarge(u, before.shape), _enlarge(v, before.shape)
        level = settings.levels[min(depth, len(settings.levels) - 1)]
        _solve(before, after, u, v, scratch, *level, settings.coupling)
    # A solver stopped early leaves pixel-sized ripples.
    return cv2.GaussianBlur(cv2.merge([u, v]), (7, 7), 1.5)


def _check_pair(first: Image, second: Image) -> None:
    for image in (first, second):
        if not isinstance(image, np.ndarray):
            raise InputError(f"optical flow needs NumPy images, got {type(image).__name__}")
        if image.dtype != np.uint8 or image.ndim != 2 or min(image.shape) < 2:
            raise InputError(
                f"optical flow needs grey uint8 images of at least 2 x 2, "
                f"got {image.dtype} of shape {image.shape}"
            )
    if first.shape != second.shape:
        raise InputError(f"the images differ in size: {first.shape} and {second.shape}")


def _enlarge(component: Floats, shape: tuple[int, ...]) -> Floats:
    """Carry a flow component one level up. The median keeps outliers from being inherited."""
    return cv2.pyrUp(2 * cv2.medianBlur(component, 3), dstsize=shape[::-1])


@kernel
def _solve(
    before: Floats,
    after: Floats,
    u: Floats,
    v: Floats,
    scratch: Floats,
    warps: int,
    iterations: int,
    data_weight: float,
    coupling: float,
) -> None:
    """Refine u and v in place on one pyramid level.

    The passes treat each image as one long row, and a neighbour as the same array at an offset.
    LLVM vectorises those loops whole, which it does not do for rows of a 2-D array.
    """
    width, size = before.shape[1], before.size
    reach, theta = np.float32(data_weight * coupling), np.float32(coupling)
    step = np.float32(DUAL_STEP / coupling)
    # Each plane starts with a row of zeros, which gives the duals' divergence its edge.
    planes = scratch[: _PLANES * (width + size)].reshape(_PLANES, width + size)
    planes[:4] = 0
    planes[4:, :width] = 0
    flat_u, flat_v = u.reshape(size), v.reshape(size)
    duals = planes[0], planes[1], planes[2], planes[3]
    data = planes[4, width:], planes[5, width:], planes[6, width:], planes[7, width:]
    warped, has_right = planes[8, width:], planes[9, width:]
    has_right[:] = 1
    has_right[width - 1 :: width] = 0
    for _ in range(warps):
        _warp(warped.reshape(before.shape), after, u, v)
        _linearise(data, before.reshape(size), warped, flat_u, flat_v, width)
        # All iterations sweep down the image together, each a row behind the last, so that a
        # band is still in the cache when it is next needed. The result is that of whole passes.
        band = max(_BAND // width, 2) * width
        for front in range(0, size + iterations * width, band):
            for lag in range(iterations):
                start = front - lag * width
                rows = max(start, 0), min(start + band, size)
                _primal(flat_u, flat_v, data, duals, *rows, width, reach, theta)
                rows = max(start - width, 0), min(start + band, size) - width
                _dual(duals, flat_u, flat_v, has_right, *rows, width, step)


@kernel
def _warp(warped: Floats, image: Floats, u: Floats, v: Floats) -> None:
    """Sample `image` bilinearly at each pixel's displaced position, clamped to the edge."""
    height, width = image.shape
    pixels, stride, one = image.ravel(), np.uint32(width), np.uint32(1)
    corner = np.empty(width, np.uint32)
    across, down = np.empty(width, np.float32), np.empty(width, np.float32)
    for y in range(height):
        # Addresses first, in a loop that vectorises; the gathers that cannot, second.
        for x in range(width):
            at_x = min(max(np.float32(x) + u[y, x], _ZERO), np.float32(width - 1))
            at_y = min(max(np.float32(y) + v[y, x], _ZERO), np.float32(height - 1))
            left = np.floor(min(at_x, np.float32(width - 2)))
            top = np.floor(min(at_y, np.float32(height - 2)))
            corner[x] = np.int32(top) * np.int32(width) + np.int32(left)
            across[x], down[x] = at_x - left, at_y - top
        for x in range(width):
            i = corner[x]
            upper = pixels[i] + across[x] * (pixels[i + one] - pixels[i])
            i += stride
            lower = pixels[i] + across[x] * (pixels[i + one] - pixels[i])
            warped[y, x] = upper + down[x] * (lower - upper)


@kernel
def _linearise(
    data: _Planes, before: Floats, warped: Floats, u: Floats, v: Floats, width: int
) -> None:
    """Fill `data` with gx, gy, 1 / |g|² and c, so that the residual is c + gx u + gy v."""
    gx, gy, inverse, constant = data
    # The gradient of both images' mean is accurate to second order, which saves a warp.
    for gradient, gap in ((gx, 1), (gy, width)):
        inner, before_next, warped_next = gradient[gap:-gap], before[2 * gap :], warped[2 * gap :]
        for i in range(len(inner)):
            inner[i] = (before_next[i] - before[i] + warped_next[i] - warped[i]) * _QUARTER
    # The border has no central difference, so it takes its flow from its neighbours alone.
    for gradient in (gx, gy):
        gradient[:width] = gradient[-width:] = gradient[::width] = gradient[width - 1 :: width] = 0
    for i in range(len(u)):
        inverse[i] = _ONE / (gx[i] * gx[i] + gy[i] * gy[i] + TINY)
        constant[i] = warped[i] - before[i] - gx[i] * u[i] - gy[i] * v[i]


@kernel
def _primal(
    u: Floats,
    v: Floats,
    data: _Planes,
    duals: _Planes,
    start: int,
    stop: int,
    width: int,
    reach: np.float32,
    theta: np.float32,
) -> None:
    """Step toward a zero residual, by at most `reach`; then smooth by the duals' divergence."""
    gx, gy, inverse, constant = data
    ux, uy, vx, vy = duals
    for i in range(_index(start), _index(max(stop, start))):
        at, left = i + _index(width), i + _index(width - 1)
        residual = constant[i] + gx[i] * u[i] + gy[i] * v[i]
        pull = min(max(-residual * inverse[i], -reach), reach)
        u[i] += pull * gx[i] + theta * (ux[at] - ux[left] + uy[at] - uy[i])
        v[i] += pull * gy[i] + theta * (vx[at] - vx[left] + vy[at] - vy[i])


@kernel
def _dual(
    duals: _Planes,
    u: Floats,
    v: Floats,
    has_right: Floats,
    start: int,
    stop: int,
    width: int,
    step: np.float32,
) -> None:
    """Chambolle's semi-implicit ascent. The last row has nothing below it and keeps zero duals."""
    ux, uy, vx, vy = duals
    for i in range(_index(start), _index(max(stop, start))):
        right, at = i + _index(1), i + _index(width)  # `at` is also the pixel below
        a, b = step * (u[right] - u[i]) * has_right[i], step * (u[at] - u[i])
        c, d = step * (v[right] - v[i]) * has_right[i], step * (v[at] - v[i])
        shrink = _ONE / (_ONE + np.sqrt(a * a + b * b + c * c + d * d))
        ux[at] = (ux[at] + a) * shrink
        uy[at] = (uy[at] + b) * shrink
        vx[at] = (vx[at] + c) * shrink
        vy[at] = (vy[at] + d) * shrink
