"""MiER-CvT on the SDK's own kernels, with no TensorRT."""

import math
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Protocol

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.gpu import layers
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.model import Block, Model, map_weights
from mer_sdk.gpu.tensor import Tensor

MAX_BATCH = 32
_MAX_BATCH_VALUES = MAX_BATCH * 3 * 224 * 224


def largest_batch(shapes: Iterable[tuple[int, ...]]) -> int:
    """How many samples with inputs of these shapes a GPU is given at once."""
    return min(max(_MAX_BATCH_VALUES // sum(map(math.prod, shapes)), 2), MAX_BATCH)


class Network(Protocol):
    def enqueue(self, probabilities: Tensor, inputs: Mapping[str, Tensor]) -> None:
        """Queue the network on a batch no larger than `largest_batch` allows.

        All tensors are FP32. A row of `probabilities` is the bundle's outputs, side by side.
        """


class KernelNetwork:
    """Holds the weights, and activations for a full batch, so that a call allocates nothing."""

    def __init__(self, gpu: Gpu, model: Model[Floats], size: int) -> None:
        self._gpu = gpu
        self._model: Model[Tensor] = map_weights(model, gpu.copy_of)
        self._means = self._room(3, (size // model.standardise.cell) ** 2, dtype=np.float32)
        self._image = image = self._room(size, size, 3)
        self._steps: list[tuple[Callable[..., None], dict[str, Tensor]]] = []
        for stage in self._model.stages:
            embedding = stage.embedding
            side, channels = layers.embedded_size(image.shape[1], embedding), embedding.bias.size
            tokens = self._room(side * side + (embedding.class_token is not None), channels)
            self._add(partial(layers.embedding, layer=embedding), tokens=tokens, image=image)
            for block in stage.blocks:
                self._add_block(tokens, block)
            image = tokens.view(MAX_BATCH, side, side, channels)
        self._tokens = tokens

    def enqueue(self, probabilities: Tensor, inputs: Mapping[str, Tensor]) -> None:
        (motion,) = inputs.values()
        queue, model, batch = self._gpu.queue, self._model, motion.shape[0]
        layers.standardise(queue, self._image.first(batch), self._means, motion, model.standardise)
        for launcher, tensors in self._steps:
            launcher(queue, **{name: tensor.first(batch) for name, tensor in tensors.items()})
        layers.head(queue, probabilities, self._tokens.first(batch), model.head)

    def _add_block(self, tokens: Tensor, block: Block[Tensor]) -> None:
        """Six launches, the last of which writes the result over `tokens`."""
        _, count, channels = tokens.shape
        keys = layers.key_count(count, block.dsc.height, block.dsc.width, block.dsc.key_stride)
        query, attended, merged, once, twice = (self._room(count, channels) for _ in range(5))
        qkv = {"query": query} | {name: self._room(keys, channels) for name in ("key", "value")}
        wide = self._room(count, block.expand.bias.size)
        linear = layers.linear

        self._add(partial(layers.dsc, layer=block.dsc), **qkv, tokens=tokens)
        self._add(partial(layers.attention, layer=block.attention), out=attended, **qkv)
        self._add(partial(linear, layer=block.merge), out=merged, tokens=attended, residual=tokens)
        norms = partial(layers.layer_norms, norms=block.norms)
        self._add(norms, once=once, twice=twice, tokens=merged)
        self._add(partial(linear, layer=block.expand, gelu=True), out=wide, tokens=twice)
        self._add(partial(linear, layer=block.contract), out=tokens, tokens=wide, residual=once)

    def _add(self, launcher: Callable[..., None], **tensors: Tensor) -> None:
        self._steps.append((launcher, tensors))

    def _room(self, *shape: int, dtype: type = np.float16) -> Tensor:
        return self._gpu.empty(MAX_BATCH, *shape, dtype=dtype)
