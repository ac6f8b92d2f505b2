"""A machine with no GPU, whatever this one has."""

import os
import subprocess
import sys

import pytest

from footage import SAMPLE, mer

HIDDEN = os.environ | {"CUDA_VISIBLE_DEVICES": ""}


@pytest.mark.parametrize(
    "arguments",
    [
        ["classify", SAMPLE, "--device", "cuda"],
        ["classify", SAMPLE, "--device", "tensorrt"],
        ["build"],
    ],
)
def test_asking_for_a_gpu_is_an_error_that_names_the_fix(arguments):
    done = mer(*arguments, env=HIDDEN)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (1, "", 1)
    assert "use the device 'cpu'" in done.stderr


def test_verify_says_which_devices_it_could_not_compare():
    done = mer("verify", env=HIDDEN)
    assert done.returncode == 0, done.stderr
    verdicts = [line.split()[:2] for line in done.stdout.splitlines()]
    assert verdicts == [["ok", "cpu"], ["absent", "tensorrt"], ["absent", "cuda"]]


def test_auto_takes_the_cpu_without_loading_gpu_libraries():
    program = (
        "import sys; from mer_sdk import Recognizer; print(Recognizer().device, "
        "*{'onnx', 'pycuda', 'tensorrt', 'mer_sdk.gpu.device'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], env=HIDDEN) == b"cpu\n"
