"""The CUDA driver by ctypes, for what pycuda cannot do: graphs, and launches on any stream."""

import ctypes
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from mer_sdk.errors import SetupError

Handle = ctypes.c_void_p

RELAXED_CAPTURE = 2
"""The mode in which one thread's capture of a graph forbids nothing in another."""

_LIBRARY = "libcuda.so.1"
_RECOMPILE = "reinstall mer-sdk with an nvcc that suits this GPU and is no newer than its driver"
_FIXES = {
    2: "free some GPU memory",
    34: "take CUDA's stubs folder off LD_LIBRARY_PATH",
    100: "check nvidia-smi and CUDA_VISIBLE_DEVICES, or use the device 'cpu'",
    200: _RECOMPILE,
    209: _RECOMPILE,
    222: _RECOMPILE,
    500: _RECOMPILE,
}
GENERAL_FIX = "check nvidia-smi, then run mer doctor"


@cache
def library() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(_LIBRARY)
    except OSError as error:
        raise SetupError(
            f"there is no NVIDIA driver ({_LIBRARY} does not load): "
            f"install one, or use the device 'cpu'"
        ) from error


def call(function: str, *arguments: object) -> None:
    """Call the driver. A bare int is passed as 32 bits, so wrap every pointer in a `Handle`."""
    if code := getattr(library(), function)(*arguments):
        text = ctypes.c_char_p()
        library().cuGetErrorString(code, ctypes.byref(text))
        reason = text.value.decode(errors="replace") if text.value else f"error {code}"
        raise SetupError(f"CUDA: {function} failed ({reason}): {_FIXES.get(code, GENERAL_FIX)}")


def create(function: str, *arguments: object) -> Handle:
    """Call a driver function whose first argument receives a handle."""
    handle = Handle()
    call(function, ctypes.byref(handle), *arguments)
    return handle


@contextmanager
def ignoring_captures() -> Iterator[None]:
    """By default, to wait or allocate while an app captures a graph fails, and spoils the graph."""
    mode = ctypes.c_int(RELAXED_CAPTURE)
    call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))
    try:
        yield
    finally:
        call("cuThreadExchangeStreamCaptureMode", ctypes.byref(mode))


def require_gpu(index: int) -> None:
    """Raise unless there is a driver and it has this GPU. With no driver it returns at once."""
    call("cuInit", 0)
    count = ctypes.c_int()
    call("cuDeviceGetCount", ctypes.byref(count))
    if index >= count.value:
        raise SetupError(f"there is no GPU {index}: the driver has {count.value}, counted from 0")


def identify(index: int) -> tuple[str, tuple[int, int]]:
    """A GPU's name, such as 'Orin (sm_87)', and compute capability. It needs no context."""
    require_gpu(index)
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    call("cuDeviceGet", ctypes.byref(device), index)
    call("cuDeviceGetName", name, len(name), device)
    call("cuDeviceComputeCapability", ctypes.byref(major), ctypes.byref(minor), device)
    model = name.value.decode(errors="replace")
    return f"{model} (sm_{major.value}{minor.value})", (major.value, minor.value)


def cuda_version() -> str:
    """The newest CUDA that the driver supports, such as '12.6'."""
    version = ctypes.c_int()
    call("cuDriverGetVersion", ctypes.byref(version))
    return f"{version.value // 1000}.{version.value % 1000 // 10}"
