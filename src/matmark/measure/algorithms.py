"""Finds the fastest of the algorithms that a library suggests, among those whose results are right."""

import statistics
import time
from collections.abc import Callable

from matmark.devices.backend import Backend
from matmark.devices.launches import Algorithms
from matmark.errors import Unsupported, Wrong
from matmark.measure.checks import Checked
from matmark.measure.clocks import clock_for
from matmark.measure.trial import Facts, Product

_FINALISTS, _CLOSE, _JITTER_MS = 4, 1.1, 0.002
_MOST_ROUNDS, _FINAL_MS = 5, 30


def _first_time_ms(backend: Backend, exact: Product, timed: Product) -> float:
    Checked(backend, exact).verify()
    checked = Checked(backend, timed)
    time_ms = clock_for(backend).time_ms(checked.launch, cold=True, before=checked.renew)
    checked.check()
    return time_ms


def fastest(
    backend: Backend, algorithms: Algorithms, products: Callable[[int], tuple[Product, Product]]
) -> tuple[int, Facts]:
    """Its number, and what to record. `products` gives an algorithm's exact check and its timed product."""
    times_ms, faults = dict[int, list[float]](), dict[int, Wrong | Unsupported]()
    for number in range(len(algorithms.suggested)):
        try:
            times_ms[number] = [_first_time_ms(backend, *products(number))]
        except (Wrong, Unsupported) as fault:
            faults[number] = fault
    if not times_ms:
        raise faults[0]
    (best_ms,) = min(times_ms.values())
    close = (number for number, (time_ms,) in times_ms.items() if time_ms <= _CLOSE * best_ms + _JITTER_MS)
    finalists = sorted(close, key=times_ms.__getitem__)[:_FINALISTS]
    for _ in range(min(_MOST_ROUNDS, int(_FINAL_MS / best_ms / len(finalists))) if finalists[1:] else 0):
        for number in finalists:
            time.sleep(best_ms / 1e3)  # or the card would meet its power limit
            times_ms[number].append(clock_for(backend).time_ms(algorithms.suggested[number].launch, cold=True))
    winner = min(finalists, key=lambda number: statistics.median(times_ms[number]))
    facts, wrong = algorithms.suggested[winner].facts, sum(isinstance(each, Wrong) for each in faults.values())
    place = f"suggestion {winner + 1} of {len(algorithms.suggested)}" + f", {wrong} of them wrong" * bool(wrong)
    return winner, facts | {"algorithm": f"{facts['algorithm']} ({place})"}
