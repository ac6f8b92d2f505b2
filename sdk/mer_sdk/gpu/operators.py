"""The fused nodes of an engine's graph: their names, attributes, shapes and launches.

The converters write these nodes, and the plugins run them. Every tensor is FP16.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from mer_sdk.gpu import layers
from mer_sdk.gpu.launch import Queue
from mer_sdk.gpu.model import Attention, Dsc
from mer_sdk.gpu.tensor import Tensor

DOMAIN = "mer"
VERSION = "1"

Attributes = dict[str, Any]


@dataclass(frozen=True)
class Operator:
    """A fused node. Each output is shaped like the first input but for its number of tokens.

    Attributes:
        attributes: The type of each, int or float.
        token_changes: For each output, how many tokens it has more than the first input.
        launch: Takes a queue, the outputs, the inputs and the attributes.
    """

    name: str
    attributes: dict[str, type]
    token_changes: Callable[[Attributes], list[int]]
    launch: Callable[[Queue, list[Tensor], list[Tensor], Attributes], None]


def _dsc_changes(attributes: Attributes) -> list[int]:
    change = layers.key_count(0, **attributes)
    return [0, change, change]


def _dsc(queue: Queue, outputs: list[Tensor], inputs: list[Tensor], attributes: Attributes) -> None:
    query, key, value = outputs
    tokens, depthwise, depthwise_bias, pointwise, pointwise_bias = inputs
    layer = Dsc(depthwise, depthwise_bias, pointwise, pointwise_bias, **attributes)
    layers.dsc(queue, query, key, value, tokens, layer)


def _attention(
    queue: Queue, outputs: list[Tensor], inputs: list[Tensor], attributes: Attributes
) -> None:
    query, key, value = inputs
    layers.attention(queue, outputs[0], query, key, value, Attention(**attributes))


DSC = Operator("MerDsc", {"height": int, "width": int, "key_stride": int}, _dsc_changes, _dsc)
"""Tokens and the four weights of `Dsc` to query, key and value."""

ATTENTION = Operator("MerAttention", {"heads": int, "scale": float}, lambda _: [0], _attention)
"""Query, key and value to the attended tokens."""

OPERATORS = (DSC, ATTENTION)
