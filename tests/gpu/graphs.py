"""Variations on the bundle that ships."""

from dataclasses import replace

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from mer_sdk.bundle import Vocabulary


def run(model, motion):
    """The outputs by name."""
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    values = session.run(None, {"motion": motion.astype(np.float32)})
    return {output.name: value for output, value in zip(session.get_outputs(), values, strict=True)}


def with_other_activation(bundle, old="Relu", new="Tanh"):
    model = onnx.load_from_string(bundle.graph)
    for node in model.graph.node:
        if node.op_type == old:
            node.op_type = new
    return _with_graph(bundle, model)


def with_classes_only(bundle, classes):
    """As exported from a corpus with no action units: the head ends in a softmax alone."""
    model = onnx.load_from_string(bundle.graph)
    graph, rng = model.graph, np.random.default_rng(0)
    last = max(index for index, node in enumerate(graph.node) if node.op_type == "Relu")
    hidden = graph.node[last].output[0]
    del graph.node[last + 1 :], graph.output[:]
    for name, shape in {"new.weight": (classes, 128), "new.bias": (classes,)}.items():
        values = rng.normal(0, 0.1, shape).astype(np.float32)
        graph.initializer.append(numpy_helper.from_array(values, name))
    graph.node.append(
        helper.make_node("Gemm", [hidden, "new.weight", "new.bias"], ["new"], transB=1)
    )
    graph.node.append(helper.make_node("Softmax", ["new"], ["scores"], axis=1))
    graph.output.append(helper.make_tensor_value_info("scores", TensorProto.FLOAT, ["n", classes]))
    vocabulary = Vocabulary(labels=tuple(f"class {index}" for index in range(classes)))
    manifest = bundle.manifest.model_copy(update={"vocabulary": vocabulary})
    return _with_graph(replace(bundle, manifest=manifest), model)


def _with_graph(bundle, model):
    motion = bundle.check["motion"]
    return replace(
        bundle,
        manifest=bundle.manifest.model_copy(update={"cpu_graph": None}),
        graph=model.SerializeToString(),
        cpu_graph=None,
        check={"motion": motion} | run(model, motion),
    )
