"""Dense motion between two images, and its magnification in a video."""

from mer_sdk.motion.magnification import Magnification, Magnifier
from mer_sdk.motion.strain import optical_strain
from mer_sdk.motion.tvl1 import FlowSettings, optical_flow

__all__ = ["FlowSettings", "Magnification", "Magnifier", "optical_flow", "optical_strain"]
