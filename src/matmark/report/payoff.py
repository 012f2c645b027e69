"""After how many products a format has earned back its set-up, against the library's best CSR kernel."""

import functools
import math
from collections.abc import Sequence

from matmark.records.record import Record
from matmark.report.selection import DEFAULT_BASELINES, matches


@functools.cache
def _is_baseline(kernel: str) -> bool:
    return matches(DEFAULT_BASELINES["spmv"], kernel)


def _setting(record: Record) -> tuple[object, ...]:
    return record.run, record.device, record.card.model, record.case.precision, *record.case.problem.values()


def payoffs(records: Sequence[Record]) -> list[int | None]:
    """None where a kernel is no faster than that baseline, or there is none."""
    costs = {
        index: (record.timing.median_ms, float(record.facts["setup_ms"]))
        for index, record in enumerate(records)
        if record.timing and "setup_ms" in record.facts
    }
    baselines: dict[object, tuple[float, float]] = {}
    for index, cost in costs.items():
        if _is_baseline(records[index].case.kernel):
            baselines[_setting(records[index])] = min(cost, baselines.get(_setting(records[index]), cost))
    products: list[int | None] = [None] * len(records)
    for index, (time_ms, setup_ms) in costs.items():
        base_ms, base_setup_ms = baselines.get(_setting(records[index]), (0, 0))
        if time_ms < base_ms:
            products[index] = max(1, math.ceil((setup_ms - base_setup_ms) / (base_ms - time_ms)))
    return products
