"""DSCEN, the dual-stream convolution enhanced network.

One CNN sees a frame and another a stack of flow. Each learns to classify by itself, and a linear
SVM on their L2-normalised scores has the last word. The paper says only that the CNNs are of medium
size and pretrained; these are ResNet-18.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Literal

import numpy as np
import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from mer_sdk.bundle import Vocabulary
from mer_sdk.features import FlowSpec, FramesSpec
from mer_trainer.models.backbone import Backbone
from mer_trainer.models.network import Network, probabilities
from mer_trainer.models.resnet import IMAGENET, ImageNetScale, ResNet18
from mer_trainer.models.scaling import standardise_flow
from mer_trainer.models.settings import Inputs, ModelSettings

_SHARPNESSES = np.geomspace(0.5, 8, 25)


class DscenSettings(ModelSettings):
    """`generated_share` = 0 is the paper's ablation.

    Attributes:
        magnitude: Whether each map has the flow's length as a third channel.
        pretrained: ResNet-18's weights: a name on huggingface.co, a folder or a file; "" for none.
        width: Its first channels. Pretrained weights need 64.
        fusion: An SVM, or the mean of the streams' scores.
        fusion_share: Of the training subjects, kept from the streams so that the SVM learns how
            far to trust each on new people.
        generated_share: Of what each stream is shown, how much CycleGAN has redrawn.
        gan_width: CycleGAN's first channels. Likewise `gan_blocks`, its generators' depth.
        gan_passes: How often it sees each training clip, for each epoch.
    """

    family: Literal["dscen"] = "dscen"
    streams: Literal["both", "frame", "flow"] = "both"
    magnitude: bool = False
    pretrained: str = IMAGENET
    width: PositiveInt = 64
    fusion: Literal["svm", "mean"] = "svm"
    fusion_share: float = Field(default=0.2, ge=0, le=0.5)
    generated_share: float = Field(default=0.5, ge=0, le=1)
    gan_width: PositiveInt = 64
    gan_blocks: PositiveInt = 6
    gan_passes: float = Field(default=1, gt=0)

    @property
    def held_out_share(self) -> float:
        return self.fusion_share if self.fusion == "svm" else 0

    def check(self, inputs: Inputs) -> None:
        match list(inputs.values()):
            case [FramesSpec(phases=[_]) as frame, FlowSpec() as flow]:
                if all(spec.size >= 32 and spec.size % 4 == 0 for spec in (frame, flow)):
                    return
        raise ValueError(
            "dscen needs an input of kind frames with one phase, then one of kind flow; "
            "their sizes must be multiples of 4, from 32"
        )

    def backbone(self, inputs: Inputs) -> Streams:
        _, flow = inputs.values()
        return Streams(self, maps=flow.shape[0])


class Streams(Backbone):
    """The streams' features, side by side."""

    def __init__(self, settings: DscenSettings, maps: int) -> None:
        super().__init__()
        self.settings, self.scale = settings, ImageNetScale()
        channels = {"frame": 3, "flow": maps * (3 if settings.magnitude else 2)}
        self.names = [name for name in channels if settings.streams in ("both", name)]
        self.networks = nn.ModuleList(ResNet18(channels[n], settings.width) for n in self.names)
        self.width = 8 * settings.width * len(self.names)

    def load_pretrained(self) -> None:
        for name, network in zip(self.names, self.networks, strict=True):
            assert isinstance(network, ResNet18)
            if self.settings.pretrained:
                network.load_pretrained(self.settings.pretrained, colour=name == "frame")

    def forward(self, frame: Tensor, flow: Tensor) -> Tensor:
        flow = standardise_flow(flow[:, :, :2])
        if self.settings.magnitude:
            flow = torch.cat([flow, flow.square().sum(dim=2, keepdim=True).sqrt()], dim=2)
        images = {"frame": self.scale(frame[:, 0]), "flow": flow.flatten(1, 2)}
        pairs = zip(self.names, self.networks, strict=True)
        return torch.cat([network(images[name]).mean(dim=(2, 3)) for name, network in pairs], dim=1)


class _StreamHeads(nn.Linear):
    """A linear layer of its own for each stream's part of the features."""

    def __init__(self, inputs: int, outputs: int, streams: int) -> None:
        super().__init__(inputs, outputs)
        self.streams = streams
        self.bias = nn.Parameter(torch.zeros(outputs, streams))

    def forward(self, features: Tensor) -> list[Tensor]:  # type: ignore[override]
        parts = (tensor.chunk(self.streams, dim=1) for tensor in (features, self.weight))
        return list(map(functional.linear, *parts, self.bias.unbind(dim=1)))


class Dscen(Network):
    """Until `calibrate` has fitted the SVM, and without one, the scores are the streams' mean."""

    svm_weight: Tensor
    svm_bias: Tensor

    def __init__(self, backbone: Streams, vocabulary: Vocabulary, dropout: float) -> None:
        super().__init__(backbone, vocabulary, dropout)
        streams, labels = len(backbone.names), len(vocabulary.labels)
        self.has_svm = backbone.settings.fusion == "svm"
        heads = _StreamHeads(backbone.width, sum(self.sizes.values()), streams)
        self.head = nn.Sequential(nn.Dropout(dropout), heads)
        self.register_buffer("svm_weight", torch.eye(labels).repeat(1, streams))
        self.register_buffer("svm_bias", torch.zeros(labels))

    def branches(self, features: Tensor) -> list[dict[str, Tensor]]:
        return [self.named(logits) for logits in self.head(features)]

    def logits(self, features: Tensor) -> dict[str, Tensor]:
        streams = self.branches(features)
        fused = {name: torch.stack([s[name] for s in streams]).mean(dim=0) for name in self.sizes}
        if self.has_svm:
            scores = functional.linear(self._evidence(streams), self.svm_weight, self.svm_bias)
        else:
            scores = torch.stack([probabilities(s)["scores"] for s in streams]).mean(dim=0).log()
        return fused | {"scores": scores}

    @torch.no_grad()
    def calibrate(self, batches: Iterable[list[Tensor]], targets: Tensor) -> None:
        if not self.has_svm:
            return
        from sklearn.svm import LinearSVC

        rows = [self._evidence(self.branches(self.backbone(*batch))) for batch in batches]
        labelled = targets.any(dim=1)
        evidence, labels = torch.cat(rows).cpu().double()[labelled], targets[labelled].argmax(dim=1)
        svm = LinearSVC(class_weight="balanced", dual=False).fit(evidence.numpy(), labels.numpy())
        layer = torch.from_numpy(np.c_[svm.coef_, svm.intercept_])
        if len(layer) == 1:  # two labels share one boundary
            layer = torch.cat([-layer, layer])
        # Margins are not probabilities. One factor brings them nearest, and moves no label.
        margins = functional.linear(evidence, layer[:, :-1], layer[:, -1])
        layer *= min(
            _SHARPNESSES, key=lambda s: functional.cross_entropy(s * margins, labels).item()
        )
        self.svm_weight.copy_(layer[:, :-1])
        self.svm_bias.copy_(layer[:, -1])

    def _evidence(self, streams: list[dict[str, Tensor]]) -> Tensor:
        scores = [stream["scores"].softmax(dim=1) for stream in streams]
        return torch.cat([s / s.square().sum(dim=1, keepdim=True).sqrt() for s in scores], dim=1)
