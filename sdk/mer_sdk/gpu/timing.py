"""How long queued work takes."""

import statistics
import time
from collections.abc import Callable

_ROUNDS = 5
_ROUND_S = 0.05


def time_ms(enqueue: Callable[[], object], wait: Callable[[], object]) -> float:
    """Milliseconds for each call, when calls follow each other: the median of several rounds."""

    def seconds_each(calls: int) -> float:
        start = time.perf_counter()
        for _ in range(calls):
            enqueue()
        wait()
        return (time.perf_counter() - start) / calls

    # A first call compiles or tunes, and would pass for a whole round.
    seconds_each(1)
    # Doubling until a round is long enough also brings the GPU's clocks up.
    calls = 1
    while seconds_each(calls) * calls < _ROUND_S:
        calls *= 2
    return 1000 * statistics.median(seconds_each(calls) for _ in range(_ROUNDS))
