"""Sub-pixel rigid alignment of one face between two frames.

Landmarks jitter by as much as a micro-expression moves, so this aligns the pixels instead, on the
parts of the face that expressions move least.

A step is a turn and a move, in a view's pixels. The turn is how far scale and rotation take the
middle of the right edge.
"""

import cv2
import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.faces.geometry import Pose
from mer_sdk.faces.patch import Patch
from mer_sdk.faces.view import VIEW, WEIGHTS, View
from mer_sdk.jit import kernel

_SLIGHT = 0.3  # of a pixel: so short a step can be taken along the view's own slopes
_LINED_UP = 0.6  # a likeness; a view that is far off also gives a short step, but not this
_SETTLED = 0.1
_BACKWARD = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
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
            return _corrected(patch, _undoing(turn, move, VIEW.size)), nudged
    patch = _search(patch, view, reference)
    return patch, View.of(patch)


def _search(patch: Patch, view: View, reference: View) -> Patch:
    pose = Pose(1, 0)
    for depth in reversed(range(len(WEIGHTS))):
        start = Pose(pose.scale, 2 * pose.origin)
        pose = _refine(reference.levels[depth], view.levels[depth], WEIGHTS[depth], start)
    return _corrected(patch, pose)


def _refine(reference: Floats, image: Floats, weights: Floats, pose: Pose) -> Pose:
    """Steps toward image(pose(z)) = reference(z)."""
    for _ in range(6):
        warped = reference.copy()  # which leaves no error where the image has no pixel
        cv2.warpAffine(image, pose.matrix(), image.shape, warped, _BACKWARD, cv2.BORDER_TRANSPARENT)
        turn, move = _step(reference, warped, weights)
        pose @= _undoing(turn, move, len(image))
        if abs(turn) + abs(move) < _SETTLED:
            break
    return pose


def _undoing(turn: complex, move: complex, size: int) -> Pose:
    """A step is solved for the reference, so the image takes its inverse."""
    return Pose(1 + turn / (size / 2), move - turn * (1 + 1j)).inverse()


def _corrected(patch: Patch, in_view: Pose) -> Patch:
    return patch.moved(VIEW.to_face @ in_view @ _FROM_FACE)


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
def _slopes(image: Floats, y: int, x: int) -> tuple[np.float32, np.float32]:
    across = image[y, x + _index(1)] - image[y, x - _index(1)]
    return _HALF * across, _HALF * (image[y + 1, x] - image[y - 1, x])
