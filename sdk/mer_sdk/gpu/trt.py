"""TensorRT's Python module, which is the user's to install, and its log."""

import logging
from collections import deque
from collections.abc import Callable
from functools import cache
from typing import Any

from mer_sdk.errors import SetupError

_OLDEST = (10, 3)
_FIX = "pip install tensorrt (JetPack 6.1 and later include it), or use the device 'cuda'"
_MATCH_FIX = "install the TensorRT that suits the driver's CUDA, which mer doctor shows"

_log = logging.getLogger(__name__)
_errors: deque[str] = deque(maxlen=1)


@cache
def tensorrt() -> Any:
    try:
        import tensorrt as trt
    except ImportError as error:
        raise SetupError(f"TensorRT does not load ({error}): {_FIX}") from error
    if tuple(map(int, trt.__version__.split(".")[:2])) < _OLDEST:
        raise SetupError(f"TensorRT {trt.__version__} is older than 10.3: {_FIX}")
    return trt


@cache
def logger() -> Any:
    """Passes TensorRT's messages to `logging`. It must outlive every builder and runtime."""
    trt = tensorrt()

    class Logger(trt.ILogger):  # type: ignore[misc, name-defined]
        def log(self, severity: Any, message: str) -> None:
            _log.debug("%s: %s", severity.name, message)
            if severity in (trt.ILogger.INTERNAL_ERROR, trt.ILogger.ERROR):
                _errors.append(" ".join(message.split()))

    return Logger()


def start(kind: Callable[[Any], Any]) -> Any:
    """A Builder or a Runtime."""
    try:
        started = kind(logger())
    except TypeError:  # how the bindings report that CUDA did not start
        started = None
    return checked(started, "start", _MATCH_FIX)


def checked(result: Any, action: str, fix: str) -> Any:
    """TensorRT reports a failure as None or False, and gives the reason only to its logger."""
    if result is None or result is False:
        reason = f" ({_errors.pop()})" if _errors else ""
        raise SetupError(f"TensorRT could not {action}{reason}: {fix}")
    return result
