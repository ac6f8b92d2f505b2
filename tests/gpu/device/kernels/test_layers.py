"""Each of the network's kernels against PyTorch in FP32, on the same FP16 values."""

import numpy as np
import pytest
import torch
from torch.nn import functional

from mer_sdk.errors import BundleError
from mer_sdk.gpu import layers, model


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def noise(*shape, scale=1.0):
    return (scale * torch.randn(*shape)).half().float()


def up(gpu, tensor):
    return None if tensor is None else gpu.copy_of(tensor.numpy())


def assert_matches(gpu, tensor, expected, tolerance=2e-3):
    np.testing.assert_allclose(gpu.fetch(tensor), expected, rtol=tolerance, atol=tolerance)


@pytest.mark.parametrize(
    ("batch", "height", "width", "cell"), [(1, 224, 224, 8), (3, 23, 37, 5), (2, 30, 45, 11)]
)
def test_standardise(gpu, batch, height, width, cell):
    # Far enough from zero that FP16 arithmetic would lose the signal.
    motion = torch.randn(batch, 3, height, width) * torch.rand(batch, 3, 1, 1) + 100
    motion[0, 2] = 0
    cells = functional.avg_pool2d(motion.double(), cell)
    spread, centre = torch.std_mean(cells, dim=(2, 3), keepdim=True, correction=0)
    image, means = gpu.empty(batch, height, width, 3), gpu.empty(*cells.shape, dtype=np.float32)
    maps = gpu.copy_of(motion.numpy(), np.float32)
    layers.standardise(gpu.queue, image, means, maps, model.Standardise(cell, 0.01))
    assert_matches(gpu, image, ((motion - centre) / (spread + 0.01)).permute(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("shape", "columns", "kernel", "stride", "padding", "lead"),
    [
        ((1, 224, 224, 3), 64, 32, 16, 8, False),
        ((3, 14, 14, 64), 192, 5, 3, 0, False),
        ((5, 4, 4, 192), 384, 3, 1, 0, True),
        ((2, 7, 11, 8), 13, 3, 2, 1, True),
    ],
)
def test_embedding(gpu, shape, columns, kernel, stride, padding, lead):
    batch, *_, channels = shape
    image, bias, token = noise(*shape), noise(columns), noise(columns) if lead else None
    weight = noise(columns, kernel, kernel, channels, scale=channels**-0.5 / kernel)
    planes = image.permute(0, 3, 1, 2), weight.permute(0, 3, 1, 2)
    expected = functional.conv2d(*planes, bias, stride, padding).flatten(2).mT
    if lead:
        expected = torch.cat([token.expand(batch, 1, -1), expected], dim=1)
    layer = model.Embedding(up(gpu, weight), up(gpu, bias), stride, padding, up(gpu, token))
    out = gpu.empty(*expected.shape)
    layers.embedding(gpu.queue, out, up(gpu, image), layer)
    assert_matches(gpu, out, expected)


@pytest.mark.parametrize(
    ("batch", "height", "width", "channels", "lead", "key_stride"),
    [(1, 14, 14, 64, 0, 2), (2, 4, 4, 192, 0, 2), (5, 2, 2, 384, 1, 2), (3, 5, 7, 40, 1, 3)],
)
def test_dsc(gpu, batch, height, width, channels, lead, key_stride):
    tokens = noise(batch, lead + height * width, channels)
    depthwise, depthwise_bias = noise(3, 3, 3, channels, scale=1 / 3), noise(3, channels)
    pointwise, bias = noise(3, channels, channels, scale=channels**-0.5), noise(3, channels)
    image = tokens[:, lead:].mT.unflatten(2, (height, width))
    keys = layers.key_count(tokens.shape[1], height, width, key_stride)
    outs = [gpu.empty(batch, count, channels) for count in (tokens.shape[1], keys, keys)]
    weights = [up(gpu, each) for each in (depthwise, depthwise_bias, pointwise, bias)]
    layers.dsc(gpu.queue, *outs, up(gpu, tokens), model.Dsc(*weights, height, width, key_stride))
    for i, stride in enumerate((1, key_stride, key_stride)):
        taps = depthwise[i].permute(2, 0, 1)[:, None]
        spread = functional.conv2d(image, taps, depthwise_bias[i], stride, 1, groups=channels)
        projected = functional.linear(spread.flatten(2).mT, pointwise[i], bias[i])
        assert_matches(gpu, outs[i], torch.cat([tokens[:, :lead], projected], dim=1), 3e-3)


@pytest.mark.parametrize(
    ("batch", "queries", "keys", "heads", "size", "scale"),
    [
        (1, 196, 49, 1, 64, 0.125),
        (2, 16, 4, 3, 64, 0.125),
        (3, 5, 2, 6, 64, 0.125),
        (3, 7, 1, 2, 24, 0.3),
        (2, 9, 31, 3, 8, 60.0),  # scores whose exponentials would overflow FP32
    ],
)
def test_attention(gpu, batch, queries, keys, heads, size, scale):
    parts = [noise(batch, count, heads * size) for count in (queries, keys, keys)]
    by_head = [part.unflatten(2, (heads, size)).transpose(1, 2) for part in parts]
    expected = functional.scaled_dot_product_attention(*by_head, scale=scale)
    out, layer = gpu.empty(*parts[0].shape), model.Attention(heads, scale)
    layers.attention(gpu.queue, out, *(up(gpu, part) for part in parts), layer)
    assert_matches(gpu, out, expected.transpose(1, 2).flatten(2))


@pytest.mark.parametrize(("gelu", "adds"), [(False, False), (True, False), (False, True)])
@pytest.mark.parametrize(
    ("rows", "columns", "depth"), [(196, 256, 64), (5, 384, 1536), (33, 21, 72), (531, 250, 168)]
)
def test_linear(gpu, rows, columns, depth, gelu, adds):
    tokens, weight = noise(1, rows, depth), noise(columns, depth, scale=depth**-0.5)
    bias, residual = noise(columns), noise(1, rows, columns) if adds else None
    expected = functional.linear(tokens, weight, bias)
    expected = (functional.gelu(expected) if gelu else expected) + (residual if adds else 0)
    out, layer = gpu.empty(1, rows, columns), model.Linear(up(gpu, weight), up(gpu, bias))
    layers.linear(gpu.queue, out, up(gpu, tokens), layer, gelu=gelu, residual=up(gpu, residual))
    assert_matches(gpu, out, expected)


@pytest.mark.parametrize("shape", [(1, 196, 64), (3, 5, 384), (2, 3, 8), (1, 7, 512)])
def test_layer_norms(gpu, shape):
    tokens = (noise(*shape) + 30).half().float()
    affines, epsilons = noise(2, 2, shape[2]), (1e-5, 0.1)
    norms = tuple(model.Norm(up(gpu, a), e) for a, e in zip(affines, epsilons, strict=True))
    outs = gpu.empty(*shape), gpu.empty(*shape)
    layers.layer_norms(gpu.queue, *outs, up(gpu, tokens), norms)
    for out, affine, epsilon in zip(outs, affines, epsilons, strict=True):
        tokens = functional.layer_norm(tokens, shape[2:], *affine, epsilon)
        assert_matches(gpu, out, tokens)


@pytest.mark.parametrize(
    ("batch", "length", "channels", "units", "outputs", "classes"),
    [(1, 4, 384, 128, 20, 3), (3, 4, 384, 128, 7, 7), (2, 37, 40, 136, 171, 45)],
)
def test_head(gpu, batch, length, channels, units, outputs, classes):
    tokens, pooling = noise(batch, 1 + length, channels), noise(2, length)
    hidden = noise(units, channels, scale=channels**-0.5), noise(units)
    output = noise(outputs, units, scale=units**-0.5), noise(outputs)
    shares = (tokens[:, 1:].amax(2) * pooling[0] + pooling[1]).softmax(1)
    features = tokens[:, 0] + (shares[..., None] * tokens[:, 1:]).sum(1)
    logits = functional.linear(functional.linear(features, *hidden).relu(), *output)
    expected = torch.cat([logits[:, :classes].softmax(1), logits[:, classes:].sigmoid()], dim=1)
    dense = [model.Linear(up(gpu, weight), up(gpu, bias)) for weight, bias in (hidden, output)]
    out = gpu.empty(batch, outputs, dtype=np.float32)
    layers.head(gpu.queue, out, up(gpu, tokens), model.Head(up(gpu, pooling), *dense, classes))
    assert_matches(gpu, out, expected, 1e-4)


def test_a_size_that_a_kernel_cannot_take_is_refused(gpu):
    tokens = gpu.empty(1, 4, 128)
    with pytest.raises(BundleError, match=r"heads of 128 channels.*--no-fuse"):
        layers.attention(gpu.queue, tokens, tokens, tokens, tokens, model.Attention(1, 1.0))
    with pytest.raises(BundleError, match="12 inputs"):
        layers.linear(gpu.queue, tokens, tokens, model.Linear(gpu.empty(8, 12), gpu.empty(8)))
