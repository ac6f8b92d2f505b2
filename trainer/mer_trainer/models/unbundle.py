"""A MiER-CvT bundle back in PyTorch, so that the default model's weights are stored only once."""

from collections.abc import Iterator

import numpy as np
import torch

from mer_sdk.arrays import Floats
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError
from mer_sdk.gpu import model
from mer_sdk.gpu.reader import read_model
from mer_trainer.models.mier_cvt import INPUT_SIZE, MierCvt, stage_shapes
from mer_trainer.models.network import Network

_Weights = Iterator[tuple[str, Floats]]
_NORM_EPSILON = 1e-5


def network_of(bundle: Bundle) -> Network:
    """Ready for inference. The export folded batch norm away, so each one only adds its bias."""
    vocabulary = bundle.manifest.vocabulary
    try:
        read = read_model(bundle.graph, INPUT_SIZE, vocabulary.output_sizes())
    except BundleError as error:
        raise BundleError(
            f"bundle {bundle.folder} is not a standard MiER-CvT: give its training run instead"
        ) from error
    stem = read.stages[0].embedding
    shapes = stage_shapes(
        stem=(stem.weight.shape[1], stem.stride, stem.padding),
        blocks=tuple(len(stage.blocks) for stage in read.stages),
        widths=tuple(len(stage.embedding.bias) for stage in read.stages),
    )
    network = Network(MierCvt(shapes), vocabulary)
    state = network.state_dict()
    for name, values in _weights(read):
        state[name] = torch.tensor(values).reshape(state[name].shape)
    network.load_state_dict(state)
    return network.eval()


def _weights(read: model.Model[Floats]) -> _Weights:
    for index, stage in enumerate(read.stages):
        embedding = stage.embedding
        kernel = embedding.weight.transpose(0, 3, 1, 2)
        yield from _layer(f"backbone.embeddings.{index}", kernel, embedding.bias)
        if embedding.class_token is not None:
            yield "backbone.class_token", embedding.class_token
        for number, block in enumerate(stage.blocks):
            yield from _block(f"backbone.stages.{index}.{number}", block)
    yield from _layer("backbone.seq_softmax", *read.head.pooling)
    yield from _layer("head.0", read.head.hidden.weight, read.head.hidden.bias)
    yield from _layer("head.3", read.head.output.weight, read.head.output.bias)


def _block(prefix: str, block: model.Block[Floats]) -> _Weights:
    dsc = block.dsc
    for index, role in enumerate(("query", "key", "value")):
        name, bias = f"{prefix}.{role}", dsc.depthwise_bias[index]
        yield f"{name}.depthwise.weight", dsc.depthwise[index].transpose(2, 0, 1)
        yield f"{name}.norm.bias", bias
        yield f"{name}.norm.running_var", np.full_like(bias, 1 - _NORM_EPSILON)
        yield from _layer(f"{name}.pointwise", dsc.pointwise[index], dsc.pointwise_bias[index])
    yield from _layer(f"{prefix}.merge", block.merge.weight, block.merge.bias)
    yield from _layer(f"{prefix}.norm", *block.norms[0].affine)
    yield from _layer(f"{prefix}.feed_forward.0", *block.norms[1].affine)
    yield from _layer(f"{prefix}.feed_forward.1", block.expand.weight, block.expand.bias)
    yield from _layer(f"{prefix}.feed_forward.3", block.contract.weight, block.contract.bias)


def _layer(name: str, weight: Floats, bias: Floats) -> _Weights:
    yield f"{name}.weight", weight
    yield f"{name}.bias", bias
