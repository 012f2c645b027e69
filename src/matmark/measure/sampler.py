"""Times one trial, and checks the result of every sample. It works a batch at a time, so that trials can take turns."""

import time

from matmark.devices import nvml
from matmark.devices.backend import Launch
from matmark.errors import MatmarkError
from matmark.measure import shortcuts
from matmark.measure.checks import Checked
from matmark.measure.clocks import Clock, HostClock, clock_for
from matmark.measure.neighbours import CardWatch, CoreWatch
from matmark.measure.trial import Facts, Trial
from matmark.records import median
from matmark.records.record import Conditions, Timing

LONGEST_REST_MS = 50  # after a sample, a card rests for as long as it worked, up to this
_WARM_UP_MS = 10
# A batch ends at either of these, and the next trial has its turn.
_BATCH_MS = 100
_LARGEST_BATCH = 10
_BRIEF_CPU_MS = 0.5  # waking a CPU's threads decides a shorter time, and no number of samples would steady it
_PRIMED_MS = 1  # a longer launch does not notice the few µs that priming saves
# The warm time is the mean of launches in a row: ten, as in the A5000 report, or as many as fit into _WARM_MS.
_WARM_LAUNCHES = 10
_FEWEST_WARM_LAUNCHES = 2
_WARM_MS = 300


class Sampler:
    """Collects the samples of a trial whose timed product has been verified.

    Call `take_batch` until `finished`, and then `finish`. These, and making the sampler, raise `Wrong` at a fault.
    """

    def __init__(self, trial: Trial, checked: Checked, card: CardWatch, sample_seconds: float) -> None:
        self.trial = trial
        self.checked = checked
        self._is_cpu = trial.backend.traits.is_cpu
        self._host_clock = HostClock(trial.backend)  # it empties no caches
        self._clock: Clock = self._host_clock if trial.is_timed_on_host else clock_for(trial.backend)
        self._card = card
        self._cores = CoreWatch() if self._is_cpu else None
        self._readings: list[Conditions] = []
        self._samples_ms: list[float] = []
        self._seconds_left = sample_seconds
        self._uncounted_seconds = 0.0  # of this batch, spent on operands and checks; they do not shorten the sampling
        if trial.backend.name != "host" and not trial.is_timed_on_host:
            shortcuts.require_one_queue(checked, self._clock)

    @property
    def finished(self) -> bool:
        """Whether the median is known well enough, or the time for sampling is up."""
        has_a_batch = len(self._samples_ms) >= _LARGEST_BATCH
        is_brief = self._is_cpu and has_a_batch and min(self._samples_ms) < _BRIEF_CPU_MS
        return median.is_finished(self._samples_ms, time_is_up=is_brief or self._seconds_left <= 0)

    def take_batch(self) -> None:
        """Takes some more samples, and then checks the guard bands."""
        if self._cores:
            with self._cores.watching():
                self._take_samples()
        else:
            self._take_samples()
        self.checked.require_guards()

    def finish(self) -> tuple[Timing, Conditions | None]:
        """Takes the warm time, makes the last checks, and returns the times with the conditions during the samples.

        Call it straight after the last batch, whose result must still be in place.
        """
        low_ms, median_ms, high_ms = median.interval(self._samples_ms)
        shortcuts.require_work_on_repeat(self.checked, self._clock, median_ms)
        warm_ms = self._warm_ms(median_ms)
        timing = Timing(
            median_ms=_rounded(median_ms),
            low_ms=low_ms,
            high_ms=high_ms,
            warm_ms=_rounded(warm_ms),
            samples_ms=self._samples_ms,
            clock=self._clock.name,
        )
        if self._clock.name == "device":
            shortcuts.require_hosts_agreement(self.checked, median_ms)
        self.checked.require_guards()
        conditions = self._cores.conditions() if self._cores else nvml.worst(self._readings)
        return timing, conditions

    def other_times(self) -> Facts:
        """Times the trial's `also_timed` launches on the host's clock, and returns the median of each by its name."""
        times_ms: Facts = {}
        for name, launch in self.trial.also_timed.items():
            samples_ms = []
            for _ in range(median.FEWEST_SAMPLES):
                samples_ms.append(self._host_clock.time_ms(launch, before=self.checked.renew))
                self._check("right at first, but not when it was read back")
            _, median_ms, _ = median.interval(samples_ms)
            times_ms[name] = _rounded(median_ms)
        return times_ms

    def _take_samples(self) -> None:
        if not self._samples_ms and not self._is_cpu:
            self._warm_up()

        started = time.perf_counter()
        self._uncounted_seconds = 0
        for count in range(1, _LARGEST_BATCH + 1):
            self._uncounted(self.trial.move_inputs)
            self._prime(launches=2 if count == 1 else 1)  # so that odd and even launches both get timed and checked
            sample_ms = self._sample_ms()
            self._samples_ms.append(_rounded(sample_ms))

            rest_seconds = self._rest_seconds(sample_ms)
            batch_seconds = time.perf_counter() - started - self._uncounted_seconds + rest_seconds
            is_full = count == _LARGEST_BATCH or len(self._samples_ms) == median.MOST_SAMPLES
            if is_full or batch_seconds > _BATCH_MS / 1e3:
                break
            _rest(rest_seconds)
        self._seconds_left -= batch_seconds

        if self.trial.backend.name != "host":
            reading = self._card.read()  # before the card recovers in the last rest
            if reading:
                self._readings.append(reading)
        _rest(rest_seconds)

    def _warm_up(self) -> None:
        """Raises a GPU's clocks, which sank while the host prepared. For a CPU the checks were the warm-up."""
        self.checked.renew()
        until = time.perf_counter() + _WARM_UP_MS / 1e3
        while time.perf_counter() < until:
            self.checked.launch()
            self.trial.backend.synchronize()

    def _prime(self, launches: int) -> None:
        """Launches a short kernel without timing it.

        The checks' kernels push its code out of a card's instruction caches, which would cost it up to 6 µs. Where
        launching is the subject, this also wakes the driver's threads after the buffers have moved.
        """
        would_notice = self._clock.name == "device" or self.trial.is_timed_on_host
        if would_notice and self._samples_ms and min(self._samples_ms) < _PRIMED_MS:
            for _ in range(launches):
                self.checked.launch()

    def _sample_ms(self) -> float:
        """Times one launch on new operands and cold caches, checks its result, and returns its time."""

        def renew() -> None:
            self._uncounted(self.checked.renew)

        def check() -> None:
            self._check(f"right at first, but on timed launch {len(self._samples_ms) + 1}")

        sample_ms = self._clock.time_ms(self.checked.launch, cold=True, before=renew)
        self._uncounted(check)
        if not sample_ms > 0:  # NaN fails too
            raise MatmarkError(f"the device's clock gave an impossible time, {sample_ms} ms")
        return sample_ms

    def _rest_seconds(self, sample_ms: float) -> float:
        """Returns how long the device rests after this sample.

        Without a rest a card meets its power limit within 50 ms, and each kernel would slow the next.
        Where launching is the subject the card idles anyway, and a rest would let the driver's threads sleep.
        """
        if self._is_cpu or self.trial.is_timed_on_host:
            return 0
        return min(sample_ms, LONGEST_REST_MS) / 1e3

    def _warm_ms(self, median_ms: float) -> float:
        """Times launches back to back with no emptying of caches, checks their result, and returns their mean."""
        launches = min(_WARM_LAUNCHES, int(_WARM_MS / median_ms))
        launches = max(launches, _FEWEST_WARM_LAUNCHES)

        def renew_and_warm_caches() -> None:
            self.checked.renew()
            if launches < _WARM_LAUNCHES:  # so slow a kernel gains nothing from what a launch leaves in the caches
                return
            self.checked.launch()
            self.trial.backend.synchronize()
            if self._clock.name == "device":
                _rest(median_ms / 1e3)

        warm_ms = self._clock.time_ms(self.checked.launch, count=launches, before=renew_and_warm_caches)
        self._check(f"right at first, but after {launches} launches back to back")
        return warm_ms

    def _check(self, occasion: str) -> None:
        self.checked.check(occasion)
        self.trial.also_check()

    def _uncounted(self, step: Launch) -> None:
        """Takes a step whose time does not count towards the batch's length or `sample_seconds`."""
        started = time.perf_counter()
        step()
        self._uncounted_seconds += time.perf_counter() - started


def _rest(seconds: float) -> None:
    if seconds:  # even a sleep of 0 gives the core away
        time.sleep(seconds)


def _rounded(time_ms: float) -> float:
    """Returns the time to six digits, which is more than any clock resolves and keeps records short."""
    return float(f"{time_ms:.6g}")
