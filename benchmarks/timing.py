"""What the benchmarks share: one core, jobs that take turns, and the peers' process."""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

CORES = sorted(os.sched_getaffinity(0))
# Before NumPy loads. Whatever threads a library starts anyway, they and the peers share one core.
os.sched_setaffinity(0, CORES[:1])
os.environ["OMP_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import numpy as np  # noqa: E402

from mer_sdk.arrays import Floats, Image  # noqa: E402

ROOT = Path(__file__).parents[1]
SAMPLE = ROOT / "samples" / "astronaut.mp4"
MER = Path(sys.executable).with_name("mer")
DATA = Path(folder) if (folder := os.environ.get("MER_TEST_DATA")) else None


def seconds(job: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    job(*arguments)
    return time.perf_counter() - start


def in_turn(repeats: int, *jobs: Callable[[], float]) -> Floats:
    """Jobs x repeats of the seconds that each reports. In turn, they meet the same machine."""
    return np.array([[job() for job in jobs] for _ in range(repeats)]).T


def spread(values: Iterable[float], digits: int = 2) -> str:
    """The median, and the quartiles in brackets."""
    low, median, high = np.percentile(list(values), [25, 50, 75])
    return f"{median:.{digits}f} ({low:.{digits}f}-{high:.{digits}f})"


def drain(items: Iterable[object]) -> None:
    for _ in items:
        pass


def mer(*arguments: object) -> None:
    subprocess.run([MER, *map(str, arguments)], check=True, capture_output=True)


class Peers:
    def __init__(self, scratch: Path) -> None:
        self._file = scratch / "pair.npy"
        self._process = subprocess.Popen(
            [ROOT / ".venv-bench/bin/python", Path(__file__).with_name("peers.py")],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=(scratch / "peers.log").open("w"),
            text=True,
        )

    def face_mesh(self, video: Path) -> float:
        return self._ask("Face Mesh", video)

    def flow(self, method: str, first: Image, second: Image) -> tuple[float, Floats]:
        np.save(self._file, [first, second])
        return self._ask(method, self._file), np.load(self._file)

    def _ask(self, method: str, file: Path) -> float:
        print(json.dumps([method, str(file)]), file=self._process.stdin, flush=True)
        if not (answer := self._process.stdout.readline()):
            sys.exit(self._file.with_name("peers.log").read_text())
        return float(answer)
