"""Inside the worker: prepares, verifies and then samples a group's cases in turn, round after round."""

import functools
import gc
import pkgutil
import time
import traceback
from collections.abc import Generator, Iterator
from weakref import WeakSet

from matmark.devices import nvml
from matmark.devices.backend import Buffer
from matmark.devices.device import Device
from matmark.errors import BuildError, MatmarkError, Skipped, Status, TooSlow, is_out_of_memory
from matmark.measure import ceiling
from matmark.measure.checks import Checked
from matmark.measure.group import Budget, Group
from matmark.measure.messages import Finished, Working, as_reason
from matmark.measure.sampler import Sampler
from matmark.measure.sustained import let_recover, sustain
from matmark.measure.trial import SEED, Bench, Facts, Trial
from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Outcome, Timing

Message = Working | Finished
_LONGEST_SPIN_SECONDS = 0.5
_LOOK_SECONDS = 0.005

_latest_bench: dict[str, Bench] = {}  # the tuner returns to the same operands for every candidate


class _Abandoned(Exception):
    """A kernel misbehaved and may have damaged memory or the context. The rest belongs in a new worker."""


def _bench(device: Device, group: Group) -> Bench:
    key = repr((group.bench, group.operands, group.has_front_bands))
    if key not in _latest_bench:
        _latest_bench.clear()
        gc.collect()
        bench_type = pkgutil.resolve_name(group.bench)
        gc.freeze()  # the imports stay for good, and would make every collection slow
        _latest_bench[key] = bench_type(device, **group.operands)
    return _latest_bench[key]


def _let_threads_fall_asleep() -> None:
    """OpenBLAS's threads spin for 110 ms after a call, on the cores that the next kernel needs."""
    until = time.perf_counter() + _LONGEST_SPIN_SECONDS
    while time.perf_counter() < until:
        used = time.process_time()
        time.sleep(_LOOK_SECONDS)
        if time.process_time() - used < _LOOK_SECONDS / 10:
            return


def outcome_of(error: Exception, case: Case, facts: Facts) -> Outcome:
    status: Status
    if is_out_of_memory(error):
        status, reason = Skipped.status, f"out of memory ({error}); choose a smaller size, or free some and use -R"
    elif isinstance(error, MatmarkError):
        status, reason = error.status, str(error)
    else:
        traceback.print_exception(error)
        status, reason = "failed", f"{type(error).__name__}: {error}"
    if status == "skipped" and not isinstance(error, TooSlow):
        facts = {**facts, "short_of_memory": True}
    return Outcome(case=case, status=status, reason=as_reason(reason), facts=facts)


class _Rounds:
    def __init__(self, device: Device, bench: Bench, group: Group, budget: Budget) -> None:
        self._device, self._bench, self._cases, self._budget = device, bench, group.cases, budget
        self._has_front_bands = group.has_front_bands
        self._monitor = nvml.Monitor(device.info.uuid)
        self._samplers: dict[int, Sampler] = {}
        self._facts: dict[int, Facts] = {}
        self._to_sustain: dict[int, tuple[Sampler, Outcome, float]] = {}

    def run(self) -> Iterator[Message]:
        waiting = list(range(len(self._cases)))
        while waiting:
            waiting = yield from self._verify(waiting)
            while self._samplers:
                for index in list(self._samplers):
                    yield from self._sample(index)
            while self._to_sustain:  # only now, since it leaves the card hot and slowed
                yield from self._sustain(min(self._to_sustain))
                if not self._to_sustain:
                    let_recover(self._monitor)
            gc.collect()

    def _verify(self, indices: list[int]) -> Generator[Message, None, list[int]]:
        """Returns the cases that found no memory beside the others, and get their turn afterwards."""
        postponed = []
        for index in indices:
            try:
                yield from self._verify_one(index)
            except Exception as error:
                if is_out_of_memory(error) and self._samplers:
                    postponed.append(index)
                else:
                    yield from self._give_up(index, error)
        return postponed

    def _verify_one(self, index: int) -> Iterator[Message]:
        yield Working(index, "being prepared")
        backend, workspaces = self._device.backend(self._cases[index].backend), WeakSet[Buffer]()
        backend.guarded, backend.has_front_bands = workspaces, self._has_front_bands
        trial = self._bench.prepare(self._cases[index])
        for product in trial.exact():
            yield Working(index, "being verified")
            Checked(backend, product, workspaces).verify()
        yield Working(index, "being verified")
        checked = Checked(backend, trial.timed, workspaces)
        facts = {"seed": SEED, **self._bench.facts, **trial.facts, "rel_error": checked.verify()}
        trial.also_check()
        self._facts[index] = facts | trial.describe()
        self._samplers[index] = Sampler(trial, checked, self._monitor, self._budget.sample_seconds)

    def _require_possible(self, trial: Trial, timing: Timing) -> None:
        traits, flops = trial.backend.traits, float(trial.facts.get("flops", 0))
        value_bytes = 2 if trial.is_narrowed else trial.timed.inputs[0].buffer.dtype.itemsize
        of_gpu = functools.partial(ceiling.of_gpu, self._monitor, traits.compute_units)
        most = (ceiling.of_cpu if traits.is_cpu else of_gpu)(value_bytes)
        for time_ms in (timing.median_ms, timing.warm_ms):
            most.require(flops, trial.read_bytes - traits.cache_bytes, time_ms)

    def _sample(self, index: int) -> Iterator[Message]:
        sampler = self._samplers.pop(index)
        backend = sampler.trial.backend
        yield Working(index, "being timed")
        try:
            if backend.traits.is_cpu and backend.name != "host":
                _let_threads_fall_asleep()
            sampler.take_batch()
            if sampler.finished:
                timing, conditions = sampler.finish()
                self._require_possible(sampler.trial, timing)
                case, facts = self._cases[index], self._facts[index] | sampler.other_times()
                outcome = Outcome(case=case, status="ok", timing=timing, facts=facts, conditions=conditions)
                if case.sustain_seconds:
                    self._to_sustain[index] = sampler, outcome, timing.warm_ms
                else:
                    yield Finished(index, outcome)
            else:
                self._samplers[index] = sampler
        except Exception as error:
            yield from self._give_up(index, error)

    def _sustain(self, index: int) -> Iterator[Message]:
        sampler, outcome, launch_ms = self._to_sustain.pop(index)
        yield Working(index, "under sustained load")
        try:
            checked, seconds = sampler.checked, outcome.case.sustain_seconds or 0
            checked.renew()
            flops = float(outcome.facts["flops"])
            facts = sustain(sampler.trial.backend, checked.launch, flops, self._monitor, launch_ms, seconds)
            if facts:
                checked.check("right at first, but after sustained load")
            checked.require_guards()
            yield Finished(index, outcome.model_copy(update={"facts": outcome.facts | facts}))
        except Exception as error:
            yield from self._give_up(index, error)

    def _give_up(self, index: int, error: Exception) -> Iterator[Message]:
        outcome = outcome_of(error, self._cases[index], self._bench.facts)
        yield Finished(index, outcome)
        if outcome.status in BAD_STATUSES and not isinstance(error, BuildError):
            raise _Abandoned


def measure_group(device: Device, group: Group, budget: Budget) -> Generator[Message, None, bool]:
    """Returns whether this worker is still fit for use."""
    yield Working(None, "preparing the operands")
    try:
        bench = _bench(device, group)
    except Exception as error:
        for index, case in enumerate(group.cases):
            yield Finished(index, outcome_of(error, case, {}))
        return isinstance(error, MatmarkError)
    try:
        yield from _Rounds(device, bench, group, budget).run()
    except _Abandoned:
        return False
    return True
