"""Keeps a device busy for some seconds, to see the rate and the power at which it settles."""

import itertools
import statistics
import time

from matmark.devices import nvml
from matmark.devices.backend import Backend, Launch
from matmark.measure.trial import Facts
from matmark.records.record import Conditions

_SETTLING_SHARE = 0.25  # of the time, which is not counted
_BATCH_MS = 20
_MOST_LAUNCHES = 500  # in a batch
_READING_SECONDS = 0.01
_BRIEF_MS = 1  # any host queues a launch in less
_LONGEST_RECOVERY_SECONDS = 1


def mean_power_w(readings: list[tuple[float, float]]) -> float | None:
    """From (seconds, joules). The counter moves about ten times a second, so it is taken between its steps."""
    steps = [now for before, now in itertools.pairwise(readings) if now[1] != before[1]]
    return (steps[-1][1] - steps[0][1]) / (steps[-1][0] - steps[0][0]) if len(steps) > 2 else None


def _can_be_kept_busy(backend: Backend, launch: Launch, launch_ms: float) -> bool:
    """Whether the host queues launches twice as fast as the card does them, which leaves it time for the readings."""

    def queueing_ms() -> float:
        started = time.perf_counter()
        launch()
        return 1e3 * (time.perf_counter() - started)

    host_ms = statistics.median(queueing_ms() for _ in range(20))
    backend.synchronize()
    return 2 * host_ms < launch_ms


def sustain(
    backend: Backend, launch: Launch, flops: float, monitor: nvml.Monitor, launch_ms: float, seconds: float
) -> Facts:
    """The card is read while a batch runs, so that reading it leaves no gap."""
    batch, on_card = max(1, min(_MOST_LAUNCHES, round(_BATCH_MS / launch_ms))), backend.name != "host"
    if on_card and launch_ms < _BRIEF_MS and not _can_be_kept_busy(backend, launch, launch_ms):
        return {}
    started = now = time.perf_counter()
    counted_from, launches, energy = started, 0, []
    durations: list[float] = []
    conditions: list[Conditions] = []
    while now - started < seconds or not launches:
        is_counted = now - started >= _SETTLING_SHARE * seconds
        # The least that this batch should take. One in which the host was held up must not count.
        busy_until = now + min(*durations[-2:], 2 * batch * launch_ms / 1e3) if durations else now
        for _ in range(batch):
            launch()
        while is_counted and on_card:
            conditions += filter(None, [monitor.read_clock()])
            energy += [(time.perf_counter(), joules) for joules in [monitor.energy_j()] if joules is not None]
            # A long launch outlasts several of the counter's steps.
            if time.perf_counter() + 3 * _READING_SECONDS > busy_until:
                break
            time.sleep(_READING_SECONDS)
        backend.synchronize()
        durations.append(time.perf_counter() - now)
        now += durations[-1]
        launches, counted_from = (launches + batch, counted_from) if is_counted else (0, now)

    gflops = launches * flops / (now - counted_from) / 1e9
    facts: Facts = {"sustained_gflops": gflops}
    if clocks := [each.lowest_clock_mhz for each in conditions if each.lowest_clock_mhz]:
        facts["sustained_clock_mhz"] = statistics.median_low(clocks)
    if (power_w := mean_power_w(energy)) and power_w > 0:
        facts |= {"sustained_power_w": power_w, "gflop_per_joule": gflops / power_w}
    if conditions and monitor.tells_throttling:
        facts["sustained_throttling"] = (
            ", ".join(sorted({cause for each in conditions for cause in each.throttling})) or "no"
        )
    return facts


def let_recover(monitor: nvml.Monitor) -> None:
    """A card stays throttled for some tenths of a second after the load, which would slow the next job's first case."""
    until = time.perf_counter() + _LONGEST_RECOVERY_SECONDS
    while time.perf_counter() < until and (reading := monitor.read_clock()) and reading.throttling:
        time.sleep(_READING_SECONDS)
