"""How the SDK's CPU kernels are compiled.

Keep a kernel in one file with its helpers: Numba's cache does not notice a change elsewhere.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

from numba import njit

_Function = TypeVar("_Function", bound=Callable[..., Any])
# Serial and without the GIL, so that an app's own threads give the parallelism. Helpers are
# inlined, or each is compiled twice, rounding differently, and a cached run picks the other copy.
_compile: Any = partial(njit, nogil=True, fastmath=True, error_model="numpy", forceinline=True)


def kernel(function: _Function) -> _Function:
    try:
        return _compile(function, cache=True)
    except RuntimeError:  # neither the installation nor the home folder can be written
        return _compile(function)
