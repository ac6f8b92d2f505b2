"""How the skin moves for each action unit, and for the things that are not expressions.

Every movement is a few Gaussian pulls on the image-right half of the face, in face coordinates, and
is mirrored onto the left. Places and directions follow the muscles that FACS names for each unit.
"""

from dataclasses import dataclass

import numpy as np

from mer_sdk.arrays import Floats, Points


@dataclass(frozen=True)
class Pull:
    """Skin near `at` moves by `by`, fading over `wide` sideways, `above` upward, `below` down."""

    at: complex
    by: complex
    wide: float
    above: float
    below: float


ACTION_UNITS: dict[int, tuple[Pull, ...]] = {
    # Inner brow raiser
    1: (Pull(0.22 - 0.3j, -1j, 0.2, 0.35, 0.15),),
    # Outer brow raiser
    2: (Pull(0.62 - 0.32j, 0.05 - 1j, 0.24, 0.35, 0.15),),
    # Brow lowerer
    4: (
        Pull(0.27 - 0.28j, -0.65 + 0.65j, 0.17, 0.24, 0.13),
        Pull(0.55 - 0.3j, -0.25 + 0.35j, 0.22, 0.22, 0.13),
    ),
    # Upper lid raiser
    5: (Pull(0.5 - 0.07j, -1j, 0.15, 0.09, 0.05),),
    # Cheek raiser
    6: (
        Pull(0.62 + 0.36j, -0.05 - 0.9j, 0.24, 0.17, 0.24),
        Pull(0.5 + 0.1j, -0.15 - 0.4j, 0.17, 0.05, 0.1),
    ),
    # Lid tightener
    7: (
        Pull(0.47 + 0.1j, -0.4 - 0.9j, 0.18, 0.05, 0.14),
        Pull(0.5 - 0.08j, -0.1 + 0.45j, 0.16, 0.1, 0.05),
    ),
    # Nose wrinkler
    9: (
        Pull(0.2 + 0.42j, -0.1 - 0.9j, 0.17, 0.24, 0.26),
        Pull(0.42 + 0.42j, -0.1 - 0.4j, 0.18, 0.17, 0.22),
        Pull(0.22 + 0.85j, 0.05 - 0.45j, 0.24, 0.17, 0.15),
        Pull(0.17 - 0.22j, -0.15 + 0.3j, 0.2, 0.2, 0.13),
    ),
    # Upper lip raiser
    10: (
        Pull(0.22 + 0.87j, 0.05 - 0.9j, 0.19, 0.22, 0.11),
        Pull(0.36 + 0.58j, 0.05 - 0.55j, 0.16, 0.2, 0.18),
    ),
    # Lip corner puller
    12: (
        Pull(0.45 + 0.98j, 0.65 - 0.65j, 0.2, 0.2, 0.19),
        Pull(0.6 + 0.62j, 0.2 - 0.35j, 0.24, 0.25, 0.25),
        Pull(0.15 + 1j, 0.08 - 0.12j, 0.2, 0.2, 0.2),
    ),
    # Dimpler
    14: (
        Pull(0.46 + 1.02j, 1 - 0.25j, 0.15, 0.13, 0.15),
        Pull(0.62 + 0.85j, 0.15 - 0.2j, 0.2, 0.22, 0.22),
    ),
    # Lip corner depressor
    15: (Pull(0.42 + 1.06j, 0.15 + 1j, 0.17, 0.15, 0.22),),
    # Chin raiser
    17: (
        Pull(0.12 + 1.35j, -0.05 - 0.9j, 0.22, 0.2, 0.25),
        Pull(0.1 + 1.08j, -0.5j, 0.2, 0.11, 0.12),
    ),
    # Lip stretcher
    20: (
        Pull(0.43 + 1.08j, 0.85 + 0.45j, 0.22, 0.14, 0.25),
        Pull(0.15 + 1.17j, 0.3j, 0.2, 0.1, 0.15),
    ),
    # Lip presser
    24: (
        Pull(0.13 + 0.9j, -0.1 + 0.6j, 0.2, 0.12, 0.06),
        Pull(0.13 + 1.14j, -0.1 - 1j, 0.2, 0.07, 0.15),
    ),
    # Lips part
    25: (Pull(0.1 + 1.1j, 1j, 0.2, 0.05, 0.17), Pull(0.1 + 0.93j, -0.3j, 0.2, 0.1, 0.05)),
    # Jaw drop
    26: (Pull(0.17 + 1.13j, 1j, 0.33, 0.08, 0.6),),
}

BLINK = (Pull(0.5 + 0j, 1j, 0.16, 0.09, 0.06), Pull(0.45 + 0.12j, -0.2 - 0.08j, 0.16, 0.05, 0.08))
PUCKER = (Pull(0.4 + 1.02j, -1 + 0.1j, 0.2, 0.2, 0.2),)
JAW_SHIFT = Pull(1.15j, 1, 0.45, 0.25, 0.4)
IRIS = Pull(0.5 + 0j, 1, 0.11, 0.05, 0.05)


def displacement(pulls: list[Pull], x: Floats, y: Floats) -> Points:
    """The pulls' sum on the grid of columns `x` and rows `y`."""
    if not pulls:
        return np.zeros((len(y), len(x)), np.complex64)
    at, by = np.array([(pull.at, pull.by) for pull in pulls]).T
    wide, above, below = np.array([(pull.wide, pull.above, pull.below) for pull in pulls]).T
    dx, dy = x[:, None] - at.real, y[:, None] - at.imag
    columns = np.exp(-0.5 * (dx / wide) ** 2)
    rows = np.exp(-0.5 * (dy / np.where(dy < 0, above, below)) ** 2)
    return (rows * by).astype(np.complex64) @ columns.T.astype(np.complex64)
