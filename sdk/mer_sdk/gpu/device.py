"""One GPU: its context, a stream, and everything allocated on it."""

from __future__ import annotations

import ctypes
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from mer_sdk.errors import InputError, SetupError
from mer_sdk.gpu import driver
from mer_sdk.gpu.driver import Handle
from mer_sdk.gpu.launch import Queue, kernel_image
from mer_sdk.gpu.tensor import Tensor

INSTALL_FIX = "in mer-sdk's folder, run pip install '.[gpu]'"

_OLDEST = (7, 5)
_NON_BLOCKING_STREAM = 1  # it neither waits for an app's default stream nor holds that up

_active: ContextVar[Gpu] = ContextVar("active_gpu")


class Gpu:
    """Shares the primary context with whatever else uses CUDA, and leaves it as it found it.

    Every method but `close` must be called inside `with gpu.active()`, from any thread.
    """

    def __init__(self, index: int = 0) -> None:
        self.name, capability = driver.identify(index)
        if capability < _OLDEST:
            raise SetupError(f"{self.name} is older than sm_75: use the device 'cpu'")
        image = kernel_image()
        self._cuda = _import_pycuda()
        self._lock = threading.RLock()
        self._releases = ExitStack()
        with self._own_errors():
            device = self._cuda.Device(index)
            self.multiprocessors: int = device.multiprocessor_count
            self._context = device.retain_primary_context()
        try:
            with self.active():
                self._stream = self._cuda.Stream(_NON_BLOCKING_STREAM)
                self.on_close(delattr, self, "_stream")  # pycuda has no other way to destroy one
                module = driver.create("cuModuleLoadData", image)
                self.on_close(driver.call, "cuModuleUnload", module)
                self.queue = Queue(module, self._stream.handle)
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Gpu:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    @staticmethod
    def current() -> Gpu:
        """The one that is active in this thread."""
        return _active.get()

    @contextmanager
    def active(self) -> Iterator[None]:
        """Make the context current in this thread, and keep other threads out."""
        with self._lock, self._own_errors():
            if self._context is None:
                raise InputError("the GPU has been closed")
            self._context.push()
            token = _active.set(self)
            try:
                with driver.ignoring_captures():
                    yield
            finally:
                _active.reset(token)
                self._context.pop()

    def empty(self, *shape: int, dtype: DTypeLike = np.float16) -> Tensor:
        allocation = self._cuda.mem_alloc(Tensor(0, shape, dtype).nbytes)
        self.on_close(allocation.free)
        return Tensor(int(allocation), shape, dtype)

    def copy_of(self, array: NDArray[Any], dtype: DTypeLike = np.float16) -> Tensor:
        tensor = self.empty(*array.shape, dtype=dtype)
        self.upload(tensor, np.ascontiguousarray(array, dtype))
        return tensor

    def pinned_like(self, tensor: Tensor) -> NDArray[Any]:
        """Host memory that a graph can copy to or from. It is gone after `close`."""
        array = self._cuda.pagelocked_empty(tensor.shape, tensor.dtype)
        self.on_close(array.base.free)
        return array

    def upload(self, tensor: Tensor, array: NDArray[Any]) -> None:
        """Queue a copy. An array that is not pinned has been read by the time this returns."""
        _require_alike(tensor, array)
        self._cuda.memcpy_htod_async(tensor.address, array, self._stream)

    def download(self, array: NDArray[Any], tensor: Tensor) -> None:
        """Queue a copy, which is complete after `wait`."""
        _require_alike(tensor, array)
        self._cuda.memcpy_dtoh_async(array, tensor.address, self._stream)

    def fetch(self, tensor: Tensor) -> NDArray[Any]:
        """A new array with the tensor's values, once the queued work is done."""
        array = np.empty(tensor.shape, tensor.dtype)
        self.download(array, tensor)
        self.wait()
        return array

    def wait(self) -> None:
        self._stream.synchronize()

    def record(self, enqueue: Callable[[], None]) -> Callable[[], None]:
        """Capture what `enqueue` queues as a CUDA graph. Returns the call that queues it again."""
        # Once for real, since TensorRT and the driver set things up on first use.
        enqueue()
        self.wait()
        stream, graph = Handle(self.queue.stream), Handle()
        driver.call("cuStreamBeginCapture_v2", stream, driver.RELAXED_CAPTURE)
        try:
            enqueue()
        finally:
            driver.call("cuStreamEndCapture", stream, ctypes.byref(graph))
            self.on_close(driver.call, "cuGraphDestroy", graph)
        ready = driver.create("cuGraphInstantiateWithFlags", graph, ctypes.c_ulonglong(0))
        self.on_close(driver.call, "cuGraphExecDestroy", ready)
        return lambda: driver.call("cuGraphLaunch", ready, stream)

    def on_close(self, release: Callable[..., object], *arguments: object) -> None:
        """Have `close` make this call with the context current. The last one added goes first."""
        self._releases.callback(release, *arguments)

    def close(self) -> None:
        """Wait for a call in another thread to end, then release everything."""
        with self._lock:
            if self._context is None:
                return
            try:
                with self.active(), self._releases:
                    if hasattr(self, "_stream"):
                        self.wait()
            finally:
                context, self._context = self._context, None
                # pycuda releases a context from another thread only while it is pushed, and then
                # forgets to pop it from the driver's own stack.
                with self._own_errors():
                    context.push()
                    driver.create("cuCtxPopCurrent_v2")
                    context.detach()

    @contextmanager
    def _own_errors(self) -> Iterator[None]:
        try:
            yield
        except self._cuda.Error as error:
            reason = str(error).splitlines()[0]
            raise SetupError(f"CUDA: {reason}: {driver.GENERAL_FIX}") from error


def _import_pycuda() -> Any:
    try:
        import pycuda.driver
    except ImportError as error:
        raise SetupError(f"pycuda does not load ({error}): {INSTALL_FIX}") from error
    return pycuda.driver


def _require_alike(tensor: Tensor, array: NDArray[Any]) -> None:
    """A copy takes its length from the array, and would run past a smaller tensor."""
    if (array.shape, array.dtype) != (tensor.shape, tensor.dtype):
        raise ValueError(f"cannot copy between {array.dtype} {array.shape} and {tensor}")
