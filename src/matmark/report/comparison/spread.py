"""How far a median moves between two processes that run the same code, estimated from the matched cases themselves."""

import itertools
import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from matmark.records.median import interval

_DEVIATIONS = 3.5  # a run has hundreds of cases, and none may stray beyond this by chance
_FEWEST_CASES = 6
_MOST_CASES = 300  # all their pairs are looked at
_QN_FACTOR = 2.2219  # makes Rousseeuw and Croux's Qn the standard deviation of normal data


@dataclass(frozen=True)
class Noise:
    """The least that is assumed of a kind of case, however well the others agree."""

    deviation: float
    jitter_ms: float  # by which a launch of any length may move
    tails: float = _DEVIATIONS  # how many of the estimated deviations a case may stray


# From repeated runs on an H100 and on a CPU; docs/compare.md has the figures.
NOISES = {
    "steady": Noise(0.004, 0),
    "brief": Noise(0.004, 0.0015),
    "throttled": Noise(0.01, 0),
    "host": Noise(0.05, 0.1, tails=12),  # other processes take a core away now and then
    "printed": Noise(0.02, 0.0015),
}


def robust_deviation(values: Sequence[float]) -> float:
    """From the distances between values: it ignores a shift of all, and stays small when half of them shift."""
    chosen = sorted(values)[:: math.ceil(len(values) / _MOST_CASES)]
    distances = sorted(abs(one - other) for one, other in itertools.combinations(chosen, 2))
    return _QN_FACTOR * distances[len(distances) // 4]


@dataclass(frozen=True)
class Spread:
    noise: Noise
    deviation: float
    shift: float  # the median log ratio, where all the cases bear it out; else 0

    @classmethod
    def of(cls, kind: str, log_ratios: Sequence[float]) -> "Spread":
        noise = NOISES[kind]
        if len(log_ratios) < _FEWEST_CASES:
            return cls(noise, 2 * noise.deviation, 0)
        low, _, high = interval(log_ratios)
        least = _DEVIATIONS * noise.deviation
        shift = statistics.median(log_ratios) if low > least or high < -least else 0
        return cls(noise, robust_deviation(log_ratios), shift)

    def half_width(self, log_ratio: float, time_ms: float, threshold: float) -> float:
        """When everything has moved one way, the scatter is of how much each case moved, and is no noise."""
        has_moved_along = abs(self.shift) > threshold and self.shift * log_ratio > 0
        estimated = 0 if has_moved_along else self.noise.tails * self.deviation
        return math.hypot(
            max(estimated, _DEVIATIONS * self.noise.deviation), math.log1p(self.noise.jitter_ms / time_ms)
        )
