"""MiER-CvT as the kernels take it: its layers' settings, and weights in the kernels' layouts.

Each layer is generic in where its weights are: NumPy arrays when read, tensors once uploaded.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from typing import Any, Generic, TypeVar

import numpy as np

from mer_sdk.arrays import Floats

W = TypeVar("W")


@dataclass(frozen=True)
class Standardise:
    cell: int
    spread_floor: float


@dataclass(frozen=True)
class Embedding(Generic[W]):
    weight: W  # outputs x kernel x kernel x inputs
    bias: W
    stride: int
    padding: int
    class_token: W | None = None


@dataclass(frozen=True)
class Dsc(Generic[W]):
    """The query, key and value projections, stacked along each weight's first axis."""

    depthwise: W  # 3 x 3 x 3 x channels
    depthwise_bias: W
    pointwise: W  # 3 x outputs x inputs
    pointwise_bias: W
    height: int
    width: int
    key_stride: int


@dataclass(frozen=True)
class Attention:
    heads: int
    scale: float


@dataclass(frozen=True)
class Linear(Generic[W]):
    weight: W  # outputs x inputs
    bias: W


@dataclass(frozen=True)
class Norm(Generic[W]):
    affine: W  # 2 x channels: scale, shift
    epsilon: float


@dataclass(frozen=True)
class Block(Generic[W]):
    dsc: Dsc[W]
    attention: Attention
    merge: Linear[W]
    norms: tuple[Norm[W], Norm[W]]
    expand: Linear[W]
    contract: Linear[W]


@dataclass(frozen=True)
class Stage(Generic[W]):
    embedding: Embedding[W]
    blocks: tuple[Block[W], ...]


@dataclass(frozen=True)
class Head(Generic[W]):
    """The first `classes` outputs get a softmax, and each of the rest a sigmoid."""

    pooling: W  # 2 x tokens: scale, shift
    hidden: Linear[W]
    output: Linear[W]
    classes: int


@dataclass(frozen=True)
class Model(Generic[W]):
    standardise: Standardise
    stages: tuple[Stage[W], ...]
    head: Head[W]


def map_weights(part: Any, convert: Callable[[Floats], object]) -> Any:
    """A copy of a model or layer, with every array replaced by `convert(array)`."""
    if isinstance(part, np.ndarray):
        return convert(part)
    if isinstance(part, tuple):
        return tuple(map_weights(item, convert) for item in part)
    if is_dataclass(part) and not isinstance(part, type):
        return replace(
            part, **{f.name: map_weights(getattr(part, f.name), convert) for f in fields(part)}
        )
    return part
