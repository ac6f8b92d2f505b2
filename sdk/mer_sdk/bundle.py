"""A model as a folder: a manifest, ONNX graphs, and an input with its expected output."""

from __future__ import annotations

import hashlib
import io
import os
from dataclasses import dataclass
from importlib import resources
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, ValidationError

from mer_sdk.arrays import Floats
from mer_sdk.errors import BundleError
from mer_sdk.features import InputSpec
from mer_sdk.files import first_problem

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class _Schema(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Vocabulary(_Schema):
    """What a model's outputs mean.

    Attributes:
        labels: The columns of `scores`, which sum to 1.
        action_units: The columns of `action_units`, such as "AU12"; each is its own probability.
        presence: Whether there is a `presence` output: the probability of any expression at all.
    """

    labels: tuple[str, ...] = Field(min_length=2)
    action_units: tuple[str, ...] = ()
    presence: bool = False

    def output_sizes(self) -> dict[str, int]:
        """The width of each output that the graph has."""
        sizes = {
            "scores": len(self.labels),
            "action_units": len(self.action_units),
            "presence": int(self.presence),
        }
        return {name: size for name, size in sizes.items() if size}


class StoredFile(_Schema):
    """A file beside the manifest. Its name cannot lead out of the folder."""

    name: Annotated[str, Field(pattern=r"^\w[\w.-]*$")]
    sha256: str

    @classmethod
    def of(cls, path: Path) -> StoredFile:
        return cls(name=path.name, sha256=hashlib.sha256(path.read_bytes()).hexdigest())


class Borrowed(_Schema):
    """FP16 weights that lie in the main graph's file, `offset` bytes from its start."""

    offset: NonNegativeInt
    shape: tuple[NonNegativeInt, ...]


class CpuGraph(_Schema):
    """The same network, tuned for the CPU. It is small, since it borrows its weights by name."""

    file: StoredFile
    weights: dict[str, Borrowed]


class _Versioned(BaseModel):
    format_version: int


class Manifest(_Schema):
    """The contents of `manifest.json`. `inputs` maps each graph input to how it is made."""

    format_version: int = FORMAT_VERSION
    name: str
    vocabulary: Vocabulary
    inputs: dict[str, InputSpec] = Field(min_length=1)
    graph: StoredFile
    check: StoredFile
    provenance: dict[str, Any] = {}
    cpu_graph: CpuGraph | None = None


@dataclass(frozen=True)
class Bundle:
    """A bundle in memory, with every file matched to its hash.

    Attributes:
        graph: The ONNX model.
        check: Arrays named for the graph's inputs and outputs, as PyTorch computed them.
        cpu_graph: The ONNX model that the CPU runs instead, if the manifest lists one.
    """

    folder: Path
    manifest: Manifest
    graph: bytes
    check: dict[str, Floats]
    cpu_graph: bytes | None = None

    @classmethod
    def load(cls, folder: str | os.PathLike[str] | None = None) -> Bundle:
        """Read the bundle in `folder`, or the one that ships with the SDK."""
        folder = default_folder() if folder is None else Path(folder)
        manifest = _parse(_read(folder, MANIFEST), folder)
        graph, check = (_verified(folder, file) for file in (manifest.graph, manifest.check))
        try:
            arrays = dict(np.load(io.BytesIO(check), allow_pickle=False))
        except Exception as error:  # NumPy passes on whatever zipfile, zlib or its parser raises
            raise BundleError(f"bundle {folder}: {manifest.check.name} is not an .npz") from error
        cpu_graph = _verified(folder, manifest.cpu_graph.file) if manifest.cpu_graph else None
        return cls(folder, manifest, graph, arrays, cpu_graph)


def default_folder() -> Path:
    # Through a file: in an editable install a package's folder is not one path.
    return Path(str(resources.files("mer_sdk") / "models" / "default" / MANIFEST)).parent


def _read(folder: Path, name: str) -> bytes:
    try:
        return (folder / name).read_bytes()
    except OSError as error:
        raise BundleError(f"bundle {folder}: cannot read {name}: {error.strerror}") from error


def _parse(text: bytes, folder: Path) -> Manifest:
    try:
        source = text.decode("utf-8-sig")
        if (version := _Versioned.model_validate_json(source).format_version) != FORMAT_VERSION:
            raise BundleError(
                f"bundle {folder}: format {version} is unknown to this release, which reads "
                f"format {FORMAT_VERSION}; upgrade mer-sdk"
            )
        return Manifest.model_validate_json(source)
    except UnicodeDecodeError as error:
        raise BundleError(f"bundle {folder}: {MANIFEST} is not UTF-8 text") from error
    except ValidationError as error:
        raise BundleError(f"bundle {folder}: {MANIFEST}: {first_problem(error)}") from error


def _verified(folder: Path, file: StoredFile) -> bytes:
    data = _read(folder, file.name)
    if hashlib.sha256(data).hexdigest() != file.sha256:
        raise BundleError(f"bundle {folder}: {file.name} is damaged or altered (wrong SHA-256)")
    return data
