"""ViT's encoder (Dosovitskiy et al., 2021): a class token, learnt positions and pre-norm layers."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_trainer.models.weights import fill, read_weights, renamed

VIT_B = "google/vit-base-patch16-224"

_EPSILON = 1e-6
_HUB_NAMES = {
    r"^vit\.": "",
    r"^embeddings\.cls_token": "class_token",
    r"^embeddings\.position_embeddings": "positions",
    r"^encoder\.layer": "layers",
    r"attention\.attention\.": "",
    r"attention\.output\.dense": "merge",
    r"intermediate\.dense": "expand",
    r"output\.dense": "contract",
    "layernorm": "norm",
}


class Layer(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.heads = heads
        self.norm_before, self.norm_after = (nn.LayerNorm(width, _EPSILON) for _ in range(2))
        self.query, self.key, self.value, self.merge = (nn.Linear(width, width) for _ in range(4))
        self.expand, self.contract = nn.Linear(width, 4 * width), nn.Linear(4 * width, width)

    def forward(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """The new tokens, and N x heads x queries x keys of attention."""
        normed = self.norm_before(tokens)
        query, key, value = (
            layer(normed).unflatten(2, (self.heads, -1)).transpose(1, 2)
            for layer in (self.query, self.key, self.value)
        )
        attention = (query / math.sqrt(query.shape[3]) @ key.transpose(2, 3)).softmax(dim=3)
        tokens = tokens + self.merge((attention @ value).transpose(1, 2).flatten(2))
        change = self.contract(functional.gelu(self.expand(self.norm_after(tokens))))
        return tokens + change, attention


class Encoder(nn.Module):
    """Takes N x `width` x `side` x `side` maps, and makes a token of each place."""

    def __init__(self, side: int, width: int, layers: int, heads: int) -> None:
        super().__init__()
        self.side = side
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, width))
        self.positions = nn.Parameter(0.02 * torch.randn(1, 1 + side * side, width))
        self.layers = nn.ModuleList(Layer(width, heads) for _ in range(layers))
        self.norm = nn.LayerNorm(width, _EPSILON)

    def forward(self, maps: Tensor) -> tuple[Tensor, list[Tensor]]:
        """The class token, and each layer's attention."""
        first = self.class_token.expand(maps.shape[0], -1, -1)
        tokens = torch.cat([first, maps.flatten(2).transpose(1, 2)], dim=1) + self.positions
        attentions = []
        for layer in self.layers:
            tokens, attention = layer(tokens)
            attentions.append(attention)
        return self.norm(tokens[:, 0]), attentions

    def load_pretrained(self, source: str) -> None:
        """Layers beyond the source's last keep their random weights."""
        weights = renamed(read_weights(source), _HUB_NAMES)
        if (positions := weights.get("positions")) is not None:
            side = math.isqrt(positions.shape[1])
            grid = positions[:, 1:].transpose(1, 2).unflatten(2, (side, side))
            grid = functional.interpolate(grid, self.side, mode="bicubic", antialias=True)
            weights["positions"] = torch.cat([positions[:, :1], grid.flatten(2).mT], dim=1)
        depth = sum(name.endswith("query.weight") for name in weights)
        for index, layer in list(enumerate(self.layers))[max(depth, 1) :]:
            weights |= layer.state_dict(prefix=f"layers.{index}.")
        fill(self, weights, source)


def rollout(attentions: list[Tensor]) -> Tensor:
    """N x places: each one's share in the class token, through all layers (Abnar and Zuidema)."""
    shares = torch.zeros_like(attentions[0][:, :1, 0])
    shares[..., 0] = 1
    for attention in reversed(attentions):
        shares = (shares @ attention.mean(dim=1) + shares) / 2
    return shares[:, 0, 1:]
