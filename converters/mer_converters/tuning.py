"""From a bundle's graph to a faster one that only onnxruntime's CPU provider can run.

At batch 1 the time goes on reading weights, so the large matrices become 8-bit. They are not stored
again: the tuned graph borrows them from the bundle's own, and onnxruntime rounds them as it loads.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mer_converters.pruning import prune
from mer_sdk.arrays import Floats
from mer_sdk.bundle import Borrowed
from mer_sdk.gpu.graph import Graph, MismatchError, Value, expect
from mer_sdk.gpu.reader import read_gelu

_DOMAIN = "com.microsoft"
_Nodes = list[onnx.NodeProto]


def tune_for_cpu(graph_file: bytes, large: int) -> tuple[onnx.ModelProto, dict[str, Borrowed]]:
    """The tuned graph, and where in `graph_file` each of the weights that it leaves out lies.

    A matrix is rounded if it has at least `large` weights.
    """
    graph = Graph.load(graph_file)
    rewrites: dict[str, Callable[[Value], _Nodes]] = {
        "Gemm": partial(_eight_bit_product, large=large),
        "Conv": _coarse_stem,
        "Mul": _one_gelu,
    }
    nodes: _Nodes = []
    for node in graph.model.graph.node:
        try:
            rewrite = rewrites.get(node.op_type)
            nodes += rewrite(graph[node.output[0]]) if rewrite else [node]
        except MismatchError:
            nodes.append(node)

    body = graph.model.graph
    kept, needed = prune(nodes, [output.name for output in body.output])
    weights, borrowed = [], {}
    made = {name for node in kept for name in node.output}
    for name in sorted(needed & graph.constants.keys() - made):
        weights.append(tensor := numpy_helper.from_array(graph.constants[name], name))
        if tensor.data_type == TensorProto.FLOAT16:
            borrowed[name] = Borrowed(offset=graph_file.index(tensor.raw_data), shape=tensor.dims)
            onnx.external_data_helper.set_external_data(tensor, location="borrowed")
            tensor.ClearField("raw_data")
    opsets = [*graph.model.opset_import, helper.make_opsetid(_DOMAIN, 1)]
    tuned = helper.make_graph(kept, "cpu", body.input, body.output, weights)
    model = helper.make_model(tuned, opset_imports=opsets, ir_version=graph.model.ir_version)
    return model, borrowed


def _eight_bit_product(out: Value, large: int) -> _Nodes:
    """Weights get a scale for each column, and the rows one of their own in each run."""
    rows, weight, bias = out.operands("Gemm", 3)
    expect(weight.array.size >= large and not out.attribute("transB"), "a large matrix", out)
    steps = np.maximum(np.abs(weight.array).max(axis=0), 1e-8) / 127
    scale = _constant(out, "scale", steps)
    scaled, rounded, shifted, stored = (f"{out.name}.weight{step}" for step in range(4))
    # Unsigned, because without VNNI the products of signed weights saturate.
    zero, offset = (_constant(out, t, np.array(128, t)) for t in ("uint8", "float32"))
    product = [rows.name, stored, scale, zero, bias.name]
    return [
        helper.make_node("Div", [weight.name, scale], [scaled]),
        helper.make_node("Round", [scaled], [rounded]),
        helper.make_node("Add", [rounded, offset], [shifted]),
        helper.make_node("Cast", [shifted], [stored], to=TensorProto.UINT8),
        helper.make_node("DynamicQuantizeMatMul", product, [out.name], domain=_DOMAIN),
    ]


def _coarse_stem(out: Value) -> _Nodes:
    """A stem that has learnt only from coarse maps gives the same on the means of their cells."""
    image, weight, bias = out.operands("Conv", 3)
    centred, spread = image.operands("Div", 2)
    motion, centre = centred.operands("Sub", 2)
    cells = centre.operands("ReduceMean", 2)[0]
    expect(cells.operand("AveragePool") == motion, "the input's cells", cells)
    cell = motion.shape[-1] // cells.shape[-1]

    kernel, pads, strides = weight.array, out.attribute("pads"), out.attribute("strides")
    coarse = kernel[..., ::cell, ::cell]
    is_coarse = np.array_equal(kernel, np.kron(coarse, np.ones((cell, cell))))
    expect(is_coarse and not np.any(np.mod([*pads, *strides], cell)), "whole cells", out)
    return [
        helper.make_node("Sub", [cells.name, centre.name], [centred.name + ".cells"]),
        helper.make_node("Div", [centred.name + ".cells", spread.name], [image.name + ".cells"]),
        helper.make_node(
            "Conv",
            [image.name + ".cells", _constant(out, "kernel", coarse * cell**2), bias.name],
            [out.name],
            pads=[pad // cell for pad in pads],
            strides=[stride // cell for stride in strides],
        ),
    ]


def _one_gelu(out: Value) -> _Nodes:
    return [helper.make_node("Gelu", [read_gelu(out).name], [out.name], domain=_DOMAIN)]


def _constant(of: Value, role: str, array: Floats) -> str:
    of.graph.constants[name := f"{of.name}.{role}"] = array
    return name
