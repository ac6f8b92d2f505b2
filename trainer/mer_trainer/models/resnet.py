"""ResNet-18 (He et al., 2016) without its classifier. Names follow the usual checkpoints."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_trainer.models.weights import fill, read_weights

IMAGENET = "timm/resnet18.a1_in1k"
STRIDE = 32


class ImageNetScale(nn.Module):
    """RGB or grey pixels from 0 to 255, as the three channels that ImageNet weights expect."""

    mean: Tensor
    spread: Tensor

    def __init__(self) -> None:
        super().__init__()
        statistics = {"mean": (0.485, 0.456, 0.406), "spread": (0.229, 0.224, 0.225)}
        for name, values in statistics.items():
            self.register_buffer(name, 255 * torch.tensor(values).view(3, 1, 1), persistent=False)

    def forward(self, pixels: Tensor) -> Tensor:
        return (pixels - self.mean) / self.spread


class _Block(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        stride = outputs // inputs
        self.conv1 = nn.Conv2d(inputs, outputs, 3, stride, 1, bias=False)
        self.bn1 = nn.BatchNorm2d(outputs)
        self.conv2 = nn.Conv2d(outputs, outputs, 3, 1, 1, bias=False)
        self.bn2 = nn.BatchNorm2d(outputs)
        self.downsample = nn.Sequential()
        if stride > 1:
            self.downsample.append(nn.Conv2d(inputs, outputs, 1, stride, bias=False))
            self.downsample.append(nn.BatchNorm2d(outputs))

    def forward(self, image: Tensor) -> Tensor:
        change = self.bn2(self.conv2(self.bn1(self.conv1(image)).relu()))
        return (change + self.downsample(image)).relu()


class ResNet18(nn.Module):
    """Images to maps of 8 x `width` channels, at a thirty-second of the size."""

    def __init__(self, channels: int = 3, width: int = 64) -> None:
        super().__init__()
        self.channels = 8 * width
        self.conv1 = nn.Conv2d(channels, width, 7, 2, 3, bias=False)
        self.bn1 = nn.BatchNorm2d(width)
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            nn.Sequential(_Block(a * width, b * width), _Block(b * width, b * width))
            for a, b in ((1, 1), (1, 2), (2, 4), (4, 8))
        )

    def forward(self, image: Tensor) -> Tensor:
        # Quicker, but on a narrow network torch 2.13 crashes in the gradient.
        is_full_width = self.conv1.out_channels >= 64
        image = image.contiguous(
            memory_format=torch.channels_last if is_full_width else torch.contiguous_format
        )
        image = functional.max_pool2d(self.bn1(self.conv1(image)).relu(), 3, 2, 1)
        return self.layer4(self.layer3(self.layer2(self.layer1(image))))

    def load_pretrained(self, source: str, *, colour: bool = True) -> None:
        """Without `colour`, each input channel starts as an even share of the three colours."""
        weights = read_weights(source)
        if not colour and "conv1.weight" in weights:
            count = self.conv1.in_channels
            share = weights["conv1.weight"].sum(dim=1, keepdim=True) / count
            weights["conv1.weight"] = share.expand(-1, count, -1, -1)
        fill(self, weights, source)
