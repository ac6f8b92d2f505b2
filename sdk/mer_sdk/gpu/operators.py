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
        token_counts: From the first input's number of tokens to each output's.
        launch: Takes a queue, the outputs, the inputs and the attributes.
    """

    name: str
    attributes: dict[str, type]
    outputs: int
    token_counts: Callable[[int, Attributes], list[int]]
    launch: Callable[[Queue, list[Tensor], list[Tensor], Attributes], None]


def _dsc_counts(tokens: int, attributes: Attributes) -> list[int]:
    keys = layers.key_count(tokens, **attributes)
    return [tokens, keys, keys]


def _dsc(queue: Queue, outputs: list[Tensor], inputs: list[Tensor], attributes: Attributes) -> None:
    query, key, value = outputs
    tokens, *weights = inputs
    layers.dsc(queue, query, key, value, tokens, Dsc(*weights, **attributes))  # type: ignore[arg-type]


def _attention(
    queue: Queue, outputs: list[Tensor], inputs: list[Tensor], attributes: Attributes
) -> None:
    query, key, value = inputs
    layers.attention(queue, outputs[0], query, key, value, Attention(**attributes))


DSC = Operator("MerDsc", {"height": int, "width": int, "key_stride": int}, 3, _dsc_counts, _dsc)
"""Tokens and the four weights of `Dsc` to query, key and value."""

ATTENTION = Operator(
    "MerAttention", {"heads": int, "scale": float}, 1, lambda tokens, _: [tokens], _attention
)
"""Query, key and value to the attended tokens."""

OPERATORS = (DSC, ATTENTION)
