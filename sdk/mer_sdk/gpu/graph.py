"""An ONNX graph, read backwards: each value says which operation made it, and from what."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import onnx
from onnx import external_data_helper, helper, numpy_helper

from mer_sdk.arrays import Floats
from mer_sdk.errors import BundleError

# What ONNX means by an attribute that is left out. Asking for an operation asks for these too.
_DEFAULTS: dict[str, dict[str, Any]] = {
    "AveragePool": {"auto_pad": b"NOTSET", "ceil_mode": 0, "dilations": [1, 1], "pads": [0] * 4},
    "Conv": {"auto_pad": b"NOTSET", "dilations": [1, 1], "group": 1},
    "Gemm": {"alpha": 1, "beta": 1, "transA": 0},
    "LayerNormalization": {"axis": -1},
    "ReduceMax": {"keepdims": 1},
    "ReduceMean": {"keepdims": 1},
    "ReduceSum": {"keepdims": 1},
    "Softmax": {"axis": -1},
}


class MismatchError(Exception):
    """The graph is not what the reader was looking for at this point."""


def expect(condition: object, what: str, place: Value) -> None:
    if not condition:
        raise MismatchError(f"expected {what} at '{place.name}'")


class Graph:
    """`model` is the model with its shapes inferred."""

    def __init__(self, model: onnx.ModelProto) -> None:
        self.model = onnx.shape_inference.infer_shapes(model, data_prop=True)
        graph = self.model.graph
        self.makers = {name: node for node in graph.node for name in node.output}
        self.types = {
            info.name: info.type.tensor_type
            for info in (*graph.input, *graph.value_info, *graph.output)
        }
        self.constants = {each.name: numpy_helper.to_array(each) for each in graph.initializer}
        # A bundle stores its weights as FP16 behind a Cast.
        for node in graph.node:
            if node.op_type == "Cast" and node.input[0] in self.constants:
                dtype = helper.tensor_dtype_to_np_dtype(helper.get_node_attr_value(node, "to"))
                self.constants[node.output[0]] = self.constants[node.input[0]].astype(dtype)

    @classmethod
    def load(cls, onnx_file: bytes) -> Graph:
        try:
            model = onnx.load_from_string(onnx_file)
            if any(map(external_data_helper.uses_external_data, model.graph.initializer)):
                raise ValueError("its weights are outside it")
            return cls(model)
        except Exception as error:  # protobuf's and onnx's errors share no base class
            reason = str(error).partition("\n")[0]
            raise BundleError(f"the graph does not load ({reason}): export it again") from error

    def __getitem__(self, name: str) -> Value:
        return Value(self, name)


@dataclass(frozen=True)
class Value:
    """A tensor of the graph. Every question raises MismatchError if it has no answer."""

    graph: Graph
    name: str

    @property
    def shape(self) -> tuple[int, ...]:
        """Without the batch."""
        expect(self.name in self.graph.types, "a known shape", self)
        shape = tuple(dim.dim_value for dim in self.graph.types[self.name].shape.dim[1:])
        expect(all(shape), "a fixed shape", self)
        return shape

    @property
    def source(self) -> Value:
        """This value before any Reshape, which moves no data."""
        node = self.graph.makers.get(self.name)
        return self.graph[node.input[0]].source if node and node.op_type == "Reshape" else self

    @property
    def array(self) -> Floats:
        expect(self.name in self.graph.constants, "a constant", self)
        return self.graph.constants[self.name]

    @property
    def number(self) -> float:
        expect(self.array.size == 1, "a single number", self)
        return float(self.array.item())

    def require(self, *expected: float) -> None:
        """Insist that this is a constant with just these elements."""
        values = self.array.ravel()
        same = len(values) == len(expected) and np.allclose(values, expected)
        expect(same, f"the constant {list(expected)}", self)

    def made_by(self, operation: str) -> bool:
        node = self.graph.makers.get(self.source.name)
        return node is not None and node.op_type == operation

    def attribute(self, name: str, default: Any = None) -> Any:
        """An attribute of the operation that made this value."""
        node = self.graph.makers[self.source.name]
        given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
        return (_DEFAULTS.get(node.op_type, {}) | given).get(name, default)

    def operands(self, operation: str, count: int, **attributes: Any) -> list[Value]:
        """The `count` inputs of the operation that made this value, which must be as described."""
        expect(self.made_by(operation), operation, self)
        for name, wanted in (_DEFAULTS.get(operation, {}) | attributes).items():
            expect(self.attribute(name) == wanted, f"{operation} with {name} {wanted}", self)
        names = self.graph.makers[self.source.name].input
        expect(len(names) == count, f"{operation} of {count} inputs", self)
        return [self.graph[name] for name in names]

    def operand(self, operation: str, *constants: float, **attributes: Any) -> Value:
        """The first input, where any further ones are these single numbers."""
        first, *rest = self.operands(operation, 1 + len(constants), **attributes)
        for value, constant in zip(rest, constants, strict=True):
            value.require(constant)
        return first
