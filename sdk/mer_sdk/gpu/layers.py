"""One launcher for each of the network's kernels, shared by the `cuda` device and the plugins.

A launcher takes a queue, its outputs, its inputs, then its layer. Tokens are FP16, batch x tokens x
channels. Kernels read eight channels at a time, so channel counts are multiples of 8.
"""

from mer_sdk.errors import BundleError
from mer_sdk.gpu.launch import WARP, Queue, blocks
from mer_sdk.gpu.model import Attention, Dsc, Embedding, Head, Linear, Norm, Standardise
from mer_sdk.gpu.tensor import Tensor

_TILE = 16
_WARPS_A_BLOCK = 4  # where a warp takes a token
_MANY_BLOCKS = 512


def standardise(
    queue: Queue, image: Tensor, means: Tensor, motion: Tensor, layer: Standardise
) -> None:
    """FP32 batch x 3 x H x W to FP16 batch x H x W x 3. `means` is FP32 room for each cell's."""
    batch, channels, height, width = motion.shape
    _require(channels == 3, f"a motion map of {channels} channels")
    cells = (height // layer.cell) * (width // layer.cell)
    count = means.view(batch, channels, cells).size
    queue.launch(
        "cell_means", (blocks(count, 32),), (256,),
        means, motion, count, height, width, layer.cell,
    )  # fmt: skip
    queue.launch(
        "standardise", (blocks(height * width, 256), batch), (256,),
        image, motion, means, height * width, cells, layer.spread_floor,
    )  # fmt: skip


def embedded_size(side: int, layer: Embedding[Tensor]) -> int:
    """How many tokens an embedding makes along a side of `side` pixels."""
    return (side + 2 * layer.padding - layer.weight.shape[1]) // layer.stride + 1


def embedding(queue: Queue, tokens: Tensor, image: Tensor, layer: Embedding[Tensor]) -> None:
    """`image` is batch x H x W x channels."""
    batch, height, width, channels = image.shape
    columns, kernel, _, _ = layer.weight.shape
    steps = (width, kernel, layer.stride, layer.padding)
    _require(
        all(step * channels % 8 == 0 for step in steps),
        f"an embedding of {channels} channels with width, kernel, stride and padding {steps}",
    )
    queue.launch(
        "embedding", *_product(batch * tokens.shape[1], columns, kernel * kernel * channels),
        tokens, image, layer.weight, layer.bias, layer.class_token,
        batch, height, width, channels, columns, kernel, layer.stride, layer.padding,
    )  # fmt: skip


def key_count(tokens: int, height: int, width: int, key_stride: int) -> int:
    """How many keys a DSC makes of `tokens`, which may include a class token."""
    return tokens - height * width + blocks(height, key_stride) * blocks(width, key_stride)


def dsc(
    queue: Queue, query: Tensor, key: Tensor, value: Tensor, tokens: Tensor, layer: Dsc[Tensor]
) -> None:
    """Tokens in front of the last height x width ones are class tokens, and pass through."""
    batch, count, channels = tokens.shape
    grid, block = _product(batch * count, channels, channels)
    queue.launch(
        "dsc", (*grid, 3), block,
        query, key, value, tokens,
        layer.depthwise, layer.depthwise_bias, layer.pointwise, layer.pointwise_bias,
        batch, layer.height, layer.width, channels, count - layer.height * layer.width,
        layer.key_stride,
    )  # fmt: skip


def attention(
    queue: Queue, out: Tensor, query: Tensor, key: Tensor, value: Tensor, layer: Attention
) -> None:
    batch, queries, channels = query.shape
    head_size = channels // layer.heads
    _require(head_size % 8 == 0 and head_size <= 64, f"attention heads of {head_size} channels")
    queue.launch(
        "attention", (blocks(queries, _WARPS_A_BLOCK), layer.heads, batch), (WARP, _WARPS_A_BLOCK),
        out, query, key, value, queries, key.shape[1], head_size, layer.scale,
    )  # fmt: skip


def linear(
    queue: Queue,
    out: Tensor,
    tokens: Tensor,
    layer: Linear[Tensor],
    *,
    gelu: bool = False,
    residual: Tensor | None = None,
) -> None:
    columns, depth = layer.weight.shape
    rows = tokens.size // depth
    queue.launch(
        "linear", *_product(rows, columns, depth),
        out, tokens, layer.weight, layer.bias, residual, rows, columns, depth, gelu,
    )  # fmt: skip


def layer_norms(
    queue: Queue,
    once: Tensor,
    twice: Tensor,
    tokens: Tensor,
    norms: tuple[Norm[Tensor], Norm[Tensor]],
) -> None:
    """`once` is the tokens after the first LayerNorm, and `twice` that after the second."""
    batch, count, channels = tokens.shape
    _require(channels % 8 == 0 and channels <= 512, f"a LayerNorm of {channels} channels")
    first, second = norms
    queue.launch(
        "layer_norms", (blocks(batch * count, _WARPS_A_BLOCK),), (WARP, _WARPS_A_BLOCK),
        once, twice, tokens, first.affine, second.affine,
        batch * count, channels, first.epsilon, second.epsilon,
    )  # fmt: skip


def head(queue: Queue, probabilities: Tensor, tokens: Tensor, layer: Head[Tensor]) -> None:
    """The first token is the class token. `probabilities` is FP32, batch x outputs."""
    batch, count, channels = tokens.shape
    outputs, units = layer.output.weight.shape
    sizes = (count - 1, channels, units, outputs)
    _require(
        channels % 8 == units % 8 == 0 and max(sizes) <= 1024,
        f"a head whose tokens, channels, hidden units and outputs number {sizes}",
    )
    queue.launch(
        "head", (batch,), (1024,),
        probabilities, tokens, layer.pooling, layer.hidden.weight, layer.hidden.bias,
        layer.output.weight, layer.output.bias, *sizes, layer.classes,
    )  # fmt: skip


def _product(rows: int, columns: int, depth: int) -> tuple[tuple[int, int], tuple[int]]:
    """The grid and block of a matrix product."""
    _require(depth % 8 == 0, f"a layer of {depth} inputs")
    grid = blocks(rows, _TILE), blocks(columns, _TILE)
    # While blocks are too few to fill a GPU, more warps share each one's depth.
    most = 16 if grid[0] * grid[1] < _MANY_BLOCKS else 4
    return grid, (WARP * min(blocks(depth, 32), most),)


def _require(supported: bool, what: str) -> None:
    if not supported:
        raise BundleError(
            f"the GPU kernels cannot run {what}: use the device 'cpu', "
            f"or 'tensorrt' after mer build --no-fuse"
        )
