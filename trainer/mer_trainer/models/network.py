"""A backbone with its heads: the classifier, which ships, and the adversary, which does not."""

import math

from torch import Tensor, nn

from mer_sdk.bundle import Vocabulary
from mer_trainer.models.backbone import Backbone


def _head(width: int, outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(width, 128), nn.ReLU(), nn.Dropout(dropout), nn.Linear(128, outputs)
    )


class Network(nn.Module):
    """Inputs to probabilities, under the output names that a bundle uses."""

    def __init__(self, backbone: Backbone, vocabulary: Vocabulary, dropout: float = 0) -> None:
        super().__init__()
        self.vocabulary, self.sizes = vocabulary, vocabulary.output_sizes()
        self.backbone = backbone
        self.head = _head(backbone.width, sum(self.sizes.values()), dropout)

    def logits(self, features: Tensor) -> dict[str, Tensor]:
        parts = self.head(features).split(list(self.sizes.values()), dim=1)
        return dict(zip(self.sizes, parts, strict=True))

    def forward(self, *inputs: Tensor) -> dict[str, Tensor]:
        return {
            name: logits.softmax(dim=1) if name == "scores" else logits.sigmoid()
            for name, logits in self.logits(self.backbone(*inputs)).items()
        }


class IdentityAdversary(nn.Module):
    """Names the subject, behind a gradient reversal that teaches the backbone to hide it."""

    def __init__(self, width: int, subjects: int, dropout: float = 0) -> None:
        super().__init__()
        self.head = _head(width, subjects, dropout)

    def forward(self, features: Tensor, progress: float) -> Tensor:
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        # The same value going forward; the gradient times -strength going back.
        return self.head((1 + strength) * features.detach() - strength * features)
