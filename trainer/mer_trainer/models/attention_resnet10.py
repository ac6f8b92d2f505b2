"""ResNet-10 with 3D-Attention, on magnified frames and their flow (Liang, Huang and Lu, 2023).

Every 3-D convolution is split into one over space and one over time. The two streams' features are
added. LiteFlowNet is part of the network, so it is exported with it; it learns beforehand.
"""

from __future__ import annotations

import math
from typing import Literal

import torch
from pydantic import Field, PositiveInt
from torch import Tensor, nn
from torch.nn import functional

from mer_sdk.features import FramesSpec
from mer_trainer.models.backbone import Backbone
from mer_trainer.models.liteflownet import SIZE_STEP, LiteFlowNet
from mer_trainer.models.scaling import standardise_flow
from mer_trainer.models.settings import Inputs, ModelSettings

Axis = Literal["channel", "time", "space"]
_DIMENSIONS: dict[Axis, tuple[int, ...]] = {"channel": (1,), "time": (2,), "space": (3, 4)}
_Shape = tuple[int, int, int, int]  # C, T, H, W


class AttentionResNet10Settings(ModelSettings):
    """`streams` and `attention` are the paper's ablations.

    Attributes:
        attention: The axes that 3D-Attention weighs. An empty list takes it out.
        width: The stem's channels.
        pairs: Whether each flow starts from the first frame, or from the frame before.
        flow_width: LiteFlowNet's first channels; 32 is its paper's size.
        flow_weights: Its published weights, or an earlier run's checkpoint. Without, it is trained.
        flow_pairs: How many synthetic pairs it is trained on, for each clip and epoch.
    """

    family: Literal["attention-resnet10"] = "attention-resnet10"
    streams: Literal["both", "frames", "flow"] = "both"
    attention: tuple[Axis, ...] = ("channel", "time", "space")
    width: PositiveInt = 64
    pairs: Literal["from-first", "consecutive"] = "from-first"
    flow_width: PositiveInt = 32
    flow_weights: str = ""
    flow_pairs: float = Field(default=4, gt=0)
    flow_rate: float = Field(default=3e-4, gt=0)

    def check(self, inputs: Inputs) -> None:
        match list(inputs.values()):
            case [FramesSpec(phases=[_, _, *_], size=size)] if size % SIZE_STEP == 0:
                return
        raise ValueError(
            "attention-resnet10 needs one input, of kind frames, with two phases or more "
            f"and a size that is a multiple of {SIZE_STEP}"
        )

    def backbone(self, inputs: Inputs) -> AttentionResNet10:
        (spec,) = inputs.values()
        return AttentionResNet10(self, spec.shape)


class Attention3d(nn.Module):
    """For each axis: average over the others, then a linear layer and a softmax give weights.

    Each softmax is scaled to a mean of 1. Otherwise their product would be about a millionth.
    """

    def __init__(self, shape: _Shape, axes: tuple[Axis, ...]) -> None:
        super().__init__()
        self.layers = nn.ModuleDict()
        for axis in axes:
            count = math.prod(shape[dimension - 1] for dimension in _DIMENSIONS[axis])
            self.layers[axis] = nn.Linear(count, count)
        for parameter in self.parameters():  # it starts by weighing everything alike
            nn.init.zeros_(parameter)

    def forward(self, video: Tensor) -> Tensor:
        weighted = video
        for axis, dimensions in _DIMENSIONS.items():
            if axis in self.layers:
                others = [other for other in range(1, 5) if other not in dimensions]
                means = video.mean(dim=others, keepdim=True)
                weights = self.layers[axis](means.flatten(1)).softmax(dim=1)
                weighted = weighted * (weights * weights.shape[1]).view(means.shape)
        return weighted


def _split_convolution(
    inputs: int, outputs: int, side: int = 3, stride: tuple[int, int] = (1, 1)
) -> nn.Sequential:
    """`stride` is in time, then in space."""
    time, space = stride
    reach = side // 2
    return nn.Sequential(
        nn.Conv3d(
            inputs, outputs, (1, side, side), (1, space, space), (0, reach, reach), bias=False
        ),
        nn.BatchNorm3d(outputs),
        nn.ReLU(),
        nn.Conv3d(outputs, outputs, (3, 1, 1), (time, 1, 1), (1, 0, 0), bias=False),
        nn.BatchNorm3d(outputs),
    )


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int, attention: nn.Module | None = None) -> None:
        super().__init__()
        stride = outputs // inputs
        self.change = nn.Sequential(
            _split_convolution(inputs, outputs, stride=(stride, stride)),
            nn.ReLU(),
            _split_convolution(outputs, outputs),
            attention or nn.Identity(),
        )
        self.shortcut = nn.Sequential()
        if stride > 1:
            self.shortcut.append(nn.Conv3d(inputs, outputs, 1, stride, bias=False))
            self.shortcut.append(nn.BatchNorm3d(outputs))

    def forward(self, video: Tensor) -> Tensor:
        return (self.change(video) + self.shortcut(video)).relu()


class ResNet10(nn.Module):
    """N x T x C x H x W to 8 x `width` features."""

    def __init__(self, shape: _Shape, width: int, axes: tuple[Axis, ...]) -> None:
        super().__init__()
        channels, frames, side, _ = shape
        self.stem = _split_convolution(channels, width, side=7, stride=(1, 2))
        early = (width, frames, side // 2, side // 2)
        late = (8 * width, math.ceil(frames / 8), side // 32, side // 32)
        self.attention = Attention3d(early, axes) if axes else None
        self.blocks = nn.Sequential(
            _Block(width, width),
            _Block(width, 2 * width),
            _Block(2 * width, 4 * width),
            _Block(4 * width, 8 * width, Attention3d(late, axes)),
        )

    def forward(self, video: Tensor) -> Tensor:
        video = video.transpose(1, 2).contiguous(memory_format=torch.channels_last_3d)
        video = self.stem(video).relu()
        if self.attention:
            video = self.attention(video) + video
        video = functional.max_pool3d(video, (1, 3, 3), (1, 2, 2), (0, 1, 1))
        return self.blocks(video).mean(dim=(2, 3, 4))


class AttentionResNet10(Backbone):
    hidden = 0
    mixes_on_cpu = False  # there, torch 2.13 gives the convolutions over time garbage for gradients

    def __init__(self, settings: AttentionResNet10Settings, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.settings, self.width = settings, 8 * settings.width
        count, channels, side, _ = shape
        shapes = {"frames": (channels, count, side, side), "flow": (2, count - 1, side, side)}
        self.streams = nn.ModuleDict(
            {
                name: ResNet10(shape, settings.width, settings.attention)
                for name, shape in shapes.items()
                if settings.streams in ("both", name)
            }
        )
        self.estimator = LiteFlowNet(settings.flow_width) if "flow" in self.streams else None

    def load_pretrained(self) -> None:
        if self.estimator and self.settings.flow_weights:
            self.estimator.load_pretrained(self.settings.flow_weights)

    def flow(self, frames: Tensor) -> Tensor:
        """N x (T - 1) x 2 x H x W, in pixels."""
        assert self.estimator
        later = frames[:, 1:]
        from_first = self.settings.pairs == "from-first"
        earlier = frames[:, :1].expand_as(later) if from_first else frames[:, :-1]
        flow = self.estimator(earlier.flatten(0, 1), later.flatten(0, 1))
        return flow.view(-1, later.shape[1], *flow.shape[1:])

    def forward(self, frames: Tensor, flow: Tensor | None = None) -> Tensor:
        """Training passes `flow` in, as the estimator has stopped learning by then."""
        features = []
        if "frames" in self.streams:
            features.append(self.streams["frames"](frames / 127.5 - 1))
        if "flow" in self.streams:
            flow = self.flow(frames) if flow is None else flow
            features.append(self.streams["flow"](standardise_flow(flow)))
        return sum(features[1:], features[0])
