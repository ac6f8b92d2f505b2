"""Names for the arrays that pass between stages."""

from typing import Any

from numpy.typing import NDArray

# OpenCV's stubs do not carry element types through, so these document rather than enforce them.
Image = NDArray[Any]
"""uint8 pixels: H x W (grey) or H x W x 3 (BGR)."""

Floats = NDArray[Any]
"""Real numbers, float32 unless stated."""

Points = NDArray[Any]
"""Points or displacements in a plane as complex numbers, x + iy, with y pointing down."""
