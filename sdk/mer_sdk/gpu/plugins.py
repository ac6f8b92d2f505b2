"""TensorRT plugins (IPluginV3) for the fused operators. Importing this module imports TensorRT."""

from __future__ import annotations

from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.operators import DOMAIN, OPERATORS, VERSION, Attributes, Operator
from mer_sdk.gpu.tensor import Tensor
from mer_sdk.gpu.trt import checked, tensorrt

trt = tensorrt()

_FIELD_TYPES = {
    int: (np.int32, trt.PluginFieldType.INT32),
    float: (np.float32, trt.PluginFieldType.FLOAT32),
}


class _Fields:
    """A PluginFieldCollection, with the arrays that it points into but does not keep alive."""

    def __init__(self, operator: Operator, values: Attributes) -> None:
        self._arrays, self._fields = [], []
        for name, kind in operator.attributes.items():
            dtype, field_type = _FIELD_TYPES[kind]
            self._arrays.append(np.array([values.get(name, 0)], dtype))
            self._fields.append(trt.PluginField(name, self._arrays[-1], field_type))
        self.collection = trt.PluginFieldCollection(self._fields)


class Plugin(trt.IPluginV3, trt.IPluginV3OneCore, trt.IPluginV3OneBuild, trt.IPluginV3OneRuntime):
    """Holds no GPU memory: weights are inputs, and the kernels are those of the active `Gpu`.

    Make one only to hand it to TensorRT. Its bindings find a plugin's Python object by address, and
    remember those it has deleted, so one that Python collects can free another a second time.
    """

    def __init__(self, operator: Operator, attributes: Attributes) -> None:
        trt.IPluginV3.__init__(self)
        trt.IPluginV3OneCore.__init__(self)
        trt.IPluginV3OneBuild.__init__(self)
        trt.IPluginV3OneRuntime.__init__(self)
        self.plugin_name, self.num_outputs = operator.name, len(operator.token_changes(attributes))
        self.plugin_namespace, self.plugin_version = DOMAIN, VERSION
        self._operator, self._attributes = operator, attributes
        self._fields = _Fields(operator, attributes)

    def get_capability_interface(self, kind: Any) -> Plugin:
        return self

    def clone(self) -> Plugin:
        return Plugin(self._operator, self._attributes)

    def attach_to_context(self, context: Any) -> Plugin:
        return self.clone()

    def get_fields_to_serialize(self) -> Any:
        return self._fields.collection

    def get_output_data_types(self, input_types: list[Any]) -> list[Any]:
        return [trt.DataType.HALF] * self.num_outputs

    def get_output_shapes(self, inputs: list[Any], shape_inputs: Any, builder: Any) -> list[Any]:
        shapes = []
        for change in self._operator.token_changes(self._attributes):
            shapes.append(trt.DimsExprs(inputs[0]))
            shapes[-1][1] = builder.operation(
                trt.DimensionOperation.SUM, inputs[0][1], builder.constant(change)
            )
        return shapes

    def supports_format_combination(self, position: int, tensors: list[Any], inputs: int) -> bool:
        tensor = tensors[position].desc
        return tensor.type == trt.DataType.HALF and tensor.format == trt.TensorFormat.LINEAR

    def configure_plugin(self, inputs: list[Any], outputs: list[Any]) -> None:
        """TensorRT requires it. Shapes are read in `enqueue`."""

    def on_shape_change(self, inputs: list[Any], outputs: list[Any]) -> None:
        """TensorRT requires it. Shapes are read in `enqueue`."""

    def set_tactic(self, tactic: int) -> None:
        """TensorRT requires it. There is one tactic."""

    def enqueue(
        self,
        input_descriptions: list[Any],
        output_descriptions: list[Any],
        inputs: list[int],
        outputs: list[int],
        workspace: int,
        stream: int,
    ) -> None:
        self._operator.launch(
            replace(Gpu.current().queue, stream=stream),
            _tensors(outputs, output_descriptions),
            _tensors(inputs, input_descriptions),
            self._attributes,
        )


class Creator(trt.IPluginCreatorV3One):
    def __init__(self, operator: Operator) -> None:
        trt.IPluginCreatorV3One.__init__(self)
        self.name, self.plugin_namespace, self.plugin_version = operator.name, DOMAIN, VERSION
        self._operator, self._fields = operator, _Fields(operator, {})
        self.field_names = self._fields.collection

    def create_plugin(self, name: str, fields: Any, phase: Any) -> Plugin:
        """From an ONNX node's attributes, or from an engine's serialised fields."""
        return Plugin(self._operator, {field.name: field.data.item() for field in fields})


@cache
def register_plugins() -> dict[str, Creator]:
    """Call before parsing or loading. The cache keeps the creators alive: the registry does not."""
    creators = {operator.name: Creator(operator) for operator in OPERATORS}
    for name, creator in creators.items():
        registered = trt.get_plugin_registry().register_creator(creator, DOMAIN)
        checked(registered, f"register the plugin {name}", "load only one copy of mer-sdk")
    return creators


def _tensors(addresses: list[int], descriptions: list[Any]) -> list[Tensor]:
    pairs = zip(addresses, descriptions, strict=True)
    return [Tensor(address, tuple(description.dims)) for address, description in pairs]
