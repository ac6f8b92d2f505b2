"""Optical strain: how much a flow field stretches and shears at each pixel."""

import cv2
import numpy as np

from mer_sdk.arrays import Floats


def optical_strain(flow: Floats) -> Floats:
    """The H x W strain magnitude, sqrt(ux² + vy² + (uy + vx)² / 2), of an H x W x 2 flow."""
    (ux, vx), (uy, vy) = (
        cv2.split(
            cv2.Sobel(flow, cv2.CV_32F, dx, dy, ksize=1, scale=0.5, borderType=cv2.BORDER_REPLICATE)
        )
        for dx, dy in ((1, 0), (0, 1))
    )
    shear = uy + vx
    return np.sqrt(ux * ux + vy * vy + 0.5 * shear * shear)
