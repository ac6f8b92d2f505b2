"""Augmentation for motion maps. Flow is a vector field, so its values turn with the picture."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from mer_trainer.recipes import Recipe


def augment(motion: Tensor, recipe: Recipe) -> Tensor:
    """Mirror half of an N x 3 x H x W batch; turn and crop the recipe's share of it."""
    count = len(motion)
    warped = torch.rand(count) < recipe.warp_share
    angle = warped * math.radians(recipe.max_rotation_degrees) * (2 * torch.rand(count) - 1)
    crop = warped * recipe.max_crop * torch.rand(count)
    shift = crop[:, None] * (2 * torch.rand(count, 2) - 1)
    return transform(
        motion, mirror=torch.rand(count) < 0.5, angle=angle, zoom=1 - crop, shift=shift
    )


def transform(
    motion: Tensor, *, mirror: Tensor, angle: Tensor, zoom: Tensor, shift: Tensor
) -> Tensor:
    """The motion as a camera would have measured it that was mirrored, turned and moved so.

    `zoom` is the share of the side that stays in view, and `shift` is in half sides.
    """
    sign, cos, sin = 1 - 2 * mirror.float(), angle.cos(), angle.sin()
    to_source = torch.stack([sign * cos, -sin, sign * sin, cos], dim=1).view(-1, 2, 2)
    matrix = torch.cat([zoom[:, None, None] * to_source, shift[:, :, None]], dim=2)
    grid = functional.affine_grid(matrix, list(motion.shape), align_corners=False)
    moved = functional.grid_sample(motion, grid, padding_mode="border", align_corners=False)
    # Vectors go the other way from sampling positions. Strain is a ratio, and stays as it is.
    flow = torch.einsum("nji,njhw->nihw", to_source / zoom[:, None, None], moved[:, :2])
    return torch.cat([flow, moved[:, 2:]], dim=1)


def mix(
    motion: Tensor, targets: dict[str, Tensor], share: float
) -> tuple[Tensor, dict[str, Tensor]]:
    """Lay a fainter second sample over `share` of a batch, as real faces blend their movements."""
    flow = motion[:, :2] - motion[:, :2].mean(dim=(2, 3), keepdim=True)
    motion = motion / (flow.std(dim=(1, 2, 3), keepdim=True) + 1e-3)
    weight = (torch.rand(len(motion), 1) < share) * torch.rand(len(motion), 1) / 2

    mixed = {}
    for name, target in targets.items():
        blend = target.lerp(target.roll(1, dims=0), weight)
        # Labels compete for one whole. An action unit is fully there even if another is too.
        mixed[name] = blend if name == "scores" else (2 * blend).clamp(max=1)
    return motion.lerp(motion.roll(1, dims=0), weight[:, :, None, None]), mixed
