"""A backbone with its heads: the classifier, which ships, and the adversary, which does not."""

import math

from torch import Tensor, nn

from mer_sdk.bundle import Vocabulary
from mer_trainer.models.mier_cvt import FEATURES, MierCvt


def _head(outputs: int, dropout: float) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(FEATURES, 128), nn.ReLU(), nn.Dropout(dropout), nn.Linear(128, outputs)
    )


class Network(nn.Module):
    """Motion to probabilities, under the output names that a bundle uses."""

    def __init__(self, vocabulary: Vocabulary, dropout: float = 0) -> None:
        super().__init__()
        self.sizes = vocabulary.output_sizes()
        self.backbone = MierCvt()
        self.head = _head(sum(self.sizes.values()), dropout)

    def logits(self, features: Tensor) -> dict[str, Tensor]:
        parts = self.head(features).split(list(self.sizes.values()), dim=1)
        return dict(zip(self.sizes, parts, strict=True))

    def forward(self, motion: Tensor) -> dict[str, Tensor]:
        return {
            name: logits.softmax(dim=1) if name == "scores" else logits.sigmoid()
            for name, logits in self.logits(self.backbone(motion)).items()
        }


class IdentityAdversary(nn.Module):
    """Names the subject, behind a gradient reversal that teaches the backbone to hide it."""

    def __init__(self, subjects: int, dropout: float = 0) -> None:
        super().__init__()
        self.head = _head(subjects, dropout)

    def forward(self, features: Tensor, progress: float) -> Tensor:
        strength = 2 / (1 + math.exp(-10 * progress)) - 1
        # The same value going forward; the gradient times -strength going back.
        return self.head((1 + strength) * features.detach() - strength * features)
