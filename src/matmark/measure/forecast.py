"""Predicts a dense product's time from a smaller one's, so that what would take too long is never launched."""

import math
from collections import defaultdict

from matmark.measure.group import Group
from matmark.measure.median import FEWEST_SAMPLES
from matmark.records.case import Case
from matmark.records.record import Outcome

DISPLAY_LAUNCH_MS = 500
_FEWEST_LAUNCHES = FEWEST_SAMPLES + 4  # two checks and two warm launches
_ALWAYS_QUICK_WORK = 512**3
_SHRINK = 4


def _work(case: Case) -> int:
    return math.prod(case.shape) if case.shape else 0


def _family(case: Case) -> tuple[object, ...]:
    return case.backend, case.kernel, case.precision, case.problem.get("mode"), tuple(case.parameters.items())


class Forecast:
    def __init__(self) -> None:
        self._times_ms: defaultdict[object, dict[int, float]] = defaultdict(dict)

    def learn(self, outcome: Outcome) -> None:
        if outcome.timing and outcome.case.shape:
            self._times_ms[_family(outcome.case)][_work(outcome.case)] = outcome.timing.warm_ms

    def _nearest_smaller(self, case: Case) -> int:
        return max((work for work in self._times_ms[_family(case)] if work <= _work(case)), default=0)

    def pilot(self, group: Group) -> Group | None:
        """A smaller group to run first, where nothing measured is near enough to predict from."""
        unknown = [
            case
            for case in group.cases
            if _work(case) > max(_ALWAYS_QUICK_WORK, _SHRINK**3 * self._nearest_smaller(case))
        ]
        if not unknown:
            return None
        shape = {name: math.ceil(int(group.operands[name]) / _SHRINK) for name in "mnk"}
        cases = [case.model_copy(update={"problem": {**case.problem, **shape}}) for case in unknown]
        return Group(bench=group.bench, operands={**group.operands, **shape}, cases=cases)

    def objection(self, case: Case, case_seconds: float, drives_display: bool) -> Outcome | None:
        """The `skipped` outcome of a case that must not run."""
        known = self._nearest_smaller(case)
        if not known or _work(case) <= _ALWAYS_QUICK_WORK:
            return None
        launch_ms = self._times_ms[_family(case)][known] * _work(case) / known
        if drives_display and case.backend != "host" and launch_ms > DISPLAY_LAUNCH_MS:
            reason = f"a launch would take {launch_ms / 1e3:.1f} s and freeze the display that this card drives"
            return Outcome(case=case, status="skipped", reason=reason)
        seconds = launch_ms * _FEWEST_LAUNCHES / 1e3
        if seconds > case_seconds:
            reason = f"predicted to take {seconds:.3g} s, over case_seconds={case_seconds:g}; raise that to measure it"
            return Outcome(case=case, status="skipped", reason=reason, facts={"case_seconds": case_seconds})
        return None
