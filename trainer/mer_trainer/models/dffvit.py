"""DFFViT (Feng, Huang and Zhang): ordinary expressions in still pictures.

ResNet-18's features are filtered by local and global attention (DFF), and each place becomes a
token of ViT's encoder. Illumination is normalised before, by the input's specification.
"""

from __future__ import annotations

import math
from typing import Literal

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from mer_sdk.features import PhotoSpec
from mer_trainer.models.backbone import Backbone
from mer_trainer.models.resnet import IMAGENET, STRIDE, ImageNetScale, ResNet18
from mer_trainer.models.settings import Inputs, ModelSettings
from mer_trainer.models.vit import VIT_B, Encoder, rollout

_CROP_SHARE = 224 / 256
_DFF_DROPOUT = 0.3
_DFF_SQUEEZE = 4


class DffVitSettings(ModelSettings):
    """`dff`, `layers` and `heads` are the paper's ablations, with the input's `illumination`.

    Attributes:
        layers: Of the encoder. With none, the features are averaged instead.
        pretrained: ResNet-18's weights: a name on huggingface.co, a folder or a file; "" for none.
        width: Its first channels. Pretrained weights need 64.
        encoder_pretrained: Likewise ViT's, whose ViT-B needs an `encoder_width` of 768.
    """

    family: Literal["dffvit"] = "dffvit"
    dff: bool = True
    layers: NonNegativeInt = 12
    heads: PositiveInt = 12
    pretrained: str = IMAGENET
    width: PositiveInt = 64
    encoder_pretrained: str = VIT_B
    encoder_width: PositiveInt = 768

    def check(self, inputs: Inputs) -> None:
        if [type(spec) for spec in inputs.values()] != [PhotoSpec]:
            raise ValueError("dffvit needs one input, of kind photo")
        if self.encoder_width % self.heads:
            raise ValueError(f"{self.heads} heads do not divide a width of {self.encoder_width}")

    def backbone(self, inputs: Inputs) -> DffVit:
        (spec,) = inputs.values()
        return DffVit(self, spec.size)


class FeatureFilter(nn.Module):
    """DFF: weights from each place's own channels and from their mean over all places."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.local, self.overall = (
            nn.Sequential(
                nn.Conv2d(channels, channels // _DFF_SQUEEZE, 1, bias=False),
                nn.BatchNorm2d(channels // _DFF_SQUEEZE),
                nn.LeakyReLU(),
                nn.Dropout(_DFF_DROPOUT),
                nn.Conv2d(channels // _DFF_SQUEEZE, channels, 1, bias=False),
                nn.BatchNorm2d(channels),
            )
            for _ in range(2)
        )

    def forward(self, maps: Tensor) -> Tensor:
        weights = (self.local(maps) + self.overall(maps.mean(dim=(2, 3), keepdim=True))).sigmoid()
        return maps + weights * maps


class DffVit(Backbone):
    """It looks at seven eighths of the picture's side: anywhere in training, else the middle."""

    hidden = 0

    def __init__(self, settings: DffVitSettings, size: int) -> None:
        super().__init__()
        self.settings, self.margin = settings, round(size * (1 - _CROP_SHARE) / 2)
        self.scale, self.resnet = ImageNetScale(), ResNet18(width=settings.width)
        self.width = channels = self.resnet.channels
        self.filter = FeatureFilter(channels) if settings.dff else nn.Identity()
        if settings.layers:
            self.width, side = settings.encoder_width, math.ceil((size - 2 * self.margin) / STRIDE)
            self.projection = nn.Conv2d(channels, self.width, 1)
            # Faint at first: to a pretrained encoder, randomly projected features are only noise.
            nn.init.normal_(self.projection.weight, std=1e-3)
            nn.init.zeros_(self.projection.get_parameter("bias"))
            self.encoder = Encoder(side, self.width, settings.layers, settings.heads)

    def stem_parameters(self) -> list[nn.Parameter]:
        return [each for name, each in self.named_parameters() if not name.startswith("encoder")]

    def load_pretrained(self) -> None:
        if self.settings.pretrained:
            self.resnet.load_pretrained(self.settings.pretrained)
        if self.settings.encoder_pretrained and self.settings.layers:
            self.encoder.load_pretrained(self.settings.encoder_pretrained)

    def forward(self, photo: Tensor) -> Tensor:
        maps = self.filter(self._maps(photo))
        if not self.settings.layers:
            return maps.mean(dim=(2, 3))
        return self.encoder(self.projection(maps))[0]

    def attention_maps(self, photo: Tensor) -> dict[str, Tensor]:
        """Where each stage looks, as N x side x side over the middle of the picture."""
        plain = self._maps(photo)
        filtered = self.filter(plain)
        found = {"ResNet-18": plain.mean(dim=1)}
        if self.settings.dff:
            found["DFF"] = (filtered - plain).mean(dim=1)
        if self.settings.layers:
            shares = rollout(self.encoder(self.projection(filtered))[1])
            found["Encoder"] = shares.view_as(plain[:, 0])
        return found

    def _maps(self, photo: Tensor) -> Tensor:
        margin, side = self.margin, photo.shape[3] - 2 * self.margin
        if self.training:
            corners = torch.randint(2 * margin + 1, (len(photo), 2)).tolist()
            crops = zip(photo, corners, strict=True)
            photo = torch.stack([one[:, y : y + side, x : x + side] for one, (y, x) in crops])
        else:
            photo = photo[..., margin : margin + side, margin : margin + side]
        return self.resnet(self.scale(photo))
