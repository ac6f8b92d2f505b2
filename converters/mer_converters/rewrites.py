"""From a bundle's graph to the one that TensorRT is given: fused nodes, then explicit FP16."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mer_converters.pruning import prune
from mer_sdk.arrays import Floats
from mer_sdk.bundle import Bundle
from mer_sdk.gpu.engine import OUTPUT
from mer_sdk.gpu.graph import Graph, MismatchError, Value
from mer_sdk.gpu.operators import ATTENTION, DOMAIN, DSC, VERSION, Operator
from mer_sdk.gpu.reader import read_attention, read_dsc

# Precision drops at the first of these, so the normalisation in front of them stays FP32.
_WEIGHTED = {"Conv", "Gemm", "MatMul", DSC.name}


def engine_graph(bundle: Bundle, *, fused: bool) -> onnx.ModelProto:
    graph = Graph.load(bundle.graph)
    if fused:
        fuse(graph)
    to_half(graph)
    return _finish(graph, list(bundle.manifest.inputs), bundle.manifest.vocabulary.output_sizes())


def fuse(graph: Graph) -> None:
    """Make each attention, and the three projections in front of it, one node each.

    What they replace is left unused. A graph with no such layers is left as it is.
    """
    nodes: list[onnx.NodeProto] = []
    for node in graph.model.graph.node:
        try:
            nodes += _fused_nodes(graph[node.output[0]]) if node.op_type == "Transpose" else [node]
        except MismatchError:
            nodes.append(node)
    _set_nodes(graph.model, nodes)


def to_half(graph: Graph) -> None:
    """Put FP16 in the graph itself, since TensorRT 11 has no flag for it.

    Everything from the first weighted layer on is FP16, except the nodes that make the outputs,
    and warps with their coordinates, which FP16 would round by a good part of a micro-expression.
    """
    warps = [node for node in graph.model.graph.node if node.op_type == "GridSample"]
    exact = {output.name for output in graph.model.graph.output}
    exact |= {name for node in warps for name in (node.input[1], *node.output)}
    halves: set[str] = set()
    converted: set[str] = set()
    nodes = []

    def is_float(name: str) -> bool:
        if name in graph.constants:
            return graph.constants[name].dtype == np.float32
        return name in graph.types and graph.types[name].elem_type == TensorProto.FLOAT

    def as_type(name: str, half: bool) -> str:
        if not is_float(name) or (name in halves) == half:
            return name
        new, to = (f"{name}.16", TensorProto.FLOAT16) if half else (f"{name}.32", TensorProto.FLOAT)
        if name in graph.constants:
            graph.constants[new] = graph.constants[name].astype(np.float16)
        elif new not in converted:
            converted.add(new)
            nodes.append(helper.make_node("Cast", [name], [new], to=to))
        return new

    for node in graph.model.graph.node:
        downstream = node.op_type in _WEIGHTED or not halves.isdisjoint(node.input)
        half = downstream and exact.isdisjoint(node.output) and node.op_type != "Cast"
        values = 1 if node.op_type == "Resize" else None  # its scales are always FP32
        node.input[:values] = [as_type(name, half) for name in node.input[:values]]
        if half:
            halves.update(filter(is_float, node.output))
        nodes.append(node)
    _set_nodes(graph.model, nodes)


def _fused_nodes(attended: Value) -> list[onnx.NodeProto]:
    attention, projected = read_attention(attended)
    dsc, tokens = read_dsc(projected)
    graph, stem = attended.graph, attended.name

    def constant(name: str, array: Floats) -> str:
        graph.constants[f"{stem}.{name}"] = array
        return f"{stem}.{name}"

    names = ("depthwise", "depthwise_bias", "pointwise", "pointwise_bias")
    weights = [constant(name, getattr(dsc, name)) for name in names]
    made = [f"{stem}.{name}" for name in ("query", "key", "value", "attended")]
    graph.types |= dict.fromkeys(made, onnx.TypeProto.Tensor(elem_type=TensorProto.FLOAT))
    by_head = constant("shape", np.array([0, *attended.shape], np.int64))
    return [
        _plugin_node(DSC, dsc, [tokens.name, *weights], made[:3]),
        _plugin_node(ATTENTION, attention, made[:3], made[3:]),
        helper.make_node("Reshape", [made[3], by_head], [stem]),
    ]


def _plugin_node(
    operator: Operator, layer: object, inputs: list[str], outputs: list[str]
) -> onnx.NodeProto:
    node = helper.make_node(operator.name, inputs, outputs, name=outputs[0], domain=DOMAIN)
    # Before TensorRT 10.10 the parser ignores the domain, and goes by plugin_namespace alone.
    attributes = {"plugin_namespace": DOMAIN, "plugin_version": VERSION}
    attributes |= {name: getattr(layer, name) for name in operator.attributes}
    node.attribute.extend(helper.make_attribute(*pair) for pair in attributes.items())
    return node


def _finish(graph: Graph, inputs: list[str], outputs: dict[str, int]) -> onnx.ModelProto:
    """A model of only what is used, with the outputs joined so that one copy brings them down."""
    computed = [node for node in graph.model.graph.node if node.output[0] not in graph.constants]
    nodes, needed = prune(computed, outputs)
    nodes.append(helper.make_node("Concat", list(outputs), [OUTPUT], axis=1))

    def batch_of(name: str, *shape: int) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch", *shape])

    used = sorted(needed & graph.constants.keys())
    body = helper.make_graph(
        nodes,
        "engine",
        [batch_of(name, *graph[name].shape) for name in inputs],
        [batch_of(OUTPUT, sum(outputs.values()))],
        [numpy_helper.from_array(graph.constants[name], name) for name in used],
    )
    opsets = list(graph.model.opset_import)
    if any(node.domain == DOMAIN for node in nodes):
        opsets.append(helper.make_opsetid(DOMAIN, int(VERSION)))
    return helper.make_model(body, opset_imports=opsets, ir_version=graph.model.ir_version)


def _set_nodes(model: onnx.ModelProto, nodes: list[onnx.NodeProto]) -> None:
    del model.graph.node[:]
    model.graph.node.extend(nodes)
