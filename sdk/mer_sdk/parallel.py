"""The same call on many items, on this machine's cores or on a Ray cluster."""

import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor, as_completed
from contextlib import closing, contextmanager, nullcontext
from functools import partial
from multiprocessing import active_children, get_context, parent_process
from typing import Any, TypeVar

from joblib import Parallel, delayed

from mer_sdk.errors import SetupError, needing

_Item = TypeVar("_Item")
_Result = TypeVar("_Result")

_inherited: list[Callable[[], Any]] = []  # the calls, which forked workers find in their memory


def run_jobs(
    function: Callable[[_Item], _Result],
    items: Iterable[_Item],
    *,
    jobs: int | None = None,
    ray: str | None = None,
    ordered: bool = True,
    fork: bool = False,
) -> Generator[_Result, None, None]:
    """`function(item)` for each item, in order, each as soon as it and those before it are done.

    An exception in one call ends them all, so return the failures that the rest should survive.

    Args:
        jobs: How many calls run at once. By default one, in this process; with `ray`, one for each
            of the cluster's CPUs.
        ray: A cluster's address, as `ray.init` takes it. Every node needs mer-sdk, and must see
            any files under the same absolute paths.
        ordered: If False, a result does not wait for those before it.
        fork: On Linux, start the workers as copies of this process, which spares them its imports.
            Only for a process that has used no GPU, and has no other thread at work.
    """
    try:
        if fork and sys.platform == "linux" and jobs and jobs > 1 and not ray:
            yield from _in_forks(function, items, jobs, ordered)
            return
        here = {"n_jobs": jobs or 1, "initializer": _end_with, "initargs": (os.getpid(),)}
        with _cluster(ray, jobs) if ray else nullcontext(here) as where:
            order = "generator" if ordered else "generator_unordered"
            parallel = Parallel(**where, return_as=order, batch_size=1)
            with closing(parallel(map(delayed(function), items))) as results:
                yield from results
    except BrokenExecutor as error:
        raise SetupError("a worker was killed, perhaps for memory: try fewer jobs") from error


def _in_forks(
    function: Callable[[_Item], _Result], items: Iterable[_Item], jobs: int, ordered: bool
) -> Iterator[_Result]:
    """Not by joblib, whose forked workers give no result until all are done."""
    # Only numbers are sent. Python 3.10 hangs if workers are killed while their pipe is full.
    _inherited[:] = [partial(function, item) for item in items]
    others = set(active_children())
    with ProcessPoolExecutor(jobs, get_context("fork"), _end_with, (os.getpid(),)) as pool:
        try:
            calls = [pool.submit(_call_inherited, place) for place in range(len(_inherited))]
            for call in calls if ordered else as_completed(calls):
                yield call.result()
        finally:  # or a stop would wait for all the work
            for worker in set(active_children()) - others:
                worker.kill()


def _call_inherited(place: int) -> Any:
    return _inherited[place]()


def _end_with(parent: int) -> None:
    """Have a worker last as long as its parent. A killed run's would otherwise work on, or idle."""

    def watch() -> None:
        if sys.platform == "win32" and (process := parent_process()):  # its id never changes there
            process.join()
        else:
            while os.getppid() == parent:
                time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # a fork has its parent's handler
    threading.Thread(target=watch, daemon=True).start()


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
