"""Notices other processes on the cores that a CPU's kernel needs. BLAS's threads wait for each other, so one is enough
to make a product many times slower."""

import contextlib
import math
import time
from collections.abc import Iterator

import psutil

from matmark import host_limits
from matmark.records.record import Conditions

_LEAST_SECONDS = 0.05  # the system counts in ticks of 10 ms
_LEAST_CORES, _LEAST_SHARE = 0.4, 0.05


def _others_seconds() -> float:
    allowed = host_limits.allowed_cores()
    times = (each for core, each in enumerate(psutil.cpu_times(percpu=True)) if core in allowed)
    return float(sum(each.user + each.nice + each.system for each in times)) - time.process_time()


class CoreWatch:
    def __init__(self) -> None:
        self._watched_seconds = self._taken_seconds = 0.0

    @contextlib.contextmanager
    def watching(self) -> Iterator[None]:
        started, taken = time.perf_counter(), _others_seconds()
        yield
        self._taken_seconds += _others_seconds() - taken
        self._watched_seconds += time.perf_counter() - started

    def conditions(self) -> Conditions | None:
        if self._watched_seconds < _LEAST_SECONDS:
            return None
        needed = host_limits.usable_cores()
        spare = len(host_limits.allowed_cores()) - needed  # under a quota, others may have these
        taken = self._taken_seconds / self._watched_seconds - spare
        is_shared = taken >= max(_LEAST_CORES, _LEAST_SHARE * needed)
        return Conditions(other_processes=min(math.ceil(taken), needed) if is_shared else 0)
