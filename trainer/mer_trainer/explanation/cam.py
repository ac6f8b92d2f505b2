"""XGrad-CAM (Fu et al., BMVC 2020) on the tokens of MiER-CvT's stem, the finest that it has.

The method was made for a CNN's last maps, which are 0 where nothing is seen, never negative, and
nearly linear in the score. None of that holds here, and the plain formula gives mostly noise. So
activations are counted from rest, each channel is split by sign, and the gradient is averaged on
the way from rest. That restores its axiom: the weighted maps sum to the change in the score.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from mer_sdk.arrays import Floats
from mer_sdk.errors import InputError
from mer_trainer.models.mier_cvt import MierCvt
from mer_trainer.models.network import Network

_STEPS = 16


@dataclass(frozen=True)
class Explanation:
    """Why a network might give a label.

    Attributes:
        scores: Each label's probability, given that there is an expression.
        heat: One number for each token, from 0 to 1: how much it speaks for `label`.
    """

    label: str
    scores: dict[str, float]
    heat: Floats


def explain(network: Network, motion: Floats, label: str | None = None) -> Explanation:
    """The heat in a 3 x side x side map for one label; by default, the likeliest."""
    labels, backbone = network.vocabulary.labels, network.backbone
    if not isinstance(backbone, MierCvt):
        raise InputError("only MiER-CvT models can be explained")
    if label not in (None, *labels):
        raise InputError(f"the model has no label {label!r}: choose {', '.join(labels)}")

    batch, stem = torch.from_numpy(motion).float()[None], backbone.embeddings[0]
    tokens: list[Tensor] = []
    with torch.no_grad(), stem.register_forward_hook(lambda _, __, out: tokens.append(out[0])):
        scores = dict(zip(labels, network(batch)["scores"][0].tolist(), strict=True))
    label = label or max(labels, key=scores.__getitem__)

    rest = tokens[0].flatten(1).median(dim=1).values[:, None, None]  # most of a face is still
    moved = tokens[0] - rest
    path = rest + (torch.arange(_STEPS)[:, None, None, None] + 0.5) / _STEPS * moved
    gradient = _gradients(network, batch, stem, path, labels.index(label)).mean(dim=0)
    heat = _xgrad_cam(torch.cat([moved, -moved]).relu(), torch.cat([gradient, -gradient]))
    return Explanation(label, scores, heat.numpy())


def _gradients(network: Network, batch: Tensor, layer: nn.Module, path: Tensor, row: int) -> Tensor:
    """Of one label's lead over the others, with each of `path` in place of the layer's output."""
    path.requires_grad_()
    with layer.register_forward_hook(lambda *_: path):
        logits = network.logits(network.backbone(batch))["scores"]
    return torch.autograd.grad((logits[:, row] - logits.mean(dim=1)).sum(), path)[0]


def _xgrad_cam(maps: Tensor, gradient: Tensor) -> Tensor:
    tiny = torch.finfo(maps.dtype).tiny
    weights = (gradient * maps).sum(dim=(1, 2)) / maps.sum(dim=(1, 2)).clamp_min(tiny)
    heat = torch.einsum("c,chw->hw", weights, maps).relu()
    return heat / heat.max().clamp_min(tiny)
