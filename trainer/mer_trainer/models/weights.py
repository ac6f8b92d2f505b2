"""Other people's weights, from huggingface.co or a file. Nothing that is loaded can run code."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from mer_sdk.errors import InputError, SetupError

Weights = dict[str, Tensor]

_FILE = "model.safetensors"
_HUB_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_FILE_SUFFIXES = (".bin", ".pt", ".pth", ".pytorch", ".safetensors", ".tar")


def read_weights(source: str) -> Weights:
    """The tensors in a file, in a folder's model.safetensors, or in a repository such as a/b."""
    path = Path(source).expanduser()
    if path.is_dir():
        path /= _FILE
    elif not path.exists() and _HUB_NAME.fullmatch(source) and path.suffix not in _FILE_SUFFIXES:
        path = _download(source)
    if not path.is_file():
        raise InputError(f"{path}: no such file of weights")
    try:
        if path.suffix == ".safetensors":
            return load_file(path)
        saved = torch.load(path, map_location="cpu", weights_only=True)
        saved = saved.get("state_dict", saved)
        # DataParallel puts this before every name.
        return {name.removeprefix("module."): tensor for name, tensor in saved.items()}
    except Exception as error:  # torch passes on whatever its unpickler or zipfile raises
        raise InputError(
            f"{path} is neither safetensors nor a PyTorch file of plain tensors"
        ) from error


def renamed(weights: Weights, rules: Mapping[str, str]) -> Weights:
    """With each pattern replaced in turn, in every name."""
    for pattern, replacement in rules.items():
        weights = {re.sub(pattern, replacement, name): value for name, value in weights.items()}
    return weights


def fill(module: nn.Module, weights: Weights, source: str) -> None:
    """Set every weight of `module`. Those that it has no use for are passed over."""
    wanted = module.state_dict()
    for name, tensor in wanted.items():
        if name.endswith("num_batches_tracked"):  # older files have none
            continue
        given = weights.get(name)
        if not isinstance(given, Tensor) or given.shape != tensor.shape:
            raise InputError(
                f"{source} does not fit this {type(module).__name__}: "
                f"it has no {name} of shape {tuple(tensor.shape)}"
            )
        wanted[name] = given
    module.load_state_dict(wanted)


def _download(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        return Path(hf_hub_download(name, _FILE))
    except Exception as error:  # the hub's errors and its HTTP client's share no base class
        raise SetupError(
            f"{name} is not a folder here, and huggingface.co did not give it "
            f"({type(error).__name__}): name a folder that holds its {_FILE}"
        ) from error
