"""How a frame is timed."""

import statistics
import time
from collections.abc import Callable


def median_seconds(run: Callable[[], object], at_least: float) -> float:
    """The median time of one call, over as many as fit in `at_least` seconds."""
    seconds: list[float] = []
    end = time.perf_counter() + at_least
    while not seconds or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        seconds.append(time.perf_counter() - start)
    return statistics.median(seconds)
