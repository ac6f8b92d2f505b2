"""What CMake makes of a working, a broken and a missing nvcc."""

import os
import struct
import subprocess

import pytest

from footage import ROOT
from mer_sdk.gpu.launch import kernel_image

PTX, MACHINE_CODE = 1, 2


def contents(fatbin):
    """The kind and architecture of each entry."""
    (offset,) = struct.unpack_from("<H", fatbin, 6)
    while offset < len(fatbin):
        kind, _, header, size, architecture = struct.unpack_from("<HHIQ12xI", fatbin, offset)
        yield kind, architecture
        offset += header + size


def test_the_installed_kernels_cover_every_card_from_sm_75():
    listed = subprocess.check_output([os.environ.get("CUDACXX", "nvcc"), "--list-gpu-code"])
    cards = {card for name in listed.split() if (card := int(name[3:])) >= 75}
    assert {75, 87, 90} <= cards
    assert set(contents(kernel_image())) == {(PTX, 75)} | {(MACHINE_CODE, card) for card in cards}


@pytest.mark.parametrize("nvcc", ["false", "no-such-nvcc"])
@pytest.mark.parametrize(("mode", "works"), [("AUTO", True), ("OFF", True), ("ON", False)])
def test_only_on_insists_on_nvcc(tmp_path, nvcc, mode, works):
    done = subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, f"-DMER_CUDA={mode}"],
        env=os.environ | {"CUDACXX": nvcc},
        capture_output=True,
        text=True,
    )
    assert (done.returncode == 0) == works, done.stderr
    assert ("CUDACXX" in done.stderr) != works
