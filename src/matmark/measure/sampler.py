"""Collects one trial's samples, a batch at a time, so that the runner can interleave trials. It checks each one."""

import contextlib
import time

from matmark.devices import nvml
from matmark.devices.backend import Launch
from matmark.errors import MatmarkError
from matmark.measure import shortcuts
from matmark.measure.checks import Checked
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
_PRIMED_MS = 1


class Sampler:
    def __init__(self, trial: Trial, checked: Checked, monitor: nvml.Monitor, sample_seconds: float) -> None:
        self.trial, self.checked = trial, checked
        self._host_clock = HostClock(trial.backend, flush=lambda: None)
        self._clock = self._host_clock if trial.is_timed_on_host else clock_for(trial.backend)
        self._monitor = monitor
        self._seconds_left = sample_seconds
        self._checking_seconds = 0.0  # which do not shorten the sampling
        self._samples_ms: list[float] = []
        self._readings: list[Conditions] = []
        self._cores = CoreWatch() if trial.backend.traits.is_cpu else None
        if trial.backend.name != "host" and not trial.is_timed_on_host:
            shortcuts.require_one_queue(checked, self._clock)

    @property
    def finished(self) -> bool:
        samples = self._samples_ms
        # On a CPU, waking the threads decides so short a time, and no number of samples would steady it.
        is_brief = self.trial.backend.traits.is_cpu and len(samples) >= _LARGEST_BATCH and min(samples) < _BRIEF_MS
        return median.is_finished(samples, time_is_up=is_brief or self._seconds_left <= 0)

    def _warm_up(self) -> None:
        """Raises a GPU's clocks, which sank while the host prepared. For a CPU the checks were the warm-up."""
        self.checked.renew()
        until = time.perf_counter() + _WARM_UP_MS / 1e3
        while time.perf_counter() < until:
            self.checked.launch()
            self.trial.backend.synchronize()

    def _uncounted(self, step: Launch) -> None:
        started = time.perf_counter()
        step()
        self._checking_seconds += time.perf_counter() - started

    def _check(self, occasion: str) -> None:
        self.checked.check(occasion)
        self.trial.also_check()

    def _prime(self, launches: int) -> None:
        """The checks' kernels push a kernel's code out of a card's instruction caches, which costs it up to 6 µs."""
        if self._clock.name == "device" and min(self._samples_ms, default=_PRIMED_MS) < _PRIMED_MS:
            for _ in range(launches):
                self.checked.launch()

    def _sample_ms(self) -> float:
        sample_ms = self._clock.time_ms(
            self.checked.launch, cold=True, before=lambda: self._uncounted(self.checked.renew)
        )
        self._uncounted(lambda: self._check(f"right at first, but on timed launch {len(self._samples_ms) + 1}"))
        if not sample_ms > 0:
            raise MatmarkError(f"the device's clock gave an impossible time, {sample_ms} ms")
        return sample_ms

    def take_batch(self) -> None:
        with self._cores.watching() if self._cores else contextlib.nullcontext():
            self._take_batch()
        self.checked.require_guards()

    def _take_batch(self) -> None:
        if not self._samples_ms and not self.trial.backend.traits.is_cpu:
            self._warm_up()
        started, self._checking_seconds = time.perf_counter(), 0
        for count in range(1, _LARGEST_BATCH + 1):
            self._uncounted(self.trial.move_inputs)
            self._prime(2 if count == 1 else 1)  # so that odd and even launches both get timed and checked
            self._samples_ms.append(_rounded(sample_ms := self._sample_ms()))
            # Without a rest a card meets its power limit within 50 ms, and each kernel would slow the next.
            # Where launching is the subject the card idles anyway, and a rest lets the driver's threads sleep.
            is_resting = not (self.trial.backend.traits.is_cpu or self.trial.is_timed_on_host)
            rest_seconds = is_resting * min(sample_ms, LONGEST_REST_MS) / 1e3
            batch_seconds = time.perf_counter() - started - self._checking_seconds + rest_seconds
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

    def _warm_ms(self, median_ms: float) -> float:
        launches = max(2, min(_WARM_LAUNCHES, int(_WARM_MS / median_ms)))

        def before() -> None:
            self.checked.renew()
            if launches == _WARM_LAUNCHES:  # a slower kernel gains nothing from what a launch leaves in the caches
                self.checked.launch()
                self.trial.backend.synchronize()
                _rest(median_ms / 1e3 * (self._clock.name == "device"))

        warm_ms = self._clock.time_ms(self.checked.launch, count=launches, before=before)
        self._check(f"right at first, but after {launches} launches back to back")
        return warm_ms

    def finish(self) -> tuple[Timing, Conditions | None]:
        """Call it straight after the last batch, whose result must still be in place."""
        low_ms, median_ms, high_ms = median.interval(self._samples_ms)
        shortcuts.require_work_on_repeat(self.checked, self._clock, median_ms)
        timing = Timing(
            median_ms=_rounded(median_ms),
            low_ms=low_ms,
            high_ms=high_ms,
            warm_ms=_rounded(self._warm_ms(median_ms)),
            samples_ms=self._samples_ms,
            clock=self._clock.name,
        )
        if self._clock.name == "device":
            shortcuts.require_hosts_agreement(self.checked, median_ms)
        self.checked.require_guards()
        return timing, self._cores.conditions() if self._cores else nvml.worst(self._readings)

    def other_times(self) -> Facts:
        def time_ms(launch: Launch) -> float:
            elapsed_ms = self._host_clock.time_ms(launch, before=self.checked.renew)
            self._check("right at first, but not when it was read back")
            return elapsed_ms

        return {
            name: _rounded(median.interval([time_ms(launch) for _ in range(median.FEWEST_SAMPLES)])[1])
            for name, launch in self.trial.also_timed.items()
        }


def _rest(seconds: float) -> None:
    if seconds:  # even a sleep of 0 gives the core away
        time.sleep(seconds)


def _rounded(time_ms: float) -> float:
    return float(f"{time_ms:.6g}")
