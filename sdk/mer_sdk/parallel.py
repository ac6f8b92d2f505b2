"""The same call on many items, on this machine's cores or on a Ray cluster."""

import os
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor
from contextlib import closing, contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar

from joblib import Parallel, delayed

from mer_sdk.errors import SetupError, needing

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")


def run_jobs(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    *,
    jobs: int | None = None,
    ray: str | None = None,
    ordered: bool = True,
) -> Generator[_Result, None, None]:
    """`function(item)` for each item, in order, each as soon as it and those before it are done.

    An exception in one call ends them all, so return the failures that the rest should survive.

    Args:
        jobs: How many calls run at once. By default one, in this process; with `ray`, one for each
            of the cluster's CPUs.
        ray: A cluster's address, as `ray.init` takes it. Every node needs mer-sdk, and must see
            any files under the same absolute paths.
        ordered: If False, a result does not wait for those before it.
    """
    with _cluster(ray, jobs) if ray else nullcontext({"n_jobs": jobs or 1}) as where:
        call = function if ray else partial(_in_worker, os.getpid(), function)
        order = "generator" if ordered else "generator_unordered"
        parallel = Parallel(**where, return_as=order, batch_size=1)
        try:
            with closing(parallel(map(delayed(call), items))) as results:
                yield from results
        except BrokenExecutor as error:
            raise SetupError("a worker was killed, perhaps for memory: try fewer jobs") from error


def _in_worker(caller: int, function: Callable[[_Item], _Result], item: _Item) -> _Result:
    if os.getpid() != caller:
        _end_with_parent()
    return function(item)


@cache
def _end_with_parent() -> None:
    """The workers of a killed run would otherwise work on, beside the run that takes it up."""

    def watch(parent: int) -> None:
        while os.getppid() == parent:
            time.sleep(0.5)
        os._exit(1)

    threading.Thread(target=watch, args=[os.getppid()], daemon=True).start()


@contextmanager
def _cluster(address: str, jobs: int | None) -> Iterator[dict[str, Any]]:
    with needing("ray"):
        import ray
        from ray.util.joblib.ray_backend import RayBackend

    class Backend(RayBackend):  # type: ignore[misc]
        supports_return_generator = True  # Ray's pool can; the flag is inherited from another's

    try:
        ray.init(address, logging_level="error")
    except (ConnectionError, ValueError, RuntimeError) as error:
        raise SetupError(f"cannot join the Ray cluster at {address}: {error}") from error
    try:
        # Given a single job, joblib would run it in this process and leave the cluster idle.
        cpus = int(ray.cluster_resources().get("CPU", 0))
        yield {"backend": Backend(), "n_jobs": max(jobs or cpus, 2)}
    finally:
        ray.shutdown()
