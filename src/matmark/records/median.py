"""The median of timing samples, its 95% interval, and when to stop sampling."""

import functools
import math
import statistics
from collections.abc import Sequence

FEWEST_SAMPLES = 6  # the fewest whose range holds the median with 95% confidence
ENOUGH_SAMPLES = 20  # fewer can agree by chance, on a clock that ticks coarsely
MOST_SAMPLES = 200
PRECISION = 0.01


@functools.cache
def _outside(count: int) -> int:
    """How many samples lie outside the interval at each end. It assumes nothing of their distribution."""
    below, tail = 0, 1
    while 40 * (tail + math.comb(count, below + 1)) <= 2**count:
        below += 1
        tail += math.comb(count, below)
    return below


def interval(samples: Sequence[float]) -> tuple[float, float, float]:
    """Low, median, high."""
    ordered, outside = sorted(samples), _outside(len(samples))
    return ordered[outside], statistics.median(ordered), ordered[-1 - outside]


def is_finished(samples: Sequence[float], time_is_up: bool) -> bool:
    if len(samples) < FEWEST_SAMPLES:
        return False
    if time_is_up or len(samples) >= MOST_SAMPLES:
        return True
    low, median, high = interval(samples)
    return len(samples) >= ENOUGH_SAMPLES and max(median - low, high - median) <= PRECISION * median
