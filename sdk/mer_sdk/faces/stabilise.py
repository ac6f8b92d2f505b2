"""Sub-pixel rigid alignment of one face between two frames.

Landmarks jitter by as much as a micro-expression moves, so this aligns the pixels instead, on the
parts of the face that expressions move least.

A step is a turn and a move, in a view's pixels. The turn is how far scale and rotation take the
middle of the right edge.
"""

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.view import VIEW, WEIGHTS, View
from mer_sdk.jit import kernel

_SLIGHT = 0.3  # of a pixel: so short a step can be taken along the view's own slopes
_LINED_UP = 0.6  # a likeness; a view that is far off also gives a short step, but not this
_SETTLED = 0.1
_FROM_FACE = VIEW.to_face.inverse()
_HALF, _ONE, _FOUR = np.float32(0.5), np.float32(1), np.float32(4)
_index = np.uint64


def stabilise(patch: Patch, reference: View) -> Patch:
    """`patch` with its pose corrected, so that its view lies on `reference`."""
    return _search(patch, View.of(patch), reference)


def keep_steady(patch: Patch, reference: View) -> tuple[Patch, View]:
    """The same with its view, for a patch that is probably almost in place, and then faster."""
    view = View.of(patch)
    turn, move = _step(reference.pixels, view.pixels, WEIGHTS[0])
    if abs(turn) + abs(move) < _SLIGHT:
        nudged = View(_nudged(view.pixels, turn, move))
        if nudged.likeness(reference) >= _LINED_UP:
            return _corrected(patch, *_undo(1 + 0j, 0j, turn, move, VIEW.size)), nudged
    patch = _search(patch, view, reference)
    return patch, View.of(patch)


def _search(patch: Patch, view: View, reference: View) -> Patch:
    scale, shift = 1 + 0j, 0j
    for level in reversed(list(zip(reference.levels, view.levels, WEIGHTS, strict=True))):
        scale, shift = _refine(*level, scale, 2 * shift)
    return _corrected(patch, scale, shift)


def _corrected(patch: Patch, scale: complex, shift: complex) -> Patch:
    return patch.moved(VIEW.to_face @ Pose(scale, shift) @ _FROM_FACE)


@kernel
def _refine(
    reference: Floats, image: Floats, weights: Floats, scale: complex, shift: complex
) -> tuple[complex, complex]:
    """Steps toward image(scale * z + shift) = reference(z)."""
    size = len(reference)
    for _ in range(6):
        warped = reference.copy()  # which leaves no error where the image has no pixel
        for y in range(size):
            for x in range(size):
                at = scale * complex(x, y) + shift
                if weights[y, x] and 0 <= at.real < size - 1 and 0 <= at.imag < size - 1:
                    i, j = int(at.imag), int(at.real)
                    across = at.real - j
                    upper = image[i, j] + across * (image[i, j + 1] - image[i, j])
                    lower = image[i + 1, j] + across * (image[i + 1, j + 1] - image[i + 1, j])
                    warped[y, x] = upper + (at.imag - i) * (lower - upper)
        turn, move = _step(reference, warped, weights)
        scale, shift = _undo(scale, shift, turn, move, size)
        if abs(turn) + abs(move) < _SETTLED:
            break
    return scale, shift


@kernel
def _undo(
    scale: complex, shift: complex, turn: complex, move: complex, size: int
) -> tuple[complex, complex]:
    """A step is solved for the reference, so the image takes its inverse."""
    scale /= 1 + turn / (size / 2)
    return scale, shift - scale * (move - turn * (1 + 1j))


@kernel
def _step(reference: Floats, image: Floats, weights: Floats) -> tuple[complex, complex]:
    """One Gauss-Newton step from `reference` toward `image`, with Cauchy weights."""
    size = len(reference)
    centre = np.float32(size / 2)
    # For each pixel, how scale, angle, x and y would change it, and how it has changed.
    rows = np.zeros((5, size, size), np.float32)
    for y in range(1, size - 1):
        for x in range(_index(1), _index(size - 1)):
            error = image[y, x] - reference[y, x]
            root = np.sqrt(weights[y, x] / (_ONE + _FOUR * error * error))
            gx, gy = _slopes(reference, y, x)
            dx, dy = np.float32(np.int32(x)) / centre - _ONE, np.float32(y) / centre - _ONE
            rows[0, y, x], rows[1, y, x] = root * (gx * dx + gy * dy), root * (gy * dx - gx * dy)
            rows[2, y, x], rows[3, y, x], rows[4, y, x] = root * gx, root * gy, root * error

    flat, system = rows.reshape(5, -1), np.empty((5, 5))
    for a in range(4):
        for b in range(a, 5):
            total = np.float32(0.05 if a == b else 0)  # the damping keeps a blank view where it is
            for i in range(size * size):
                total += flat[a, i] * flat[b, i]
            system[a, b] = system[b, a] = total
    for a in range(4):  # Gauss-Jordan; np.linalg would make Numba depend on SciPy
        for b in range(4):
            if a != b:
                factor = system[b, a] / system[a, a]
                for c in range(5):
                    system[b, c] -= factor * system[a, c]
    turn = complex(system[0, 4] / system[0, 0], system[1, 4] / system[1, 1])
    return turn, complex(system[2, 4] / system[2, 2], system[3, 4] / system[3, 3])


@kernel
def _nudged(image: Floats, turn: complex, move: complex) -> Floats:
    """The image with a slight step undone, to first order."""
    size, out = len(image), image.copy()
    slope = np.complex64(turn / (size / 2))
    for y in range(1, size - 1):
        start = np.complex64(move - turn * (1 + 1j) + slope * 1j * y)
        for x in range(_index(1), _index(size - 1)):
            gx, gy = _slopes(image, y, x)
            along = np.float32(np.int32(x))
            u, v = start.real + along * slope.real, start.imag + along * slope.imag
            out[y, x] -= gx * u + gy * v
    return out


@kernel
def _slopes(image: Floats, y: int, x: np.uint64) -> tuple[np.float32, np.float32]:
    across = image[y, x + _index(1)] - image[y, x - _index(1)]
    return _HALF * across, _HALF * (image[y + 1, x] - image[y - 1, x])
