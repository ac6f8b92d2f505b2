"""Pyramidal TV-L1 optical flow (after Zach, Pock and Bischof, 2007).

It departs from the original in three ways, all for speed. Each 2 x 2 cell of pixels shares one
vector, and its data term is the norm of their residuals: that leaves a quarter of the unknowns,
and they converge sooner, since a cell can show motion along an edge where a pixel cannot. The
total variation couples u and v, which takes one square root instead of two. And the iteration
count is fixed, so every pair of one size takes the same time.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.errors import InputError
from mer_sdk.jit import kernel

# A Python float literal would widen the arithmetic to float64 and halve the vector width.
_ZERO, _QUARTER, _ONE, _TWO = np.float32(0), np.float32(0.25), np.float32(1), np.float32(2)
_index = np.uint64  # Numba tests every signed index for a minus, which stops vectorisation
ROUNDING = np.float32(0.1)  # added to a cell's squared norm, which has no slope at zero
DUAL_STEP = 0.25
_SMALLEST_LEVEL = 12
_BAND = 4000  # cells; a band of every plane fits the second-level cache
_Duals = tuple[Floats, Floats, Floats, Floats]
_Terms = tuple[Floats, Floats, Floats, Floats, Floats, Floats]


@dataclass(frozen=True, kw_only=True)
class FlowSettings:
    """The solver's parameters.

    Attributes:
        levels: (warps, iterations per warp, lambda) for each pyramid level, from full size down;
            the last entry serves every coarser level. A higher lambda follows the pixels more
            closely, a lower one gives a smoother field.
        coupling: Theta, the slack between the data term's field and the smoothed one.
    """

    levels: tuple[tuple[int, int, float], ...] = ((1, 48, 0.25), (1, 24, 0.5), (2, 12, 0.35))
    coupling: float = 0.2

    def __post_init__(self) -> None:
        numbers = [number for level in self.levels for number in level]
        if not numbers or not all(0 < number <= 1000 for number in [self.coupling, *numbers]):
            raise InputError(f"every flow setting must be above 0 and at most 1000: {self}")

    def level(self, depth: int) -> tuple[int, int, float]:
        return self.levels[min(depth, len(self.levels) - 1)]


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
    sizes = pyramid_sizes(*first.shape)
    pyramid = [(_padded(first, *sizes[0]), _padded(second, *sizes[0]))]
    for _ in sizes[1:]:
        pyramid.append((cv2.pyrDown(pyramid[-1][0]), cv2.pyrDown(pyramid[-1][1])))

    u, v = np.zeros((2, sizes[-1][0] // 2, sizes[-1][1] // 2), np.float32)
    for depth, (before, after) in reversed(list(enumerate(pyramid))):
        _solve(before, after, u, v, *settings.level(depth), settings.coupling)
        if depth:
            u, v = _doubled(2 * u), _doubled(2 * v)
    # A solver stopped early leaves cell-sized ripples.
    flow = cv2.merge([_doubled(cv2.GaussianBlur(each, (3, 3), 0)) for each in (u, v)])
    return np.ascontiguousarray(flow[: first.shape[0], : first.shape[1]])


def pyramid_sizes(height: int, width: int) -> list[tuple[int, int]]:
    """Each level's pixels, from full size down. The first is padded so that all are whole cells."""
    levels = max((min(height, width) // _SMALLEST_LEVEL).bit_length(), 1)
    height, width = (side + -side % 2**levels for side in (height, width))
    return [(height >> depth, width >> depth) for depth in range(levels)]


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


def _padded(image: Image, height: int, width: int) -> Floats:
    below, right = height - image.shape[0], width - image.shape[1]
    return cv2.copyMakeBorder(image, 0, below, 0, right, cv2.BORDER_REPLICATE).astype(np.float32)


def _doubled(cells: Floats) -> Floats:
    return cv2.resize(cells, None, fx=2, fy=2)


@kernel
def _solve(
    before: Floats,
    after: Floats,
    u: Floats,
    v: Floats,
    warps: int,
    iterations: int,
    data_weight: float,
    coupling: float,
) -> None:
    """Refine the cells' u and v in place on one pyramid level.

    The passes treat each plane as one long row, and a neighbour as the same array at an offset.
    LLVM vectorises those loops whole, which it does not do for rows of a 2-D array.
    """
    height, width = u.shape
    if min(height, width) < 3:  # all border
        return
    size, theta, step = u.size, np.float32(coupling), np.float32(DUAL_STEP / coupling)
    stiffness = np.float32(1 / (data_weight * coupling))
    flat_u, flat_v = u.reshape(size), v.reshape(size)
    # Each dual starts with a row of zeros, which gives the divergence its edge.
    p, t = np.zeros((4, width + size), np.float32), np.zeros((6, size), np.float32)
    duals, terms = (p[0], p[1], p[2], p[3]), (t[0], t[1], t[2], t[3], t[4], t[5])
    warped, has_right = np.empty_like(after), np.ones(size, np.float32)
    has_right[width - 1 :: width] = 0
    for _ in range(warps):
        _warp(warped, after, u, v)
        _linearise(terms, before.ravel(), warped.ravel(), flat_u, flat_v, width)
        # All iterations sweep down the image together, each a row behind the last, so that a
        # band is still in the cache when it is next needed. The result is that of whole passes.
        band = max(_BAND // width, 2) * width
        for front in range(0, size + iterations * width, band):
            for lag in range(iterations):
                start = front - lag * width
                rows = max(start, 0), min(start + band, size)
                _primal(flat_u, flat_v, terms, duals, *rows, width, stiffness, theta)
                rows = max(start - width, 0), min(start + band, size) - width
                _dual(duals, flat_u, flat_v, has_right, *rows, width, step)


@kernel
def _warp(warped: Floats, image: Floats, u: Floats, v: Floats) -> None:
    """Sample `image` bilinearly at each cell's displaced position, clamped to the edge."""
    height, width = image.shape
    source, out, stride, one = image.ravel(), warped.ravel(), _index(width), _index(1)
    corner = np.empty(width // 2, np.uint32)
    across, down = np.empty(width // 2, np.float32), np.empty(width // 2, np.float32)
    for y in range(height // 2):
        # Addresses first, in a loop that vectorises; the gathers that cannot, second.
        for x in range(width // 2):
            at_x = min(max(_TWO * np.float32(np.int32(x)) + u[y, x], _ZERO), np.float32(width - 2))
            at_y = min(max(_TWO * np.float32(y) + v[y, x], _ZERO), np.float32(height - 2))
            left = np.floor(min(at_x, np.float32(width - 3)))
            top = np.floor(min(at_y, np.float32(height - 3)))
            corner[x] = np.int32(top) * np.int32(width) + np.int32(left)
            across[x], down[x] = at_x - left, at_y - top
        for x in range(width // 2):
            i, o = _index(corner[x]), _index(2 * (y * width + x))
            a, b = _between(source, i, across[x])
            c, d = _between(source, i + stride, across[x])
            e, f = _between(source, i + stride + stride, across[x])
            out[o], out[o + one] = a + down[x] * (c - a), b + down[x] * (d - b)
            o += stride
            out[o], out[o + one] = c + down[x] * (e - c), d + down[x] * (f - d)


@kernel
def _between(row: Floats, i: np.uint64, share: np.float32) -> tuple[np.float32, np.float32]:
    """Two neighbours, `share` of a pixel to the right of `i`."""
    first, second, third = row[i], row[i + _index(1)], row[i + _index(2)]
    return first + share * (second - first), second + share * (third - second)


@kernel
def _linearise(
    terms: _Terms, before: Floats, warped: Floats, u: Floats, v: Floats, width: int
) -> None:
    """A pixel's residual is gx u + gy v + t. Sum the products of gx, gy and t over each cell.

    Cells on the border have no central differences. They take their flow from their neighbours.
    """
    xx, xy, yy, xt, yt, tt = terms
    one, stride = _index(1), _index(2 * width)
    for y in range(1, len(u) // width - 1):
        for x in range(_index(1), _index(width - 1)):
            cell, corner = _index(y * width) + x, _index(4 * y * width) + x + x
            sxx = sxy = syy = sxt = syt = stt = _ZERO
            for pixel in range(4):
                i = corner + _index(pixel % 2) + _index(pixel // 2) * stride
                gx, gy = _slope(before, warped, i, one), _slope(before, warped, i, stride)
                t = warped[i] - before[i] - gx * u[cell] - gy * v[cell]
                sxx, sxy, syy = sxx + gx * gx, sxy + gx * gy, syy + gy * gy
                sxt, syt, stt = sxt + gx * t, syt + gy * t, stt + t * t
            xx[cell], xy[cell], yy[cell] = sxx, sxy, syy
            xt[cell], yt[cell], tt[cell] = sxt, syt, stt


@kernel
def _slope(before: Floats, warped: Floats, i: np.uint64, gap: np.uint64) -> np.float32:
    """Of both images' mean, which is accurate to second order and so saves a warp."""
    return (before[i + gap] - before[i - gap] + warped[i + gap] - warped[i - gap]) * _QUARTER


@kernel
def _primal(
    u: Floats,
    v: Floats,
    terms: _Terms,
    duals: _Duals,
    start: int,
    stop: int,
    width: int,
    stiffness: np.float32,
    theta: np.float32,
) -> None:
    """Smooth by the duals' divergence, then step toward a zero residual.

    That step is least squares, held back in proportion to the residual's norm, which makes it L1.
    """
    xx, xy, yy, xt, yt, tt = terms
    ux, uy, vx, vy = duals
    for i in range(_index(start), _index(max(stop, start))):
        at, left = i + _index(width), i + _index(width - 1)
        a = u[i] + theta * (ux[at] - ux[left] + uy[at] - uy[i])
        b = v[i] + theta * (vx[at] - vx[left] + vy[at] - vy[i])
        slope_u, slope_v = xx[i] * a + xy[i] * b + xt[i], xy[i] * a + yy[i] * b + yt[i]
        squares = (slope_u + xt[i]) * a + (slope_v + yt[i]) * b + tt[i]
        hold = stiffness * np.sqrt(max(squares, _ZERO) + ROUNDING)
        uu, vv = xx[i] + hold, yy[i] + hold
        inverse = _ONE / (uu * vv - xy[i] * xy[i])
        u[i] = a - (vv * slope_u - xy[i] * slope_v) * inverse
        v[i] = b - (uu * slope_v - xy[i] * slope_u) * inverse


@kernel
def _dual(
    duals: _Duals,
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
        right, at = i + _index(1), i + _index(width)  # `at` is also the cell below
        a, b = step * (u[right] - u[i]) * has_right[i], step * (u[at] - u[i])
        c, d = step * (v[right] - v[i]) * has_right[i], step * (v[at] - v[i])
        shrink = _ONE / (_ONE + np.sqrt(a * a + b * b + c * c + d * d))
        ux[at] = (ux[at] + a) * shrink
        uy[at] = (uy[at] + b) * shrink
        vx[at] = (vx[at] + c) * shrink
        vy[at] = (vy[at] + d) * shrink
