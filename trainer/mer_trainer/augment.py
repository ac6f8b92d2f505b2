"""Augmentation. Flow is a vector field, so its values turn with the picture."""

import math

import torch
from torch import Tensor
from torch.nn import functional

from mer_trainer.recipes import Recipe


def augment(inputs: dict[str, Tensor], recipe: Recipe) -> dict[str, Tensor]:
    """Mirror half of a batch; turn and crop the recipe's share of it. A sample moves as one."""
    count = len(next(iter(inputs.values())))
    warped = torch.rand(count) < recipe.warp_share
    angle = warped * _angles(count, recipe)
    crop = warped * recipe.max_crop * torch.rand(count)
    shift = crop[:, None] * (2 * torch.rand(count, 2) - 1)
    view = {"mirror": torch.rand(count) < 0.5, "angle": angle, "zoom": 1 - crop, "shift": shift}
    pixels = {name for name, spec in recipe.inputs.items() if not spec.is_flow}
    return {
        name: transform(batch, is_flow=name not in pixels, **view) for name, batch in inputs.items()
    }


def _angles(count: int, recipe: Recipe) -> Tensor:
    if not (step := recipe.rotation_step_degrees):
        return math.radians(recipe.max_rotation_degrees) * (2 * torch.rand(count) - 1)
    steps = int(recipe.max_rotation_degrees / step)
    return math.radians(step) * torch.randint(-steps, steps + 1, (count,))


def transform(
    batch: Tensor,
    *,
    mirror: Tensor,
    angle: Tensor,
    zoom: Tensor,
    shift: Tensor,
    is_flow: bool = True,
) -> Tensor:
    """N x ... x C x H x W, as a camera would have measured it that was mirrored, turned and moved.

    `zoom` is the share of the side that stays in view, and `shift` is in half sides.
    """
    sign, cos, sin = 1 - 2 * mirror.float(), angle.cos(), angle.sin()
    to_source = torch.stack([sign * cos, -sin, sign * sin, cos], dim=1).view(-1, 2, 2)
    matrix = torch.cat([zoom[:, None, None] * to_source, shift[:, :, None]], dim=2)
    planes = batch.flatten(1, -3)
    grid = functional.affine_grid(matrix, list(planes.shape), align_corners=False)
    moved = functional.grid_sample(planes, grid, padding_mode="border", align_corners=False)
    moved = moved.reshape(batch.shape)
    if not is_flow:
        return moved
    # Vectors go the other way from sampling positions. Strain is a ratio, and stays as it is.
    to_vectors = to_source / zoom[:, None, None]
    flow = torch.einsum("nji,n...jhw->n...ihw", to_vectors, moved[..., :2, :, :])
    return torch.cat([flow, moved[..., 2:, :, :]], dim=-3)


def mix(
    batch: Tensor, targets: dict[str, Tensor], share: float, *, is_flow: bool = True
) -> tuple[Tensor, dict[str, Tensor]]:
    """Lay a fainter second sample over `share` of a batch, as real faces blend their movements."""
    if is_flow:
        flow = batch[:, :2] - batch[:, :2].mean(dim=(2, 3), keepdim=True)
        batch = batch / (flow.std(dim=(1, 2, 3), keepdim=True) + 1e-3)
    weight = (torch.rand(len(batch), 1) < share) * torch.rand(len(batch), 1) / 2

    mixed = {}
    for name, target in targets.items():
        blend = target.lerp(target.roll(1, dims=0), weight)
        # Labels compete for one whole. An action unit is fully there even if another is too.
        mixed[name] = blend if name == "scores" else (2 * blend).clamp(max=1)
    return batch.lerp(batch.roll(1, dims=0), weight[:, :, None, None]), mixed
