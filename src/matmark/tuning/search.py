"""Searches one size class until a deadline: choose a batch, compile it in parallel, time it, learn, and again."""

import random
import time

import numpy as np

from matmark.records.case import VALUE_BYTES
from matmark.suites import xgemm
from matmark.tuning import final, model
from matmark.tuning.builders import OUT_OF_TIME, Builders
from matmark.tuning.log import median_ms
from matmark.tuning.space import Space, behaviour
from matmark.tuning.trials import Trials

_SAMPLE_SECONDS = 0.02
_LEADERS = 6
_DRAWS = 1500
_LEAST_PATIENCE_SECONDS = 10


class Search:
    def __init__(self, trials: Trials, builders: Builders, seeds: list[dict[str, int]]) -> None:
        """`seeds` are tried first, and the first of them is the present answer."""
        self._trials, self._builders, self._seeds = trials, builders, seeds
        subject = trials.subject
        self._space = Space(subject.device, VALUE_BYTES[subject.precision], subject.kernel != xgemm.OWN)
        self._trial_seconds = 0.1

    def _next_batch(self, count: int) -> list[dict[str, int]]:
        log = self._trials.log
        history = [each for each in log.trials if each.reason != OUT_OF_TIME]
        tried = {behaviour(each.case.parameters) for each in history}
        batch = [each for each in self._seeds if behaviour(each) not in tried][:count]
        if len(batch) == count:
            return batch
        tried |= set(map(behaviour, batch))
        seed = len(log.outcomes)  # differs from batch to batch, and after a kill
        leaders = [each.case.parameters for each in log.leaders[:_LEADERS]] or self._seeds
        anywhere = 0.3 if len(history) >= model.FEWEST_TRIALS else 0
        drawn = {behaviour(each): each for each in self._space.draws(leaders, _DRAWS, anywhere, random.Random(seed))}
        if not (pool := [each for key, each in drawn.items() if key not in tried]):
            return batch
        known = model.features([each.case.parameters for each in history])
        speeds = np.array([1 / median_ms(each) for each in history])
        chosen = model.most_promising(
            known, speeds, model.features(pool), count - len(batch), np.random.default_rng(seed)
        )
        return batch + [pool[index] for index in chosen]

    def _time(self, parameters: dict[str, int], patience_seconds: float) -> None:
        started = time.monotonic()
        (outcome,) = self._trials.time("search", [parameters], _SAMPLE_SECONDS, patience_seconds)
        if outcome.timing:
            self._trial_seconds = (self._trial_seconds + time.monotonic() - started) / 2

    def run(self, deadline: float) -> None:
        """Leaves time for the final round. The present answer is timed even if there is none left."""
        trials, builders, started = self._trials, self._builders, time.monotonic()
        trials.time("search", self._seeds[:1], _SAMPLE_SECONDS)
        # After a crash, the next candidate waits for the operands to be made again.
        patience_seconds = max(_LEAST_PATIENCE_SECONDS, 4 * (time.monotonic() - started))
        while True:
            end = deadline - final.seconds_needed(trials, self._trial_seconds, builders.typical_seconds)
            left = end - time.monotonic()
            if left < builders.typical_seconds + self._trial_seconds:
                return
            # Two for each builder even out their times, where there is time to spare.
            count = builders.count * (1 + (left > 10 * builders.typical_seconds > 0))
            batch = self._next_batch(max(1, min(count, int(left / 2 / self._trial_seconds))))
            if not batch:
                return
            cases = [trials.subject.case("search", trials.size, each) for each in batch]
            built_by = end - min(len(batch) * self._trial_seconds, left / 2)
            faults = builders.build([trials.subject.rehearsal(case) for case in cases], built_by)
            for outcome in filter(None, faults):
                trials.log.add(outcome)
            for parameters, fault in zip(batch, faults, strict=True):
                if not fault and time.monotonic() < end:
                    self._time(parameters, max(patience_seconds, 4 * builders.typical_seconds))
            if time.monotonic() >= built_by:
                return
