"""Reading and rewriting the ONNX graph, which needs no GPU."""

from collections import Counter

import numpy as np
import onnx
import pytest
from onnx import TensorProto

from gpu.graphs import run, with_classes_only, with_other_activation
from mer_converters.rewrites import engine_graph
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError
from mer_sdk.gpu.graph import Graph
from mer_sdk.gpu.reader import read_model
from mer_trainer.models.mier_cvt import stage_shapes

STAGES = stage_shapes()


@pytest.fixture(scope="module")
def bundle():
    return Bundle.load()


def read(bundle, size=224, **widths):
    return read_model(bundle.graph, size, bundle.manifest.vocabulary.output_sizes() | widths)


def operations(model):
    return Counter(node.op_type for node in model.graph.node)


def test_the_reader_finds_the_architecture(bundle):
    model = read(bundle)
    for stage, shape in zip(model.stages, STAGES, strict=True):
        embedding = stage.embedding
        assert embedding.weight.shape[:2] == (shape.channels, shape.kernel)
        assert (embedding.stride, embedding.padding) == (shape.stride, shape.padding)
        assert (embedding.class_token is not None) == (shape is STAGES[-1])
        found = [(block.attention.heads, block.dsc.height) for block in stage.blocks]
        assert found == [(shape.heads, shape.side)] * shape.blocks


@pytest.mark.parametrize(
    ("old", "new"), [("Relu", "Tanh"), ("Erf", "Tanh"), ("Sigmoid", "Softplus"), ("Sqrt", "Abs")]
)
def test_the_reader_refuses_any_other_network(bundle, old, new):
    with pytest.raises(BundleError, match=f"expected {old}.*use the device"):
        read(with_other_activation(bundle, old, new))


def test_the_reader_refuses_a_graph_that_belies_its_manifest(bundle):
    with pytest.raises(BundleError, match="manifest's size"):
        read(bundle, size=112)
    with pytest.raises(BundleError, match="manifest's 99 values"):
        read(bundle, scores=99)
    with pytest.raises(BundleError, match="does not load"):
        read_model(b"not ONNX", 224, {})


@pytest.mark.parametrize("classes", [None, 5])
def test_the_fp16_graph_gives_the_bundles_outputs(bundle, classes):
    bundle = with_classes_only(bundle, classes) if classes else bundle
    model = engine_graph(bundle, fused=False)
    onnx.checker.check_model(model, full_check=True)
    expected = np.hstack([bundle.check[name] for name in bundle.manifest.vocabulary.output_sizes()])
    (actual,) = run(model, bundle.check["motion"]).values()
    np.testing.assert_allclose(actual, expected, atol=0.01)


def test_only_normalisation_and_probabilities_stay_fp32(bundle):
    graph = Graph(engine_graph(bundle, fused=False))

    def types(*names):
        nodes = [node for node in graph.model.graph.node if node.op_type in names]
        return {graph.types[node.output[0]].elem_type for node in nodes}

    assert types("AveragePool", "ReduceMean", "Sub", "Sqrt", "Sigmoid") == {TensorProto.FLOAT}
    assert types("Conv", "Gemm", "MatMul", "LayerNormalization") == {TensorProto.FLOAT16}


def test_fusing_replaces_every_projection_and_attention(bundle):
    model = engine_graph(bundle, fused=True)
    onnx.checker.check_model(model)
    counts, blocks = operations(model), sum(shape.blocks for shape in STAGES)
    assert counts["MerDsc"] == counts["MerAttention"] == blocks
    assert (counts["Conv"], counts["MatMul"]) == (len(STAGES), 0)
