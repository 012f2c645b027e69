"""A local search within a time budget. The best few are then timed together, and tried on awkward shapes."""

import random
import time
from collections.abc import Callable, Iterable, Mapping

from matmark.kernels.xgemm_defaults import starting_points
from matmark.measure.runner import Runner
from matmark.records.case import VALUE_BYTES, Case, Precision, parameters_label
from matmark.records.record import Outcome
from matmark.suites import xgemm
from matmark.tuning.space import Space, behaviour
from matmark.tuning.winner import SIZES, SUITE, winner_case

_LONGEST_LAUNCH_MS = 30
_CANDIDATE_SAMPLE_SECONDS = 0.05
_FINAL_SAMPLE_SECONDS = 0.3
_FINALISTS = 3
_AWKWARD_SHAPES = ((130, 293, 237), (10, 500, 64), (1, 1, 1))
_SEED = 1


def _time_ms(outcome: Outcome) -> float:
    return outcome.timing.median_ms if outcome.timing else float("inf")


def _fastest_first(outcomes: Iterable[Outcome]) -> list[Outcome]:
    return sorted((outcome for outcome in outcomes if outcome.status == "ok"), key=_time_ms)


class Search:
    def __init__(self, runner: Runner, precision: Precision, log: Callable[[Outcome], None]) -> None:
        self._runner, self._precision, self._log = runner, precision, log

    def _case(self, shape: Mapping[str, int], parameters: Mapping[str, int]) -> Case:
        problem = {**shape, "parameters": parameters_label(dict(parameters))}
        return xgemm.own_case(self._precision, shape, parameters).model_copy(
            update={"suite": SUITE, "problem": problem}
        )

    def _try(
        self, size: tuple[int, ...], sets: list[dict[str, int]], seconds: float, alpha: float = 1, beta: float = 0
    ) -> list[Outcome]:
        shape = dict(zip("mnk", size, strict=True))
        group = xgemm.group_of([self._case(shape, each) for each in sets], shape, alpha, beta)
        budget = self._runner.budget.model_copy(update={"sample_seconds": seconds})
        outcomes = list(self._runner.measure_unforeseen(group, budget))
        for outcome in outcomes:
            self._log(outcome)
        return outcomes

    def _choose_size(self, parameters: dict[str, int], largest: int) -> tuple[int, Outcome]:
        """The largest at which candidates are still quick to time, with how `parameters` did there."""
        for size in SIZES:
            (outcome,) = self._try((size,) * 3, [parameters], _CANDIDATE_SAMPLE_SECONDS)
            if 2 * size > largest or 8 * _time_ms(outcome) > _LONGEST_LAUNCH_MS:
                break
        return size, outcome

    def _objection(self, parameters: dict[str, int]) -> Outcome | None:
        for size in _AWKWARD_SHAPES:
            (outcome,) = self._try(size, [parameters], 0, alpha=-1.5, beta=0.5)
            if outcome.status != "ok":
                return outcome
        return None

    def run(self, tune_seconds: float, largest_size: int) -> Outcome:
        """The winner's outcome. No candidate starts unless it and the final round should end within the budget."""
        deadline = time.monotonic() + tune_seconds
        default, *queue = starting_points(self._runner.device, self._precision)
        size, first = self._choose_size(default, largest_size)
        outcomes, tried = [first], {behaviour(each) for each in (default, *queue)}
        space, chance = Space(self._runner.device, VALUE_BYTES[self._precision]), random.Random(_SEED)
        started = time.monotonic()
        while first.status != "unsupported":
            candidate_seconds = (time.monotonic() - started) / max(1, len(outcomes) - 1)
            if time.monotonic() + 2 * candidate_seconds + _FINALISTS * _FINAL_SAMPLE_SECONDS > deadline:
                break
            leaders = [outcome.case.parameters for outcome in _fastest_first(outcomes)[:2]] or [default]
            candidate = queue.pop(0) if queue else space.neighbour(chance.choice([leaders[0], *leaders]), tried, chance)
            if candidate is None:
                break
            tried.add(behaviour(candidate))
            outcomes += self._try((size,) * 3, [candidate], _CANDIDATE_SAMPLE_SECONDS)

        result = self._final_round(size, outcomes)
        facts = {
            **result.facts,
            "tune_seconds": tune_seconds,
            "largest_size": largest_size,
            "candidates": len(outcomes),
        }
        facts |= dict.fromkeys("mnk", size)
        case = winner_case(self._precision, result.case.parameters if result.status == "ok" else None)
        return result.model_copy(update={"case": case, "facts": facts})

    def _final_round(self, size: int, outcomes: list[Outcome]) -> Outcome:
        """The fastest that passes everything, or else the last failure."""
        ranked, failure = [outcome.case.parameters for outcome in _fastest_first(outcomes)], outcomes[0]
        for first in range(0, len(ranked), _FINALISTS):
            timed_again = self._try((size,) * 3, ranked[first : first + _FINALISTS], _FINAL_SAMPLE_SECONDS)
            failure = timed_again[-1]
            for finalist in _fastest_first(timed_again):
                objection = self._objection(finalist.case.parameters)
                if objection is None:
                    return finalist
                failure = objection
        return failure
