"""Predicts a dense product's time from a smaller one's, so that what would take too long is never launched."""

import math
from collections import defaultdict

from matmark.measure.group import Group
from matmark.records.case import Case
from matmark.records.median import FEWEST_SAMPLES
from matmark.records.record import Outcome

Shape = tuple[int, ...]

DISPLAY_LAUNCH_MS = 500
_FEWEST_LAUNCHES = FEWEST_SAMPLES + 4  # two checks and two warm launches
_ALWAYS_QUICK_WORK = 512**3
_SHRINK = 4
_LIKE_PROPORTIONS = 1.5


def _family(case: Case) -> tuple[object, ...]:
    return case.backend, case.kernel, case.precision, case.problem.get("mode"), tuple(case.parameters.items())


def _shrunk(shape: Shape) -> Shape:
    return tuple(math.ceil(side / _SHRINK) for side in shape)


def _predicts(known: Shape, shape: Shape) -> bool:
    """A thin product is bound by memory, and says little about a square one."""
    growth = [side / known_side for side, known_side in zip(shape, known, strict=True)]
    if min(growth) < 1:
        return False
    return max(growth) <= _LIKE_PROPORTIONS * min(growth) or _predicts(known, _shrunk(shape))


class Forecast:
    def __init__(self) -> None:
        self._times_ms: defaultdict[object, dict[Shape, float]] = defaultdict(dict)

    def learn(self, outcome: Outcome) -> None:
        if outcome.timing and outcome.case.shape:
            self._times_ms[_family(outcome.case)][outcome.case.shape] = outcome.timing.warm_ms

    def _predict(self, case: Case) -> tuple[float, float]:
        """A launch's time in ms, and by what factor of work that was scaled up: infinite with nothing to go on."""
        if case.shape is None or math.prod(case.shape) <= _ALWAYS_QUICK_WORK:
            return 0, 1
        times_ms = self._times_ms[_family(case)]
        known = max((shape for shape in times_ms if _predicts(shape, case.shape)), key=math.prod, default=None)
        if known is None:
            return 0, math.inf
        factor = math.prod(case.shape) / math.prod(known)
        return times_ms[known] * factor, factor

    def _is_surely_quick(self, case: Case, case_seconds: float) -> bool:
        """Whatever the proportions, a side that grows costs at most its own factor, and one that shrinks nothing."""
        longest_ms = min(DISPLAY_LAUNCH_MS, 1e3 * case_seconds / _FEWEST_LAUNCHES)
        return any(
            time_ms * math.prod(max(1, side / old) for side, old in zip(case.shape or (), known, strict=False))
            <= longest_ms
            for known, time_ms in self._times_ms[_family(case)].items()
        )

    def pilot(self, group: Group, case_seconds: float = 0) -> Group | None:
        """A smaller group to run first, where nothing measured is near enough to predict from."""
        unknown = [case for case in group.cases if self._predict(case)[1] > _SHRINK**3]
        unknown = [case for case in unknown if not self._is_surely_quick(case, case_seconds)]
        if not unknown:
            return None
        shape = dict(zip("mnk", _shrunk(unknown[0].shape or ()), strict=True))
        cases = [
            case.model_copy(update={"problem": {**case.problem, **shape}, "sustain_seconds": None}) for case in unknown
        ]
        return Group(bench=group.bench, operands={**group.operands, **shape}, cases=cases)

    def objection(self, case: Case, case_seconds: float, drives_display: bool) -> Outcome | None:
        """The `skipped` outcome of a case that must not run."""
        launch_ms = 0 if self._is_surely_quick(case, case_seconds) else self._predict(case)[0]
        if drives_display and case.backend != "host" and launch_ms > DISPLAY_LAUNCH_MS:
            reason = f"a launch would take {launch_ms / 1e3:.1f} s and freeze the display that this card drives"
            return Outcome(case=case, status="skipped", reason=reason)
        seconds = launch_ms * _FEWEST_LAUNCHES / 1e3
        if seconds > case_seconds:
            reason = f"measuring it would take {seconds:.3g} s, over case_seconds={case_seconds:g}; raise that"
            return Outcome(case=case, status="skipped", reason=reason, facts={"case_seconds": case_seconds})
        return None
