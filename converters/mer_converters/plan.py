"""TensorRT's builder: an ONNX graph in, a serialised engine out."""

import onnx

from mer_sdk.errors import SetupError
from mer_sdk.gpu.engine import LEAST_BATCHES
from mer_sdk.gpu.network import largest_batch
from mer_sdk.gpu.trt import checked, logger, start, tensorrt

_FIX = "use the device 'cuda'"


def build_plan(model: onnx.ModelProto, timings: bytes) -> tuple[bytes, bytes]:
    """The engine, and the timing cache with whatever this build has added to it."""
    trt = tensorrt()
    from mer_sdk.gpu.plugins import register_plugins

    register_plugins()
    builder = start(trt.Builder)
    # The flag's bit differs between TensorRT 10 and 11.
    network = builder.create_network(1 << int(trt.NetworkDefinitionCreationFlag.STRONGLY_TYPED))
    parser = trt.OnnxParser(network, logger())
    # Kept until the build ends, since the parser may leave weights where they are.
    onnx_file = model.SerializeToString()
    if not parser.parse(onnx_file):
        reason = " ".join(parser.get_error(0).desc().split())
        raise SetupError(f"TensorRT could not read the graph ({reason}): {_FIX}")

    config = builder.create_builder_config()
    inputs = map(network.get_input, range(network.num_inputs))
    shapes = {tensor.name: tuple(tensor.shape)[1:] for tensor in inputs}
    for least, most in zip(LEAST_BATCHES, (1, largest_batch(shapes.values())), strict=True):
        profile = builder.create_optimization_profile()
        for name, shape in shapes.items():
            profile.set_shape(name, (least, *shape), (most, *shape), (most, *shape))
        config.add_optimization_profile(profile)
    cache = config.create_timing_cache(timings)
    # One that is damaged, or from another driver, is only a lost saving.
    if cache is None or not config.set_timing_cache(cache, ignore_mismatch=False):
        cache = config.create_timing_cache(b"")
        if cache is not None:
            config.set_timing_cache(cache, ignore_mismatch=False)

    plan = checked(builder.build_serialized_network(network, config), "build the engine", _FIX)
    measured = None if cache is None else cache.serialize()
    return bytes(plan), b"" if measured is None else bytes(measured)
