"""TensorRT where there is none: TensorRT-RTX's builder, and an interpreter in place of the runtime.

The interpreter runs the graph that an engine was built from, in FP16 with NumPy. Fused nodes go
through the SDK's plugins as TensorRT drives them, and so through the kernels. It shows that the
graph, the plugins and the SDK's calls fit together, and nothing about TensorRT's own arithmetic.
"""

import ctypes
import sys
from functools import cache
from types import ModuleType, SimpleNamespace

import numpy as np
import onnx
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from mer_sdk.gpu import driver
from mer_sdk.gpu.device import Gpu
from mer_sdk.gpu.engine import OUTPUT
from mer_sdk.gpu.network import MAX_BATCH
from mer_sdk.gpu.operators import DOMAIN, OPERATORS

_PROFILES = ((1, 1), (2, MAX_BATCH))
_graphs = {}  # by the plan that was built from each
_plugins = []  # see Plugin on why none may be collected


def install():
    """Make `import tensorrt` give all of the above."""
    import tensorrt_rtx as rtx

    class Parser(rtx.OnnxParser):
        def parse(self, model):
            Parser.last = model
            return super().parse(model)

    class Builder(rtx.Builder):
        def build_serialized_network(self, network, config):
            plan = super().build_serialized_network(network, config)
            if plan is not None:
                _graphs[bytes(plan)] = Parser.last
            return plan

    module = sys.modules["tensorrt"] = ModuleType("tensorrt")
    vars(module).update({name: getattr(rtx, name) for name in dir(rtx) if name[0] != "_"})
    vars(module).update(__version__="10.3.0", OnnxParser=Parser, Builder=Builder, Runtime=Runtime)
    module.__spec__ = rtx.__spec__  # torch looks for it


class Runtime:
    def __init__(self, logger):
        pass

    def deserialize_cuda_engine(self, plan):
        if plan not in _graphs:
            return None
        operations = [
            type(operator.name, (_PluginNode,), {"op_domain": DOMAIN, "operator": operator})
            for operator in OPERATORS
        ]
        evaluator = ReferenceEvaluator(onnx.load_from_string(_graphs[plan]), new_ops=operations)
        return SimpleNamespace(create_execution_context=lambda: _Context(evaluator))


class _Context:
    def __init__(self, evaluator):
        self._evaluator, self._addresses, self._callbacks = evaluator, {}, []
        self._batches, self._shapes = _PROFILES[0], {}

    def set_optimization_profile_async(self, index, stream):
        if index >= len(_PROFILES):
            raise RuntimeError("no such profile")
        self._batches = _PROFILES[index]
        return True

    def set_input_shape(self, name, shape):
        self._shapes[name] = shape
        least, most = self._batches
        return name in self._evaluator.input_names and least <= shape[0] <= most

    def set_tensor_address(self, name, address):
        self._addresses[name] = address
        return name in (*self._evaluator.input_names, OUTPUT)

    def execute_async_v3(self, stream):
        shapes, addresses = dict(self._shapes), dict(self._addresses)

        def execute(_):  # in the stream's order; the stand-in's memory is the host's
            floats = ctypes.POINTER(ctypes.c_float)
            inputs = {
                name: np.ctypeslib.as_array(ctypes.cast(addresses[name], floats), shape)
                for name, shape in shapes.items()
            }
            (rows,) = self._evaluator.run([OUTPUT], inputs)
            ctypes.memmove(addresses[OUTPUT], rows.tobytes(), rows.nbytes)

        self._callbacks.append(ctypes.CFUNCTYPE(None, ctypes.c_void_p)(execute))
        driver.call("cuLaunchHostFunc", driver.Handle(stream), self._callbacks[-1], None)
        return True


class _PluginNode(OpRun):
    def _run(self, *arrays, plugin_namespace, plugin_version, **attributes):
        import tensorrt as trt

        plugin = _plugin(self.operator.name, *attributes.items())
        batch, tokens, channels = arrays[0].shape
        counts = [tokens + change for change in self.operator.token_changes(attributes)]
        with Gpu() as other, other.active():  # for a stream that is not the SDK's
            inputs = [other.copy_of(array, array.dtype) for array in arrays]
            outputs = [other.empty(batch, count, channels) for count in counts]
            sides = (inputs, outputs)
            described = [[SimpleNamespace(dims=trt.Dims(t.shape)) for t in side] for side in sides]
            addresses = [[tensor.address for tensor in side] for side in sides]
            plugin.on_shape_change(*described)
            plugin.enqueue(*described, *addresses, 0, other.queue.stream)
            return tuple(other.fetch(output) for output in outputs)


@cache
def _plugin(name, *attributes):
    """As built, serialised, created again by the runtime, and attached to a context."""
    import tensorrt as trt

    from mer_sdk.gpu.plugins import Plugin, register_plugins

    (operator,) = (operator for operator in OPERATORS if operator.name == name)
    built = Plugin(operator, dict(attributes))
    fields = built.get_fields_to_serialize()
    loaded = register_plugins()[name].create_plugin("node", fields, trt.TensorRTPhase.RUNTIME)
    _plugins.extend([built, loaded, loaded.attach_to_context(None)])
    return _plugins[-1]
