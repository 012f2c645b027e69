"""Collects one trial's samples, a batch at a time, so that the runner can interleave trials."""

import contextlib
import time

from matmark.devices import nvml
from matmark.errors import MatmarkError
from matmark.measure.clocks import HostClock, clock_for
from matmark.measure.neighbours import CoreWatch
from matmark.measure.trial import Facts, Trial
from matmark.records import median
from matmark.records.record import Conditions, Timing

LONGEST_REST_MS = 50
_WARM_UP_MS = 10
_BATCH_MS = 100
_LARGEST_BATCH = 10
_WARM_LAUNCHES = 10  # as in the A5000 report
_BRIEF_MS = 0.5
_WARM_MS = 300
_HOST_ATTEMPTS = 20
_HOST_LATENCY_MS = 5  # another process may hold the card for a time slice


class Sampler:
    def __init__(self, trial: Trial, monitor: nvml.Monitor, sample_seconds: float) -> None:
        self.trial = trial
        self._host_clock = HostClock(trial.backend, flush=lambda: None)
        self._clock = self._host_clock if trial.is_timed_on_host else clock_for(trial.backend)
        self._monitor = monitor
        self._seconds_left = sample_seconds
        self._samples_ms: list[float] = []
        self._readings: list[Conditions] = []
        self._cores = CoreWatch() if trial.backend.traits.is_cpu else None

    @property
    def finished(self) -> bool:
        samples = self._samples_ms
        # On a CPU, waking the threads decides so short a time, and no number of samples would steady it.
        is_brief = self.trial.backend.traits.is_cpu and len(samples) >= _LARGEST_BATCH and min(samples) < _BRIEF_MS
        return median.is_finished(samples, time_is_up=is_brief or self._seconds_left <= 0)

    def _warm_up(self) -> None:
        """Raises a GPU's clocks, which sank while the host checked answers. For a CPU the checks were the warm-up."""
        until = time.perf_counter() + _WARM_UP_MS / 1e3
        while time.perf_counter() < until:
            self.trial.launch()
            self.trial.backend.synchronize()

    def take_batch(self) -> None:
        with self._cores.watching() if self._cores else contextlib.nullcontext():
            self._take_batch()

    def _take_batch(self) -> None:
        if not self._samples_ms and not self.trial.backend.traits.is_cpu:
            self._warm_up()
        started = time.perf_counter()
        for count in range(1, _LARGEST_BATCH + 1):
            sample_ms = self._clock.time_ms(self.trial.launch, cold=True)
            if not sample_ms > 0:
                raise MatmarkError(f"the device's clock gave an impossible time, {sample_ms} ms")
            self._samples_ms.append(_rounded(sample_ms))
            # Without a rest a card meets its power limit within 50 ms, and each kernel would slow the next.
            # Where launching is the subject the card idles anyway, and a rest lets the driver's threads sleep.
            is_resting = not (self.trial.backend.traits.is_cpu or self.trial.is_timed_on_host)
            rest_seconds = is_resting * min(sample_ms, LONGEST_REST_MS) / 1e3
            batch_seconds = time.perf_counter() - started + rest_seconds
            if (
                count == _LARGEST_BATCH
                or len(self._samples_ms) == median.MOST_SAMPLES
                or batch_seconds > _BATCH_MS / 1e3
            ):
                break
            _rest(rest_seconds)
        self._seconds_left -= batch_seconds
        if self.trial.backend.name != "host" and (reading := self._monitor.read()):  # before the card recovers
            self._readings.append(reading)
        _rest(rest_seconds)

    def _require_hosts_agreement(self, median_ms: float) -> None:
        """A driver that stamps a kernel's end too early would make a slow kernel look fast."""
        for _ in range(_HOST_ATTEMPTS):
            self.trial.launch()
            started = time.perf_counter()
            self.trial.backend.synchronize()
            if (waited_ms := 1e3 * (time.perf_counter() - started)) < 2 * median_ms + _HOST_LATENCY_MS:
                return
        raise MatmarkError(
            f"the device's clock gave an impossible time, {median_ms:.3g} ms: the host waits {waited_ms:.3g}"
        )

    def finish(self) -> tuple[Timing, Conditions | None]:
        """Call it straight after the last batch, which leaves the caches warm."""
        low_ms, median_ms, high_ms = median.interval(self._samples_ms)
        launches = max(2, min(_WARM_LAUNCHES, int(_WARM_MS / median_ms)))
        timing = Timing(
            median_ms=_rounded(median_ms),
            low_ms=low_ms,
            high_ms=high_ms,
            warm_ms=_rounded(self._clock.time_ms(self.trial.launch, launches)),
            samples_ms=self._samples_ms,
            clock=self._clock.name,
        )
        if self._clock.name == "device":
            self._require_hosts_agreement(median_ms)
        return timing, self._cores.conditions() if self._cores else nvml.worst(self._readings)

    def other_times(self) -> Facts:
        return {
            name: _rounded(median.interval([self._host_clock.time_ms(launch) for _ in range(median.FEWEST_SAMPLES)])[1])
            for name, launch in self.trial.also_timed.items()
        }


def _rest(seconds: float) -> None:
    if seconds:  # even a sleep of 0 gives the core away
        time.sleep(seconds)


def _rounded(time_ms: float) -> float:
    return float(f"{time_ms:.6g}")
