"""A backbone with its heads: the classifier, which ships, and the adversary, which does not."""

import math
from collections.abc import Iterable

from torch import Tensor, nn

from mer_sdk.bundle import Vocabulary
from mer_trainer.models.backbone import Backbone


def probabilities(logits: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name: values.softmax(dim=1) if name == "scores" else values.sigmoid()
        for name, values in logits.items()
    }


def _head(width: int, outputs: int, dropout: float, hidden: int = 128) -> nn.Sequential:
    first = [nn.Linear(width, hidden), nn.ReLU()] if hidden else []
    return nn.Sequential(*first, nn.Dropout(dropout), nn.Linear(hidden or width, outputs))


class Network(nn.Module):
    """Inputs to probabilities, under the output names that a bundle uses."""

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary, dropout: float = 0) -> None:
        super().__init__()
        self.vocabulary, self.sizes = vocabulary, vocabulary.output_sizes()
        self.backbone = backbone
        self.head = _head(backbone.width, sum(self.sizes.values()), dropout, backbone.hidden)

    def named(self, rows: Tensor) -> dict[str, Tensor]:
        return dict(zip(self.sizes, rows.split(list(self.sizes.values()), dim=1), strict=True))

    def logits(self, features: Tensor) -> dict[str, Tensor]:
        return self.named(self.head(features))

    def branches(self, features: Tensor) -> list[dict[str, Tensor]]:
        """The logits of each part that learns to classify by itself."""
        return [self.logits(features)]

    def calibrate(self, batches: Iterable[list[Tensor]], targets: Tensor) -> None:
        """Fit what does not learn by gradient, once the rest has. `targets` are for `scores`."""

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        return probabilities(self.logits(self.backbone(*inputs)))


class IdentityAdversary(nn.Module):
    """Names the subject, behind a gradient reversal that teaches the backbone to hide it."""

    def __init__(self, width: int, subjects: int, dropout: float = 0) -> None:
        super().__init__()
        self.head = _head(width, subjects, dropout)

    def forward(self, features: Tensor, progress: float) -> Tensor:
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        # The same value going forward; the gradient times -strength going back.
        return self.head((1 + strength) * features.detach() - strength * features)
