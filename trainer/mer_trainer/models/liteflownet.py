"""LiteFlowNet (Hui, Tang and Loy, CVPR 2018): optical flow from a pyramid of learnt features.

From the coarsest level to the one at half size, the flow is matched in a cost volume, refined below
a pixel, and smoothed by a filter that each pixel chooses for itself. At `width` 32 the layers are
the paper's, so its published weights fit.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from mer_trainer.models.weights import fill, read_weights, renamed

SIZE_STEP = 32
"""An image's sides must be multiples of this."""

_SLOPE = 0.1
_SEARCH = 7  # the side of the cost volume's window
_BGR_MEAN = (0.4116, 0.4346, 0.4543)
# By level, from full size down. Channels are in units of the width.
_CHANNELS = (1, 1, 2, 3, 4, 6)
_CONVOLUTIONS = (1, 3, 2, 2, 1, 1)
_KERNELS = (0, 7, 5, 5, 3, 3)

_PUBLISHED_UNIT_PX = 20.0
# The published weights circulate converted to PyTorch, with either of two prefixes.
_PUBLISHED_NAMES = {
    r"\b(module|net)(?=[A-Z])": "",
    **{
        rf"^Features\.{word}": f"pyramid.{depth}"
        for depth, word in enumerate(("One", "Two", "Thr", "Fou", "Fiv", "Six"))
    },
    r"^Matching\.(\d)": r"levels.\1.match",
    r"^Subpixel\.(\d)": r"levels.\1.refine",
    r"^Regularization\.(\d)": r"levels.\1.regularise",
    "Feat": "widen",
    "Main": "decode",
    "Upflow": "enlarge_flow",
    "Upcorr": "enlarge_costs",
    "Dist": "distances",
    "ScaleX": "gains.0",
    "ScaleY": "gains.1",
}
_RUN_NAMES = {r"^network\.backbone\.estimator\.": ""}


def warp(image: Tensor, flow: Tensor) -> Tensor:
    """Each pixel fetched from where `flow`, in pixels, points."""
    height, width = flow.shape[2:]
    x, y = ((2 * torch.arange(side, device=flow.device) + 1) / side - 1 for side in (width, height))
    rest = torch.stack(torch.meshgrid(x, y, indexing="xy"), dim=2)
    grid = rest + flow.permute(0, 2, 3, 1) * rest.new_tensor([2 / width, 2 / height])
    return functional.grid_sample(image, grid, align_corners=False)


def cost_volume(first: Tensor, second: Tensor) -> Tensor:
    """How alike each pixel of `first` is to those around it in `second`, in reading order."""
    return (first[:, :, None] * _neighbours(second, _SEARCH)).mean(dim=1)


def _neighbours(image: Tensor, side: int) -> Tensor:
    """N x C x side² x H x W."""
    _, channels, height, width = image.shape
    columns = functional.unfold(image, side, padding=side // 2)
    return columns.view(-1, channels, side * side, height, width)


def _layers(*channels: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    """Convolutions, each with its activation. Only the first takes the stride."""
    layers = nn.Sequential()
    for inputs, outputs in pairwise(channels):
        layer = nn.Conv2d(inputs, outputs, kernel, 1 if layers else stride, kernel // 2)
        nn.init.kaiming_normal_(layer.weight, _SLOPE)
        nn.init.zeros_(layer.get_parameter("bias"))
        layers.extend([layer, nn.LeakyReLU(_SLOPE)])
    return layers


def _pyramid(width: int) -> nn.ModuleList:
    """It starts as slopes in every direction, handed down the levels nearly unchanged.

    From random filters, flow on skin stays at nothing for hundreds of steps.
    """
    levels = nn.ModuleList([_layers(3, width, kernel=7)])
    y, x = torch.meshgrid(*[torch.arange(7) - 3.0] * 2, indexing="ij")
    angles = torch.arange(width).view(-1, 1, 1, 1) * (2 * torch.pi / width)
    slopes = (angles.cos() * x + angles.sin() * y) * (-(x * x + y * y) / 3).exp()
    levels.get_parameter("0.0.weight").data[:] = slopes

    for (inputs, outputs), count in zip(pairwise(_CHANNELS), _CONVOLUTIONS[1:], strict=True):
        levels.append(layers := _layers(inputs * width, *[outputs * width] * count, stride=2))
        for layer in list(layers)[::2]:
            weight = layer.get_parameter("weight").data.mul_(0.3)
            rows = torch.arange(len(weight))
            weight[rows, rows % weight.shape[1], 1, 1] += 0.8
    return levels


def _flow_decoder(inputs: int, width: int, kernel: int) -> nn.Sequential:
    last = nn.Conv2d(width, 2, kernel, padding=kernel // 2)
    for parameter in last.parameters():  # so that a new network starts from no movement
        nn.init.zeros_(parameter)
    return _layers(inputs, 4 * width, 2 * width, width).append(last)


def _enlarger(channels: int) -> nn.ConvTranspose2d:
    """Doubles the size, bilinearly at first."""
    layer = nn.ConvTranspose2d(channels, channels, 4, 2, 1, groups=channels, bias=False)
    ramp = torch.tensor([0.25, 0.75, 0.75, 0.25])
    layer.weight.data[:] = ramp.outer(ramp)
    return layer


class _Match(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        self.widen = _layers(width, 2 * width, kernel=1) if depth == 1 else nn.Identity()
        self.enlarge_flow = _enlarger(2) if depth < len(_CHANNELS) - 1 else nn.Identity()
        # The two finest levels match only every second pixel.
        self.stride = 2 if depth <= 2 else 1
        self.enlarge_costs = _enlarger(_SEARCH**2) if self.stride == 2 else nn.Identity()
        self.decode = _flow_decoder(_SEARCH**2, width, _KERNELS[depth])

    def forward(self, first: Tensor, second: Tensor, flow: Tensor, to_pixels: Tensor) -> Tensor:
        flow, step = self.enlarge_flow(flow), self.stride
        first, second = self.widen(first), warp(self.widen(second), flow * to_pixels)
        costs = cost_volume(first[..., ::step, ::step], second[..., ::step, ::step])
        return flow + self.decode(self.enlarge_costs(functional.leaky_relu(costs, _SLOPE)))


class _Refine(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        channels = width * max(_CHANNELS[depth], 2)
        self.widen = _layers(width, channels, kernel=1) if depth == 1 else nn.Identity()
        self.decode = _flow_decoder(2 * channels + 2, width, _KERNELS[depth])
        # A small movement is the change between the images, signed by the slope that it lies on.
        # So filters start in twins that see one slope and opposite changes, and are subtracted.
        twins, after = (self.decode.get_parameter(f"{at}.weight").data for at in (0, 2))
        slope, change = twins[::2, :channels].clone(), 2 * twins[1::2, :channels]
        for twin, sign in ((twins[::2], 1), (twins[1::2], -1)):
            twin[:, : 2 * channels] = torch.cat([slope - sign * change, sign * change], dim=1)
        after[:, 1::2] = -after[:, ::2]

    def forward(self, first: Tensor, second: Tensor, flow: Tensor, to_pixels: Tensor) -> Tensor:
        first, second = self.widen(first), warp(self.widen(second), flow * to_pixels)
        return flow + self.decode(torch.cat([first, second, flow], dim=1))


class _Regularise(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        self.side = side = _KERNELS[depth]
        channels, taps, reach = width * _CHANNELS[depth], side * side, side // 2
        narrow = channels < 4 * width
        self.widen = _layers(channels, 4 * width, kernel=1) if narrow else nn.Identity()
        hidden = [factor * width for factor in (4, 4, 2, 2, 1, 1)]
        self.decode = _layers(3 + max(channels, 4 * width), *hidden)
        self.distances = nn.Sequential(
            *(
                [
                    nn.Conv2d(width, taps, (side, 1), padding=(reach, 0)),
                    nn.Conv2d(taps, taps, (1, side), padding=(0, reach)),
                ]
                if narrow
                else [nn.Conv2d(width, taps, side, padding=reach)]
            )
        )
        offsets = torch.arange(side) - float(reach)  # it starts as a narrow Gaussian
        self.distances[-1].get_parameter("bias").data[:] = offsets.hypot(offsets[:, None]).ravel()
        self.gains = nn.ModuleList(nn.Conv2d(taps, 1, 1) for _ in "uv")
        for name, parameter in self.gains.named_parameters():
            nn.init.constant_(parameter, name.endswith("weight"))

    def forward(self, features: Tensor, mismatch: Tensor, flow: Tensor) -> Tensor:
        centred = flow - flow.mean(dim=(2, 3), keepdim=True)
        evidence = torch.cat([mismatch, centred, self.widen(features)], dim=1)
        nearness = -self.distances(self.decode(evidence)).square()
        weights = (nearness - nearness.amax(dim=1, keepdim=True)).exp()
        around = _neighbours(flow, self.side)
        sums = [gain(weights * around[:, axis]) for axis, gain in enumerate(self.gains)]
        return torch.cat(sums, dim=1) / weights.sum(dim=1, keepdim=True)


class _Level(nn.Module):
    def __init__(self, depth: int, width: int) -> None:
        super().__init__()
        self.match = _Match(depth, width)
        self.refine = _Refine(depth, width)
        self.regularise = _Regularise(depth, width)

    def forward(
        self, images: list[Tensor], features: list[Tensor], flow: Tensor, to_pixels: Tensor
    ) -> Tensor:
        flow = self.refine(*features, self.match(*features, flow, to_pixels), to_pixels)
        difference = images[0] - warp(images[1], flow.detach() * to_pixels)
        mismatch = difference.square().sum(dim=1, keepdim=True).sqrt().detach()
        return self.regularise(features[0], mismatch, flow)


class LiteFlowNet(nn.Module):
    """Takes N x C x H x W pixels from 0 to 255, RGB or grey. Flow is in their pixels."""

    mean: Tensor
    unit_px: Tensor

    def __init__(self, width: int = 32) -> None:
        super().__init__()
        self.pyramid = _pyramid(width)
        self.levels = nn.ModuleList(_Level(depth, width) for depth in range(1, len(_CHANNELS)))
        self.register_buffer("mean", torch.tensor(_BGR_MEAN).view(3, 1, 1), persistent=False)
        # What a flow of 1 means between the layers. Faces move about a pixel.
        self.register_buffer("unit_px", torch.tensor(1.0))

    def forward(self, first: Tensor, second: Tensor) -> Tensor:
        """N x 2 x H x W: where each pixel of `first` went in `second`."""
        finest = self.flows(first, second)[-1]
        return functional.interpolate(finest, scale_factor=2, mode="bilinear")

    def flows(self, first: Tensor, second: Tensor) -> list[Tensor]:
        """Each level's estimate, from the coarsest to the one at half size."""
        images, features = zip(*map(self._describe, (first, second)), strict=True)
        flow = torch.zeros_like(features[0][-1][:, :2])
        flows = []
        for depth, level in reversed(list(enumerate(self.levels, start=1))):
            pairs = ([each[depth] for each in both] for both in (images, features))
            flow = level(*pairs, flow, self.unit_px / 2**depth)
            flows.append(flow * self.unit_px)
        return flows

    def load_pretrained(self, source: str) -> None:
        """Take the published weights, or those in a run's checkpoint."""
        weights = renamed(read_weights(source), _PUBLISHED_NAMES | _RUN_NAMES)
        fill(self, {"unit_px": torch.tensor(_PUBLISHED_UNIT_PX)} | weights, source)

    def _describe(self, pixels: Tensor) -> tuple[list[Tensor], list[Tensor]]:
        """The image and its features at every level."""
        image = pixels.flip(1) / 255 - self.mean
        images, features = [image], [image.contiguous(memory_format=torch.channels_last)]
        for layers in self.pyramid:
            features.append(layers(features[-1]))
        while len(images) < len(self.pyramid):
            images.append(functional.avg_pool2d(images[-1], 2))
        return images, features[1:]
