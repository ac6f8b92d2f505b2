"""Dense motion between two images."""

from mer_sdk.motion.strain import optical_strain
from mer_sdk.motion.tvl1 import FlowSettings, optical_flow

__all__ = ["FlowSettings", "optical_flow", "optical_strain"]
