"""An NVIDIA GPU: flow on the SDK's kernels, and the network on them too or in TensorRT."""

import weakref
from collections.abc import Callable, Mapping

import numpy as np

from mer_sdk.arrays import Floats, Image
from mer_sdk.backends.engines import EngineCache
from mer_sdk.backends.runner import TOLERANCE, Outputs, WrongResultError, check_error
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError, SetupError
from mer_sdk.features import FlowSpec, MotionSpec
from mer_sdk.gpu.device import INSTALL_FIX, Gpu
from mer_sdk.gpu.engine import EngineNetwork
from mer_sdk.gpu.network import KernelNetwork, Network
from mer_sdk.gpu.pipeline import Feed, Pipeline


class GpuRunner:
    """Opens the GPU, and refuses to exist unless the bundle's check input comes out right on it."""

    def __init__(
        self, device: str, bundle: Bundle, index: int, load: Callable[[Gpu], Network]
    ) -> None:
        self.device = device
        feeds = {
            name: Feed(spec.shape, spec.flow if isinstance(spec, MotionSpec | FlowSpec) else None)
            for name, spec in bundle.manifest.inputs.items()
        }
        self._sizes = bundle.manifest.vocabulary.output_sizes()
        gpu = Gpu(index)
        self.hardware = gpu.name
        # pycuda alone would leak whatever is collected in a thread other than this one.
        self._close = weakref.finalize(self, gpu.close)
        try:
            with gpu.active():
                outputs = sum(self._sizes.values())
                self._pipeline = Pipeline(gpu, load(gpu), feeds, outputs)
            if not (error := check_error(self, bundle)) <= TOLERANCE:
                raise WrongResultError(
                    f"on the device {device!r} the model's check input comes out wrong by "
                    f"{error:.2g}: use another device, and run mer verify to find one that agrees"
                )
        except BaseException:
            self.close()
            raise

    def run(self, inputs: Mapping[str, Floats]) -> Outputs:
        return self._named(self._pipeline.run(inputs))

    def run_crops(self, crops: Mapping[str, Image]) -> Outputs:
        return self._named(self._pipeline.run_crops(crops))

    def tensors(self, crops: Mapping[str, Image]) -> dict[str, Floats]:
        return self._pipeline.tensors(crops)

    def close(self) -> None:
        self._close()

    def _named(self, rows: Floats) -> Outputs:
        edges = np.cumsum(list(self._sizes.values()))[:-1]
        return dict(zip(self._sizes, np.split(rows, edges, axis=1), strict=True))


def open_cuda(bundle: Bundle, index: int) -> GpuRunner:
    spec, *others = bundle.manifest.inputs.values()
    if others or not isinstance(spec, MotionSpec):
        raise BundleError(
            "the device 'cuda' runs only MiER-CvT, on one motion map: "
            "use the device 'tensorrt' or 'cpu'"
        )

    def load(gpu: Gpu) -> Network:
        try:
            from mer_sdk.gpu.reader import read_model
        except ImportError as error:
            raise SetupError(f"onnx does not load ({error}): {INSTALL_FIX}") from error
        sizes = bundle.manifest.vocabulary.output_sizes()
        return KernelNetwork(gpu, read_model(bundle.graph, spec.size, sizes), spec.size)

    return GpuRunner("cuda", bundle, index, load)


def open_tensorrt(bundle: Bundle, index: int, plan: bytes | None = None) -> GpuRunner:
    """On the engine in this machine's cache, or on `plan`."""
    # Before the GPU is opened, so that "auto" loses no time where there is no engine.
    engine = EngineCache(bundle, index).load() if plan is None else plan
    return GpuRunner("tensorrt", bundle, index, lambda gpu: EngineNetwork(gpu, engine))
