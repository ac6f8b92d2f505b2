"""Recognises MiER-CvT in a bundle's ONNX graph, and gathers its weights for the kernels.

Each function takes a layer's output and returns the layer with its input, so the graph is read from
its end to its start. Sizes and settings come from the graph; only the structure is fixed here.
"""

import math
from dataclasses import replace

import numpy as np

from mer_sdk.arrays import Floats
from mer_sdk.errors import BundleError
from mer_sdk.gpu.graph import Graph, MismatchError, Value, expect
from mer_sdk.gpu.model import (
    Attention,
    Block,
    Dsc,
    Embedding,
    Head,
    Linear,
    Model,
    Norm,
    Stage,
    Standardise,
)

_TO_THE_END = np.iinfo(np.int64).max


def read_model(onnx_file: bytes, size: int, outputs: dict[str, int]) -> Model[Floats]:
    """The model, which must take 3 x size x size maps and give `outputs` of these widths."""
    graph = Graph.load(onnx_file)
    try:
        for name, width in outputs.items():
            expect(graph[name].shape == (width,), f"the manifest's {width} values", graph[name])
        head, value = _head([graph[name] for name in outputs])
        stages: list[Stage[Floats]] = []
        while True:
            stage, image = _stage(value)
            stages.insert(0, stage)
            if image.made_by("Div"):
                expect(image.shape == (3, size, size), f"the manifest's size, {size},", image)
                return Model(_standardise(image), tuple(stages), head)
            value = _tokens_behind(image)
    except MismatchError as error:
        raise BundleError(
            f"the device 'cuda' runs only MiER-CvT, which this graph is not ({error}): "
            f"use the device 'cpu' or 'tensorrt'"
        ) from error


def read_attention(attended: Value) -> tuple[Attention, list[Value]]:
    """Multi-head attention, and its query, key and value as batch x tokens x channels."""
    weights, values = attended.operand("Transpose", perm=[0, 2, 1, 3]).operands("MatMul", 2)
    scores, scale = weights.operand("Softmax").operands("Mul", 2)
    queries, keys = scores.operands("MatMul", 2)
    split = [
        queries.operand("Transpose", perm=[0, 2, 1, 3]),
        keys.operand("Transpose", perm=[0, 2, 3, 1]),
        values.operand("Transpose", perm=[0, 2, 1, 3]),
    ]
    expect(len({part.shape[1:] for part in split}) == 1, "heads of one size", attended)
    return Attention(heads=split[0].shape[1], scale=scale.number), split


def read_dsc(projected: list[Value]) -> tuple[Dsc[Floats], Value]:
    """The projections that made a query, key and value, and the tokens they share."""
    weights, sources, strides = [], set(), []
    for value in projected:
        class_token = None
        if value.made_by("Concat"):
            class_token, value = value.operands("Concat", 2, axis=1)
        pointwise, rows = _linear(value)
        convolved = _image_behind(rows)
        channels = len(pointwise.bias)
        image, taps, bias = convolved.operands("Conv", 3, group=channels, pads=[1] * 4)
        expect(taps.array.shape == (channels, 1, 3, 3), "a depthwise 3 x 3", convolved)
        depthwise = taps.array[:, 0].transpose(1, 2, 0)
        weights.append((depthwise, bias.array, pointwise.weight, pointwise.bias))
        strides.append(_stride(convolved))

        tokens = _tokens_behind(image)
        if class_token is not None:
            tokens = _without_class_token(tokens)
            sources.add(class_token.operand("Slice", 0, 1, 1, 1))
        sources.add(tokens)
    expect(len(sources) == 1, "three projections of the same tokens", value)
    expect(strides[0] == 1 and strides[1] == strides[2], "strides of 1, s and s", value)
    depthwise, depthwise_bias, weight, pointwise_bias = map(np.stack, zip(*weights, strict=True))
    _, height, width = image.shape
    return Dsc(depthwise, depthwise_bias, weight, pointwise_bias, height, width, strides[1]), tokens


def _head(outputs: list[Value]) -> tuple[Head[Floats], Value]:
    scores, *others = outputs
    parts = [scores.operand("Softmax", axis=1), *(value.operand("Sigmoid") for value in others)]
    logits = parts[0]
    if logits.made_by("Split"):
        in_order = [part.name for part in parts] == logits.graph.makers[logits.source.name].output
        expect(in_order, "the outputs in the manifest's order", logits)
        logits, _ = logits.operands("Split", 2, axis=1)
    expect(logits.shape == (sum(part.shape[0] for part in parts),), "one head", logits)
    output, hidden_units = _linear(logits)
    hidden, features = _linear(hidden_units.operand("Relu"))

    class_token, pooled = features.operands("Add", 2)
    shares, tokens = pooled.operand("ReduceSum", 1, keepdims=0).operands("Mul", 2)
    scaled, shift = shares.operand("Unsqueeze", 2).operand("Softmax", axis=1).operands("Add", 2)
    strongest, scale = scaled.operands("Mul", 2)
    expect(strongest.operand("ReduceMax", 2, keepdims=0) == tokens, "SeqSoftmax", pooled)
    tokens = _without_class_token(tokens)
    expect(class_token.operand("Gather", 0, axis=1) == tokens, "the class token", class_token)
    return Head(_pair(scale, shift, tokens.shape[0] - 1), hidden, output, scores.shape[0]), tokens


def _stage(tokens: Value) -> tuple[Stage[Floats], Value]:
    blocks: list[Block[Floats]] = []
    while tokens.made_by("Add"):
        block, tokens = _block(tokens)
        blocks.insert(0, block)
    if not tokens.made_by("Concat"):
        embedding, image = _embedding(tokens)
    else:
        repeated, tokens = tokens.operands("Concat", 2, axis=1)
        embedding, image = _embedding(tokens)
        class_token = repeated.operands("Expand", 2)[0].array.ravel()
        expect(class_token.shape == embedding.bias.shape, "one class token", repeated)
        embedding = replace(embedding, class_token=class_token)
    return Stage(embedding, tuple(blocks)), image


def _block(out: Value) -> tuple[Block[Floats], Value]:
    once, fed = out.operands("Add", 2)
    contract, activated = _linear(fed)
    expand, twice = _linear(read_gelu(activated))
    second, second_input = _norm(twice)
    expect(second_input == once, "a residual around the feed-forward layer", out)
    first, summed = _norm(once)
    merged, residual = summed.operands("Add", 2)
    merge, attended = _linear(merged)
    attention, projected = read_attention(attended)
    dsc, tokens = read_dsc(projected)
    expect(residual.source == tokens, "a residual around attention", summed)
    return Block(dsc, attention, merge, (first, second), expand, contract), tokens


def _embedding(tokens: Value) -> tuple[Embedding[Floats], Value]:
    convolved = _image_behind(tokens)
    image, weight, bias = convolved.operands("Conv", 3)
    pads = set(convolved.attribute("pads", [0]))
    square = weight.array.shape[2] == weight.array.shape[3]
    expect(square and len(pads) == 1, "a square, evenly padded kernel", convolved)
    channels_last = weight.array.transpose(0, 2, 3, 1)
    return Embedding(channels_last, bias.array, _stride(convolved), pads.pop()), image


def _standardise(image: Value) -> Standardise:
    def mean_of(value: Value) -> Value:
        cells, axes = value.operands("ReduceMean", 2)
        axes.require(2, 3)
        return cells

    centred, divisor = image.operands("Div", 2)
    motion, centre = centred.operands("Sub", 2)
    spread, floor = divisor.operands("Add", 2)
    cells = mean_of(centre)
    deviations = mean_of(spread.operand("Sqrt")).operand("Pow", 2)
    expect(deviations.operands("Sub", 2) == [cells, centre], "the cells' variance", spread)
    expect(cells.made_by("AveragePool"), "AveragePool", cells)
    cell = _stride(cells)
    pooled = cells.operand("AveragePool", kernel_shape=[cell, cell])
    is_input = motion.name not in motion.graph.makers
    expect(pooled == motion and is_input, "cells of the graph's input", cells)
    return Standardise(cell, floor.number)


def _linear(out: Value) -> tuple[Linear[Floats], Value]:
    if out.made_by("Gemm"):
        rows, weight, bias = out.operands("Gemm", 3)
        matrix = weight.array if out.attribute("transB", 0) else weight.array.T
    else:  # as the exporter writes it, should the simplifier not make a Gemm of it
        product, bias = out.operands("Add", 2)
        rows, weight = product.operands("MatMul", 2)
        matrix = weight.array.T
    expect(matrix.ndim == 2 and bias.array.shape == matrix.shape[:1], "a linear layer", out)
    return Linear(matrix, bias.array), rows


def read_gelu(out: Value) -> Value:
    """The input of the five operations that the exporter writes for GELU."""
    value, gate = out.operands("Mul", 2)
    half, doubled = gate.operands("Mul", 2)
    half.require(0.5)
    gated = doubled.operand("Add", 1).operand("Erf").operand("Div", math.sqrt(2))
    expect(gated == value, "GELU", out)
    return value


def _norm(out: Value) -> tuple[Norm[Floats], Value]:
    tokens, scale, shift = out.operands("LayerNormalization", 3)
    return Norm(_pair(scale, shift, tokens.shape[-1]), out.attribute("epsilon", 1e-5)), tokens


def _pair(scale: Value, shift: Value, length: int) -> Floats:
    expect(scale.array.shape == shift.array.shape == (length,), f"{length} weights", scale)
    return np.stack([scale.array, shift.array])


def _stride(out: Value) -> int:
    strides = set(out.attribute("strides", [1]))
    expect(len(strides) == 1, "one stride for both axes", out)
    return strides.pop()


def _without_class_token(rest: Value) -> Value:
    return rest.operand("Slice", 1, _TO_THE_END, 1, 1)


def _image_behind(tokens: Value) -> Value:
    """The batch x channels x H x W image that was flattened into these tokens."""
    flat = tokens.operand("Transpose", perm=[0, 2, 1])
    channels, *sides = flat.source.shape
    expect(len(sides) == 2 and flat.shape == (channels, math.prod(sides)), "an image", flat)
    return flat.source


def _tokens_behind(image: Value) -> Value:
    """The tokens that were folded into this image."""
    folded = image.operand("Transpose", perm=[0, 3, 1, 2])
    height, width, channels = folded.shape
    expect(folded.source.shape == (height * width, channels), "tokens", folded)
    return folded.source
