"""Half-precision storage, which halves a bundle. The arithmetic stays in FP32."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

_SMALLEST_WORTH_IT = 1024


def store_weights_as_half(model: onnx.ModelProto) -> None:
    """Rewrite large FP32 weights as FP16 behind a Cast, which runtimes fold away as they load."""
    casts = []
    for tensor in model.graph.initializer:
        values = numpy_helper.to_array(tensor)
        if values.dtype == np.float32 and values.size >= _SMALLEST_WORTH_IT:
            name, half = tensor.name, f"{tensor.name}.half"
            tensor.CopyFrom(numpy_helper.from_array(values.astype(np.float16), half))
            casts.append(helper.make_node("Cast", [half], [name], to=TensorProto.FLOAT))
    nodes = [*casts, *model.graph.node]
    del model.graph.node[:]
    model.graph.node.extend(nodes)
