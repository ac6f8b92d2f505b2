"""CycleGAN (Zhu et al., ICCV 2017): translation between two sets of images that are not paired.

The losses are least-squares adversarial, cycle and identity. A generator here adds a change to its
input, as a micro-expression would not survive being drawn afresh. It starts from no change, where
the original's L1 losses have a corner that would hold it, so they are rounded near 0.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

_CYCLE_WEIGHT, _IDENTITY_WEIGHT = 10, 0.5


def _normed(layer: nn.Conv2d, slope: float = 0) -> nn.Sequential:
    return nn.Sequential(layer, nn.InstanceNorm2d(layer.out_channels), nn.LeakyReLU(slope))


class _Residual(nn.Sequential):
    def __init__(self, channels: int) -> None:
        first, second = (nn.Conv2d(channels, channels, 3, padding=1) for _ in range(2))
        super().__init__(_normed(first), second, nn.InstanceNorm2d(channels))

    def forward(self, image: Tensor) -> Tensor:
        return image + super().forward(image)


class Generator(nn.Sequential):
    """The image's sides must be multiples of 4."""

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        widths = (width, 2 * width, 4 * width)
        super().__init__(_normed(nn.Conv2d(channels, width, 7, padding=3, padding_mode="reflect")))
        self.extend(_normed(nn.Conv2d(a, b, 3, 2, 1)) for a, b in pairwise(widths))
        self.extend(_Residual(widths[-1]) for _ in range(blocks))
        # Enlarging, then convolving, leaves none of a transposed convolution's chequers.
        for a, b in pairwise(reversed(widths)):
            self.extend([nn.Upsample(scale_factor=2), _normed(nn.Conv2d(a, b, 3, padding=1))])
        self.append(last := nn.Conv2d(width, channels, 7, padding=3, padding_mode="reflect"))
        for parameter in last.parameters():
            nn.init.zeros_(parameter)

    def forward(self, image: Tensor) -> Tensor:
        return image + super().forward(image)


class Discriminator(nn.Sequential):
    """For each patch, 1 if it looks real and 0 if it looks generated."""

    def __init__(self, channels: int, width: int) -> None:
        super().__init__(
            nn.Conv2d(channels, width, 4, 2, 1),
            nn.LeakyReLU(0.2),
            _normed(nn.Conv2d(width, 2 * width, 4, 2, 1), 0.2),
            _normed(nn.Conv2d(2 * width, 4 * width, 4, 2, 1), 0.2),
            _normed(nn.Conv2d(4 * width, 8 * width, 4, 1, 1), 0.2),
            nn.Conv2d(8 * width, 1, 4, 1, 1),
        )


class CycleGan(nn.Module):
    """Generator i takes an image out of set i. Discriminator i judges images of set i."""

    def __init__(self, channels: int, width: int, blocks: int) -> None:
        super().__init__()
        self.generators = nn.ModuleList(Generator(channels, width, blocks) for _ in range(2))
        self.discriminators = nn.ModuleList(Discriminator(channels, width) for _ in range(2))

    def losses(self, first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
        """The generators' loss and the discriminators', on a batch from each set."""
        reals, drawing, judging = (first, second), [], []
        for source, target in ((0, 1), (1, 0)):
            there, back = self.generators[source], self.generators[target]
            judge, fake = self.discriminators[target], there(reals[source])
            verdict = judge(fake)
            cycle = _distance(back(fake), reals[source])
            identity = _distance(there(reals[target]), reals[target])
            drawing.append(_miss(verdict, 1) + _CYCLE_WEIGHT * cycle + _IDENTITY_WEIGHT * identity)
            judging.append((_miss(verdict, 0) + _miss(judge(reals[target]), 1)) / 2)
        return torch.stack(drawing).sum(), torch.stack(judging).sum()


def _distance(image: Tensor, wanted: Tensor) -> Tensor:
    return functional.smooth_l1_loss(image, wanted, beta=0.3)


def _miss(verdict: Tensor, wanted: float) -> Tensor:
    return (verdict.float() - wanted).square().mean()
