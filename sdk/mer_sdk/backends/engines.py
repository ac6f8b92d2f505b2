"""This machine's TensorRT engines. An engine suits one graph, GPU, TensorRT and set of kernels."""

import hashlib
import os
import re
import shlex
from pathlib import Path

from pydantic import BaseModel, ValidationError

from mer_sdk.bundle import Bundle
from mer_sdk.errors import SetupError
from mer_sdk.files import staged
from mer_sdk.gpu.driver import identify
from mer_sdk.gpu.launch import kernel_image
from mer_sdk.gpu.trt import tensorrt


class _Header(BaseModel):
    """The first line of an engine's file. The rest is TensorRT's plan."""

    tensorrt: str
    kernels: str
    plan: str

    @classmethod
    def of(cls, plan: bytes) -> "_Header":
        kernels, digest = (hashlib.sha256(data).hexdigest() for data in (kernel_image(), plan))
        return cls(tensorrt=tensorrt().__version__, kernels=kernels, plan=digest)


class EngineCache:
    """Where one bundle's engine for one kind of GPU is kept, with that GPU's timing cache."""

    def __init__(self, bundle: Bundle, index: int) -> None:
        gpu_name, _ = identify(index)
        root = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self._folder = root / "mer-sdk" / "engines" / "-".join(re.findall(r"\w+", gpu_name))
        self.path = self._folder / f"{bundle.manifest.graph.sha256[:16]}.engine"
        self._fix = f"run mer build {shlex.quote(str(bundle.folder))}"

    def load(self) -> bytes:
        try:
            line, _, plan = self.path.read_bytes().partition(b"\n")
        except OSError as error:
            raise SetupError(
                f"there is no TensorRT engine for this model and GPU: {self._fix}"
            ) from error
        now = _Header.of(plan)
        try:
            then = _Header.model_validate_json(line)
        except ValidationError:
            then = None
        if then is None or then.plan != now.plan:
            problem = "is damaged"
        elif then.tensorrt != now.tensorrt:
            problem = f"was built by TensorRT {then.tensorrt}, and this is {now.tensorrt}"
        elif then.kernels != now.kernels:
            problem = "was verified with other kernels than are now installed"
        else:
            return plan
        raise SetupError(f"the engine {self.path} {problem}: {self._fix}")

    def save(self, plan: bytes) -> None:
        with staged(self.path) as path:
            path.write_bytes(_Header.of(plan).model_dump_json().encode() + b"\n" + plan)

    def load_timings(self) -> bytes:
        """What the builder has measured on this GPU so far; empty at first."""
        return self._timings.read_bytes() if self._timings.is_file() else b""

    def save_timings(self, timings: bytes) -> None:
        with staged(self._timings) as path:
            path.write_bytes(timings)

    @property
    def _timings(self) -> Path:
        return self._folder / f"tensorrt-{tensorrt().__version__}.timings"
