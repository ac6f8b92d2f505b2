"""The compiled kernels, and launching them on a stream."""

import ctypes
from dataclasses import dataclass
from importlib import resources

from mer_sdk.errors import SetupError
from mer_sdk.gpu import driver
from mer_sdk.gpu.driver import Handle
from mer_sdk.gpu.tensor import Tensor

WARP = 32

Argument = Tensor | int | float | None


def kernel_image() -> bytes:
    """The fatbin that CMake compiled when the SDK was installed."""
    try:
        return (resources.files("mer_sdk") / "gpu" / "kernels.fatbin").read_bytes()
    except OSError as error:
        raise SetupError(
            "mer-sdk was installed without its GPU kernels: put CUDA's nvcc on PATH, "
            "then in mer-sdk's folder run MER_CUDA=ON pip install '.[gpu]'"
        ) from error


@dataclass(frozen=True)
class Queue:
    """Where launches go: the loaded kernels and a stream, which may be TensorRT's own.

    A launch neither allocates nor waits, so it can be captured in a graph.
    """

    module: Handle
    stream: int

    def launch(
        self, kernel: str, grid: tuple[int, ...], block: tuple[int, ...], *arguments: Argument
    ) -> None:
        """A tensor or None is passed as a pointer, an int as int, and a float as float."""
        function = driver.create("cuModuleGetFunction", self.module, kernel.encode())
        values = [_to_c(argument) for argument in arguments]
        pointers = (Handle * len(values))(*map(ctypes.addressof, values))
        sizes = (*grid, 1, 1)[:3] + (*block, 1, 1)[:3]
        driver.call("cuLaunchKernel", function, *sizes, 0, Handle(self.stream), pointers, None)


def blocks(count: int, each: int) -> int:
    """How many groups of `each` it takes to cover `count`."""
    return -(-count // each)


def _to_c(argument: Argument) -> Handle | ctypes.c_int | ctypes.c_float:
    if isinstance(argument, float):
        return ctypes.c_float(argument)
    if isinstance(argument, int):
        return ctypes.c_int(argument)
    return Handle(None if argument is None else argument.address)
