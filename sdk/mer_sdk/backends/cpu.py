"""The CPU: TV-L1 in Numba, the network in onnxruntime."""

import onnxruntime

from mer_sdk.arrays import Floats, Image
from mer_sdk.backends.runner import Outputs
from mer_sdk.bundle import Bundle
from mer_sdk.errors import BundleError
from mer_sdk.features import motion_map


class CpuRunner:
    device = "cpu"
    hardware = "the CPU"

    def __init__(self, bundle: Bundle, threads: int = 1) -> None:
        ((self._input, self._spec),) = bundle.manifest.inputs.items()
        sizes = bundle.manifest.vocabulary.output_sizes()
        self._outputs = list(sizes)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = threads
        # Events are rare, so waiting threads should sleep.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        options.log_severity_level = 4  # its errors arrive as exceptions
        try:
            self._session = onnxruntime.InferenceSession(
                bundle.graph, options, providers=["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no base class
            reason = str(error).splitlines()[0]
            raise BundleError(
                f"bundle {bundle.folder}: the graph does not load: {reason}"
            ) from error

        declared = {self._input: [3, self._spec.size, self._spec.size]}
        declared |= {name: [size] for name, size in sizes.items()}
        tensors = [*self._session.get_inputs(), *self._session.get_outputs()]
        if (actual := {tensor.name: tensor.shape[1:] for tensor in tensors}) != declared:
            raise BundleError(
                f"bundle {bundle.folder}: the graph has {actual}, but the manifest says {declared}"
            )

    def run(self, motion: Floats) -> Outputs:
        values = self._session.run(self._outputs, {self._input: motion})
        return dict(zip(self._outputs, values, strict=True))

    def run_pair(self, onset_crop: Image, apex_crop: Image) -> Outputs:
        return self.run(self.motion_map(onset_crop, apex_crop)[None])

    def motion_map(self, onset_crop: Image, apex_crop: Image) -> Floats:
        return motion_map(onset_crop, apex_crop, self._spec)

    def close(self) -> None:
        del self._session
