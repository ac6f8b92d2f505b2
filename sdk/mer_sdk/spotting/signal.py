"""The cheap per-frame motion signal: how far brows, nose and mouth moved, the head aside.

One Lucas-Kanade step measures the motion at a grid of nodes. Each channel is then a fixed linear
filter over the nodes, which answers 1 to a unit pull of one muscle group and ignores, as far as it
can, the ways in which a turning head changes shape. The eyes are left out: they blink and glance.
"""

import numpy as np

from mer_sdk.arrays import Floats, Points
from mer_sdk.faces.geometry import depth
from mer_sdk.faces.view import VIEW, View
from mer_sdk.jit import kernel

# (where, which way, reach) on the image-right side; each is mirrored onto the left.
_BROW_PULLS = ((0.6 - 0.38j, 1j, 0.24), (0.25 - 0.35j, 1j, 0.2), (0.3 - 0.33j, 1, 0.2))
_MOUTH_PULLS = ((0.48 + 0.95j, 1j, 0.22), (0.48 + 0.95j, 1, 0.22), (0.22 + 0.72j, 1j, 0.2))
_CHIN_PULL = (1.2j, 1j, 0.22)

BROWS = slice(0, 2 * len(_BROW_PULLS))
MOUTH = slice(BROWS.stop, BROWS.stop + 2 * len(_MOUTH_PULLS) + 1)
CORNERS = slice(MOUTH.start, MOUTH.start + 2)  # up and down
CHIN = MOUTH.stop - 1
CHANNELS = MOUTH.stop

_COLUMNS, _ROWS = np.linspace(-0.8, 0.8, 9), np.linspace(-0.6, 1.4, 11)
_NODES = (_COLUMNS + 1j * _ROWS[:, None]).ravel()
_NODE_REACH = 0.12
_BAND = 2  # rows of pixels that are summed before they are pooled
_DAMPING = 0.006  # a node on plain skin reports less motion, rather than more noise
_RIDGE = 0.5
_FLOW_REACH = 0.06


def _skin(points: Points) -> Floats:
    """1 on the face, falling to 0 at its outline and over the eyes."""
    x, y = np.abs(points.real), points.imag
    face = np.exp(-(((x / 0.92) ** 2 + ((y - 0.25) / 1.35) ** 2) ** 6))
    eyes = np.exp(-((((x - 0.52) / 0.4) ** 4 + ((y - 0.03) / 0.28) ** 4) ** 3))
    return face * (1 - eyes)


def _pooling(nodes: Floats, pixels: Floats) -> Floats:
    weights = np.exp(-0.5 * ((pixels - nodes[:, None]) / _NODE_REACH) ** 2)
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def _filter(at: complex, way: complex, reach: float, weights: Floats) -> Floats:
    """The weighted least-squares estimate of one pull, fitted together with the head's modes."""
    x, y, z = _NODES.real, _NODES.imag - 0.4, depth(_NODES)
    pull = way * np.exp(-0.5 * (np.abs(_NODES - at) / reach) ** 2)
    shifts = [np.ones_like(x), np.full(x.shape, 1j)]
    turns = [x + 1j * y, 1j * x - y, x - 1j * y, y + 1j * x, z, 1j * z]
    basis = np.array([pull, *shifts, *turns], complex).view(float)
    weighted = basis * np.repeat(weights, 2)
    # A turn can look much like an expression. Removing it outright would remove those as well.
    ridge = np.diag([0] * (1 + len(shifts)) + [_RIDGE] * len(turns))
    return np.linalg.solve(weighted @ basis.T + ridge, weighted)[0]


def _filters() -> Floats:
    def both_sides(
        pulls: tuple[tuple[complex, complex, float], ...], weights: Floats
    ) -> list[Floats]:
        return [
            _filter(
                complex(side * at.real, at.imag), complex(side * way.real, way.imag), reach, weights
            )
            for at, way, reach in pulls
            for side in (1, -1)
        ]

    # Nodes that are partly over an eye or the background count for little.
    skin = (_POOL_ROWS @ _SKIN @ _POOL_COLUMNS.T).ravel() ** 3
    # The brows' filters stop above the mouth, so that speech does not reach them.
    brows = both_sides(_BROW_PULLS, skin * (_NODES.imag < 0.7))
    mouth = [*both_sides(_MOUTH_PULLS, skin), _filter(*_CHIN_PULL, skin)]
    return np.array(brows + mouth) * abs(VIEW.to_face.scale)


_PIXELS = VIEW.points()
_SKIN = _skin(_PIXELS).astype(np.float32)
_POOL_ROWS, _POOL_COLUMNS = _pooling(_ROWS, _PIXELS[:, 0].imag), _pooling(_COLUMNS, _PIXELS[0].real)
_POOL_BANDS = _POOL_ROWS.reshape(len(_ROWS), -1, _BAND).mean(axis=2)
_FILTERS = _filters()


def symmetric_part(channels: slice) -> Floats:
    """The matrix that keeps these channels, each averaged with its twin on the other side."""
    own = np.eye(CHANNELS)
    twins = own[np.minimum(np.arange(CHANNELS) ^ 1, CHIN)]
    part = np.zeros_like(own)
    part[channels] = (own + twins)[channels] / 2
    return part


def telling_row(rise: Floats) -> int:
    """Which row of a rise from zero to classify: the last, or for a large rise one part way up.

    At the top of a broad smile, teeth and creases have replaced the skin that flow would follow.
    """
    height = np.abs(rise[-1]).max()
    if height <= _FLOW_REACH:
        return len(rise) - 1
    shares = rise @ rise[-1] / (rise[-1] @ rise[-1])
    return 1 + int(np.abs(shares[1:] - max(_FLOW_REACH / height, 0.4)).argmin())


def measure_step(before: View, after: View) -> Floats:
    """Each channel's movement from one view to the next, in face units."""
    products = _products(before.pixels + after.pixels, before.pixels - after.pixels, _SKIN)
    # Laid out so that pooling down and then across are each one matrix product.
    pooled = (_POOL_BANDS @ products).reshape(-1, VIEW.size) @ _POOL_COLUMNS.T
    return _FILTERS @ _solve_nodes(pooled.reshape(len(_ROWS), 5, -1))


@kernel
def _products(both: Floats, changes: Floats, weights: Floats) -> Floats:
    """For each band of rows, the five terms of the Lucas-Kanade equations in each column."""
    size, quarter = len(both), np.float32(0.25)
    products = np.zeros((size // _BAND, 5, size), np.float32)
    for y in range(1, size - 1):
        xx, xy, yy, xt, yt = products[y // _BAND]
        for x in range(1, size - 1):
            gx = (both[y, x + 1] - both[y, x - 1]) * quarter
            gy = (both[y + 1, x] - both[y - 1, x]) * quarter
            change, weight = changes[y, x], weights[y, x]
            xx[x] += weight * gx * gx
            xy[x] += weight * gx * gy
            yy[x] += weight * gy * gy
            xt[x] += weight * gx * change
            yt[x] += weight * gy * change
    return products.reshape(len(products), -1)


@kernel
def _solve_nodes(pooled: Floats) -> Floats:
    """Each node's u and v in pixels, interleaved."""
    rows, _, columns = pooled.shape
    motion = np.empty((rows, columns, 2))
    for y in range(rows):
        for x in range(columns):
            xx, xy, yy = pooled[y, 0, x] + _DAMPING, pooled[y, 1, x], pooled[y, 2, x] + _DAMPING
            xt, yt, determinant = pooled[y, 3, x], pooled[y, 4, x], xx * yy - xy * xy
            motion[y, x, 0] = (yy * xt - xy * yt) / determinant
            motion[y, x, 1] = (xx * yt - xy * xt) / determinant
    return motion.ravel()
