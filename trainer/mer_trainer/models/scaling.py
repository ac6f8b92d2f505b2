"""A first layer for stacks of flow."""

from torch import Tensor

_FLOOR_PX = 0.01


def flow_spread(flow: Tensor) -> Tensor:
    """One size for all of a sample's vectors, shaped to divide it."""
    return flow.square().mean(dim=tuple(range(1, flow.dim())), keepdim=True).sqrt() + _FLOOR_PX


def standardise_flow(flow: Tensor) -> Tensor:
    """N x T x 2 x H x W, without each map's drift. Directions and the course in time are kept."""
    centred = flow - flow.mean(dim=(3, 4), keepdim=True)
    return centred / flow_spread(centred)
