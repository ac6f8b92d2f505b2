"""A training run to a bundle."""

import logging
import warnings
from dataclasses import replace
from importlib.metadata import version
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import onnx
import onnxsim
import torch

from mer_converters.specimens import specimen_clips
from mer_converters.storage import store_weights_as_half
from mer_converters.tuning import tune_for_cpu
from mer_sdk.arrays import Floats
from mer_sdk.backends.cpu import CpuRunner
from mer_sdk.backends.runner import TOLERANCE, check_error
from mer_sdk.bundle import MANIFEST, Bundle, CpuGraph, Manifest, StoredFile
from mer_sdk.errors import BundleError, InputError
from mer_sdk.features import InputSpec, MotionSpec, Specs, adopt_motion_map, with_strain
from mer_sdk.files import require_vacant, staged
from mer_trainer.checkpoint import Checkpoint
from mer_trainer.corpora.extraction import clip_features
from mer_trainer.models.cost import measure_cost
from mer_trainer.models.network import Network
from mer_trainer.synthesis.anatomy import displacement
from mer_trainer.synthesis.expressions import PROTOTYPES, draw_expression

_OPSET = 18
_TRIALS = 60
_TUNED_TOLERANCE = TOLERANCE / 2  # which leaves the other half for a GPU's FP16
_LARGE_MATRICES = 100_000, 200_000  # weights: the faster choice, then the more exact one


def export_bundle(run: Path, out: Path) -> float:
    """Write the bundle if onnxruntime agrees with PyTorch. Returns their largest difference."""
    require_vacant(out)
    checkpoint = Checkpoint.load(run)
    info, network = checkpoint.info, checkpoint.network()
    if not info.step:
        raise InputError(f"{run} stopped before its classifier began: run mer train again")
    inputs = {name: _check_input(spec) for name, spec in info.recipe.inputs.items()}
    with torch.no_grad():
        expected = network(*(torch.from_numpy(batch).float() for batch in inputs.values()))

    with staged(out) as folder:
        folder.mkdir()
        graph, check = folder / "model.onnx", folder / "check.npz"
        onnx.save(_to_onnx(network, info.recipe.inputs), graph)
        arrays = inputs | {output: value.numpy() for output, value in expected.items()}
        np.savez_compressed(check, **arrays)  # type: ignore[arg-type]
        manifest = Manifest(
            name=info.recipe.name,
            vocabulary=info.vocabulary,
            inputs=info.recipe.inputs,
            graph=StoredFile.of(graph),
            check=StoredFile.of(check),
            provenance={
                "mer_sdk": version("mer-sdk"),
                **measure_cost(network, info.recipe.inputs),
                **info.model_dump(mode="json", exclude={"format_version", "vocabulary"}),
            },
        )
        bundle = _write_manifest(folder, manifest)
        if not (error := check_error(CpuRunner(bundle), bundle)) <= TOLERANCE:
            raise BundleError(
                f"the export differs from PyTorch by {error:.2g}, so none was written"
            )
        _add_cpu_graph(bundle)
    return error


def _write_manifest(folder: Path, manifest: Manifest) -> Bundle:
    (folder / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", encoding="utf-8")
    return Bundle.load(folder)


def _add_cpu_graph(bundle: Bundle) -> None:
    """Only where enough realistic inputs can be made to show that it changes no answer."""
    (name, spec), *others = bundle.manifest.inputs.items()
    if others or not isinstance(spec, MotionSpec):
        return
    inputs = {name: _motion_maps(spec, _TRIALS).astype(np.float32)}
    file = bundle.folder / "cpu.onnx"
    for large in _LARGE_MATRICES:
        model, weights = tune_for_cpu(bundle.graph, large)
        onnx.save(model, file)
        entry = CpuGraph(file=StoredFile.of(file), weights=weights)
        manifest = bundle.manifest.model_copy(update={"cpu_graph": entry})
        if _agree(bundle, replace(bundle, manifest=manifest, cpu_graph=file.read_bytes()), inputs):
            _write_manifest(bundle.folder, manifest)
            return
    file.unlink()


def _agree(plain: Bundle, tuned: Bundle, inputs: dict[str, Floats]) -> bool:
    try:
        first, second = (CpuRunner(bundle).run(inputs) for bundle in (plain, tuned))
    except BundleError:  # it fails even on the check input
        return False
    return all(np.abs(first[name] - second[name]).max() <= _TUNED_TOLERANCE for name in first)


def _to_onnx(network: Network, specs: Specs) -> onnx.ModelProto:
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)  # it lists torchvision's absence
    logging.getLogger("onnxscript").setLevel(logging.ERROR)  # and this, what it left to onnxsim
    batches = [torch.export.Dim("batch"), *[torch.export.Dim.DYNAMIC] * (len(specs) - 1)]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FutureWarning)  # torch's own, about torch's own internals
        program = torch.onnx.export(
            network,
            tuple(torch.zeros(2, *spec.shape) for spec in specs.values()),
            input_names=list(specs),
            output_names=list(network.sizes),
            dynamic_shapes=(tuple({0: batch} for batch in batches),),
            opset_version=_OPSET,
            verbose=False,
        )
    assert program is not None
    model, _ = onnxsim.simplify(program.model_proto)
    # The exporter notes each node's source file, which would give away the user's folders.
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        del part.metadata_props[:]
    del graph.value_info[:]
    store_weights_as_half(model)
    return model


def _check_input(spec: InputSpec) -> Floats:
    """One for each kind of expression: three, so the batch is not the size that was traced."""
    if not isinstance(spec, MotionSpec):
        return np.stack([clip_features(clip, spec) for clip in specimen_clips()])
    return _motion_maps(spec, len(PROTOTYPES))


def _motion_maps(spec: MotionSpec, count: int) -> Floats:
    rng = np.random.default_rng(0)
    # Coarse maps, enlarged, compress to almost nothing.
    grid = spec.model_copy(update={"size": 28}).window.points()
    maps = []
    for label in islice(cycle(PROTOTYPES), count):
        field = displacement(draw_expression(rng, label).pulls, grid[0].real, grid[:, 0].imag)
        flow = np.dstack([field.real, field.imag]) + rng.normal(0, 0.1, (*grid.shape, 2))
        maps.append(adopt_motion_map(np.dstack(list(with_strain(flow.astype(np.float32)))), spec))
    return np.array(maps, np.float16)
