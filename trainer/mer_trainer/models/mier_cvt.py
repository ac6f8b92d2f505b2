"""MiER-CvT: a small convolutional vision transformer for motion maps.

Xu et al., Journal of Zhejiang University (Engineering Science) 60(7), 2026. The equation
numbers are the paper's. It does not say how SeqSoftmax's output joins the class token; here the two
are added.
"""

from dataclasses import dataclass
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

INPUT_SIZE = 224
FEATURES = 384
_CELL = 8  # the side in pixels of one cell of the coarsest map, 28 x 28
_SPREAD_FLOOR = 1e-3


@dataclass(frozen=True)
class StageShape:
    kernel: int
    stride: int
    padding: int
    channels: int
    heads: int
    blocks: int
    side: int  # of the square of tokens that comes out


STAGES = (
    StageShape(kernel=32, stride=16, padding=8, channels=64, heads=1, blocks=1, side=14),
    StageShape(kernel=5, stride=3, padding=0, channels=192, heads=3, blocks=2, side=4),
    StageShape(kernel=3, stride=1, padding=0, channels=FEATURES, heads=6, blocks=3, side=2),
)


class Standardise(nn.Module):
    """Removes each channel's zero point and scale, which published motion maps have lost."""

    def forward(self, motion: Tensor) -> Tensor:
        # Measured on cells, so that a coarse map and a full-size one are treated alike.
        cells = functional.avg_pool2d(motion, motion.shape[-1] * _CELL // INPUT_SIZE)
        centre = cells.mean(dim=(2, 3), keepdim=True)
        spread = (cells - centre).square().mean(dim=(2, 3), keepdim=True).sqrt()
        return (motion - centre) / (spread + _SPREAD_FLOOR)


class Stem(nn.Conv2d):
    """The first embedding. It also takes coarse maps, exactly as if they had been enlarged.

    Summing the kernel over each cell gives that result for a sixty-fourth of the work.
    """

    def __init__(self, shape: StageShape) -> None:
        super().__init__(3, shape.channels, shape.kernel, shape.stride, shape.padding)
        self.shape = shape
        # Constant within cells: training on coarse maps would never correct any finer pattern.
        with torch.no_grad():
            cells = self.weight[..., ::_CELL, ::_CELL] / _CELL
            self.weight.copy_(functional.interpolate(cells, scale_factor=_CELL))

    def forward(self, motion: Tensor) -> Tensor:
        cell = INPUT_SIZE // motion.shape[-1]
        if cell == 1:
            return super().forward(motion)
        kernel = functional.avg_pool2d(self.weight, cell, divisor_override=1)
        stride, padding = self.shape.stride // cell, self.shape.padding // cell
        return functional.conv2d(motion, kernel, self.bias, stride, padding)


class SeparableProjection(nn.Module):
    """Depthwise 3 x 3, batch norm, pointwise (eq. 18-20): an image in, tokens out."""

    def __init__(self, channels: int, stride: int) -> None:
        super().__init__()
        self.depthwise = nn.Conv2d(channels, channels, 3, stride, 1, groups=channels, bias=False)
        self.norm = nn.BatchNorm2d(channels)
        self.pointwise = nn.Linear(channels, channels)

    def forward(self, image: Tensor) -> Tensor:
        return self.pointwise(_tokens(self.norm(self.depthwise(image))))


class Block(nn.Module):
    """Attention over convolutional projections, then a feed-forward layer (eq. 21-27)."""

    def __init__(self, shape: StageShape) -> None:
        super().__init__()
        channels, self.heads, self.side = shape.channels, shape.heads, shape.side
        self.query = SeparableProjection(channels, stride=1)
        self.key = SeparableProjection(channels, stride=2)
        self.value = SeparableProjection(channels, stride=2)
        self.merge = nn.Linear(channels, channels)
        self.norm = nn.LayerNorm(channels)
        self.feed_forward = nn.Sequential(
            nn.LayerNorm(channels),
            nn.Linear(channels, 4 * channels),
            nn.GELU(),
            nn.Linear(4 * channels, channels),
        )

    def forward(self, tokens: Tensor) -> Tensor:
        has_class_token = tokens.shape[1] > self.side**2
        image = _image(tokens[:, 1:] if has_class_token else tokens, self.side)
        projected = [self.query(image), self.key(image), self.value(image)]
        if has_class_token:
            projected = [torch.cat([tokens[:, :1], part], dim=1) for part in projected]
        query, key, value = (p.unflatten(2, (self.heads, -1)).transpose(1, 2) for p in projected)
        weights = (query @ key.transpose(2, 3) * query.shape[-1] ** -0.5).softmax(dim=-1)
        attended = (weights @ value).transpose(1, 2).flatten(2)
        tokens = self.norm(self.merge(attended) + tokens)
        return tokens + self.feed_forward(tokens)


class SeqSoftmax(nn.Module):
    """A sum of the tokens, weighted by each one's strongest channel (eq. 29, variant x)."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.ones(length))
        self.bias = nn.Parameter(torch.zeros(length))

    def forward(self, tokens: Tensor) -> Tensor:
        weights = (tokens.amax(dim=2) * self.weight + self.bias).softmax(dim=1)
        return (weights.unsqueeze(2) * tokens).sum(dim=1)


class MierCvt(nn.Module):
    """N x 3 x 224 x 224 motion (or 112, 56 or 28 a side) to N x 384 features."""

    def __init__(self) -> None:
        super().__init__()
        self.standardise = Standardise()
        self.embeddings = nn.ModuleList([Stem(STAGES[0])])
        for before, shape in pairwise(STAGES):
            self.embeddings.append(
                nn.Conv2d(
                    before.channels, shape.channels, shape.kernel, shape.stride, shape.padding
                )
            )
        self.stages = nn.ModuleList(
            nn.Sequential(*(Block(shape) for _ in range(shape.blocks))) for shape in STAGES
        )
        self.class_token = nn.Parameter(0.02 * torch.randn(1, 1, FEATURES))
        self.seq_softmax = SeqSoftmax(STAGES[-1].side ** 2)

    def forward(self, motion: Tensor) -> Tensor:
        image = self.standardise(motion)
        for index, shape in enumerate(STAGES[:-1]):
            image = _image(self.stages[index](_tokens(self.embeddings[index](image))), shape.side)
        tokens = _tokens(self.embeddings[-1](image))
        class_token = self.class_token.expand(tokens.shape[0], -1, -1)
        tokens = self.stages[-1](torch.cat([class_token, tokens], dim=1))
        return tokens[:, 0] + self.seq_softmax(tokens[:, 1:])


def _tokens(image: Tensor) -> Tensor:
    return image.flatten(2).transpose(1, 2)


def _image(tokens: Tensor, side: int) -> Tensor:
    return tokens.unflatten(1, (side, side)).permute(0, 3, 1, 2)
