"""The CPU: TV-L1 in Numba, the network in onnxruntime."""

from collections.abc import Mapping

import numpy as np
import onnxruntime

from mer_sdk.arrays import Floats, Image
from mer_sdk.backends.runner import TOLERANCE, Outputs, check_error
from mer_sdk.bundle import MANIFEST, Bundle
from mer_sdk.errors import BundleError
from mer_sdk.features import make_tensors


class CpuRunner:
    device = "cpu"
    hardware = "the CPU"

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        self._specs = bundle.manifest.inputs
        sizes = bundle.manifest.vocabulary.output_sizes()
        self._outputs = list(sizes)
        try:
            self._session = _open_session(bundle, threads)
        except Exception as error:  # onnxruntime's errors share no base class
            reason = str(error).splitlines()[0]
            raise BundleError(
                f"bundle {bundle.folder}: the graph does not load: {reason}"
            ) from error

        declared = {name: list(spec.shape) for name, spec in self._specs.items()}
        declared |= {name: [size] for name, size in sizes.items()}
        tensors = [*self._session.get_inputs(), *self._session.get_outputs()]
        if (actual := {tensor.name: tensor.shape[1:] for tensor in tensors}) != declared:
            raise BundleError(
                f"bundle {bundle.folder}: the graph has {actual}, but the manifest says {declared}"
            )
        # Had the main graph been replaced, the borrowed weights would be nonsense.
        if bundle.cpu_graph and not check_error(self, bundle) <= TOLERANCE:
            raise BundleError(f"bundle {bundle.folder}: its graphs do not belong together")

    def run(self, inputs: Mapping[str, Floats]) -> Outputs:
        # One at a time: 8-bit products share a scale, which would let a sample sway its batch.
        rows = [
            self._session.run(self._outputs, dict(zip(inputs, sample, strict=True)))
            for sample in zip(*(batch[:, None] for batch in inputs.values()), strict=True)
        ]
        return dict(zip(self._outputs, map(np.concatenate, zip(*rows, strict=True)), strict=True))

    def run_crops(self, crops: Mapping[str, Image]) -> Outputs:
        return self.run({name: tensor[None] for name, tensor in self.tensors(crops).items()})

    def tensors(self, crops: Mapping[str, Image]) -> dict[str, Floats]:
        return make_tensors(crops, self._specs)

    def close(self) -> None:
        del self._session


def _open_session(bundle: Bundle, threads: int) -> onnxruntime.InferenceSession:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    # Events are rare, so waiting threads should sleep.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    # A graph may name other files for its weights. Under a file, none can be found.
    options.add_session_config_entry(
        "session.model_external_initializers_file_folder_path", str(bundle.folder / MANIFEST)
    )
    options.log_severity_level = 4  # its errors arrive as exceptions
    if tuned := bundle.manifest.cpu_graph:
        weights = [
            onnxruntime.OrtValue.ortvalue_from_numpy(
                np.ndarray(place.shape, np.float16, bundle.graph, place.offset).copy()
            )
            for place in tuned.weights.values()
        ]
        options.add_external_initializers(list(tuned.weights), weights)
    graph = bundle.cpu_graph or bundle.graph
    return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
