"""Predicts a dense product's time from a smaller one's, so that what would take too long is never launched.

A launch cannot be stopped once it runs, and on a card that drives a display the screen stands still meanwhile.
"""

import math
from collections import defaultdict
from collections.abc import Hashable
from dataclasses import dataclass

from matmark.measure.group import Group
from matmark.measure.messages import as_reason, with_other_processes
from matmark.records.case import Case
from matmark.records.median import FEWEST_SAMPLES
from matmark.records.record import BAD_STATUSES, Outcome

Shape = tuple[int, ...]  # M, N and K

DISPLAY_LAUNCH_MS = 500  # the longest launch on a card that drives a display
_FEWEST_LAUNCHES = FEWEST_SAMPLES + 4  # with two checks and two warm launches
_ALWAYS_QUICK_WORK = 512**3  # the multiply-adds of a launch that needs no forecast on any device
_SHRINK = 4  # a pilot's sides are so many times shorter
_FARTHEST_GROWTH = _SHRINK**3  # a prediction from a product with less work than a pilot's is too rough
_LIKE_PROPORTIONS = 1.5  # between like shapes, no side grows by more than this times another's growth


@dataclass(frozen=True)
class _Measured:
    """A product whose time is known."""

    shape: Shape
    launch_ms: float
    other_processes: int  # which may have made that longer


class Forecast:
    """Learns from the outcomes of a job's dense products, and says which of the next ones must not run."""

    def __init__(self) -> None:
        # Both by family.
        self._measured: defaultdict[Hashable, dict[Shape, _Measured]] = defaultdict(dict)
        self._faults: dict[Hashable, Outcome] = {}

    def learn(self, outcome: Outcome) -> None:
        """Takes note of a dense product's time, or of the fault for which it has none."""
        shape = outcome.case.shape
        if shape is None:
            return
        family = _family(outcome.case)
        if outcome.timing:
            self._measured[family][shape] = _Measured(shape, outcome.timing.warm_ms, _other_processes(outcome))
        elif outcome.status in BAD_STATUSES:
            self._faults[family] = outcome

    def pilot(self, group: Group, case_seconds: float = 0) -> Group | None:
        """Returns a group of smaller products to measure first, if some cases have none near enough to predict from."""
        unknown = [case for case in group.cases if self._needs_pilot(case, case_seconds)]
        if not unknown:
            return None
        sides = dict(zip("mnk", _shrunk(_shape(unknown[0])), strict=True))
        cases = []
        for case in unknown:
            smaller = case.model_copy(update={"problem": {**case.problem, **sides}, "sustain_seconds": None})
            cases.append(smaller)
        return Group(bench=group.bench, operands={**group.operands, **sides}, cases=cases)

    def objection(self, case: Case, case_seconds: float, drives_display: bool) -> Outcome | None:
        """Returns the outcome of a case that must not be launched, or None if it may be."""
        if self._is_surely_quick(case, case_seconds):
            return None
        could_freeze = drives_display and case.backend != "host"
        known = self._nearest(case)
        if known is None:
            return self._inherited_fault(case) if could_freeze else None

        launch_ms = known.launch_ms * _growth(known, case)
        seconds = launch_ms * _FEWEST_LAUNCHES / 1e3
        if could_freeze and launch_ms > DISPLAY_LAUNCH_MS:
            reason = f"a launch would take {launch_ms / 1e3:.1f} s and freeze the display that this card drives"
            skipped = Outcome(case=case, status="skipped", reason=reason)
        elif seconds > case_seconds:
            reason = f"measuring it would take about {seconds:.3g} s, over case_seconds={case_seconds:g}; raise that"
            skipped = Outcome(case=case, status="skipped", reason=reason, facts={"case_seconds": case_seconds})
        else:
            return None
        return with_other_processes(skipped, known.other_processes)

    def _needs_pilot(self, case: Case, case_seconds: float) -> bool:
        if self._is_surely_quick(case, case_seconds):
            return False
        known = self._nearest(case)
        return known is None or _growth(known, case) > _FARTHEST_GROWTH

    def _nearest(self, case: Case) -> _Measured | None:
        """Returns the largest measured product from which this case's time can be predicted."""
        family = self._measured[_family(case)].values()
        usable = [known for known in family if _predicts(known.shape, _shape(case))]
        return max(usable, key=lambda known: math.prod(known.shape), default=None)

    def _is_surely_quick(self, case: Case, case_seconds: float) -> bool:
        """Says whether a case is within the limits by a bound that holds for any proportions.

        A side that grows costs at most its own factor, and one that shrinks costs nothing.
        """
        if case.shape is None or case.batch * math.prod(case.shape) <= _ALWAYS_QUICK_WORK:
            return True
        longest_ms = min(DISPLAY_LAUNCH_MS, 1e3 * case_seconds / _FEWEST_LAUNCHES)
        for known in self._measured[_family(case)].values():
            factor = math.prod(max(1, growth) for growth in _growth_of_sides(known.shape, case.shape))
            if known.launch_ms * factor <= longest_ms:
                return True
        return False

    def _inherited_fault(self, case: Case) -> Outcome | None:
        """Returns the fault of this case's pilot as its own. To skip the case would hide that fault."""
        fault = self._faults.get(_family(case))
        if fault is None:
            return None
        size = "x".join(str(side) for side in _shape(fault.case))
        reason = f"it was not launched, lest it freeze the display, since it got no time at {size}: {fault.reason}"
        inherited = Outcome(case=case, status=fault.status, reason=as_reason(reason))
        return with_other_processes(inherited, _other_processes(fault))


def _family(case: Case) -> Hashable:
    """Returns what two cases must share for one's time to predict the other's."""
    parameters = tuple(case.parameters.items())
    return case.backend, case.kernel, case.precision, case.problem.get("mode"), case.batch, parameters


def _shape(case: Case) -> Shape:
    return case.shape or ()


def _other_processes(outcome: Outcome) -> int:
    if outcome.conditions is None:
        return 0
    return outcome.conditions.other_processes or 0


def _shrunk(shape: Shape) -> Shape:
    return tuple(math.ceil(side / _SHRINK) for side in shape)


def _growth(known: _Measured, case: Case) -> float:
    """Returns how many times more work the case is."""
    return math.prod(_shape(case)) / math.prod(known.shape)


def _growth_of_sides(known: Shape, shape: Shape) -> list[float]:
    return [side / known_side for side, known_side in zip(shape, known, strict=True)]


def _predicts(known: Shape, shape: Shape) -> bool:
    """Says whether the known shape is no larger, and has the proportions of this one or of one of its pilots.

    A thin product is bound by memory, and says little about a square one.
    """
    growths = _growth_of_sides(known, shape)
    if min(growths) < 1:
        return False
    if max(growths) <= _LIKE_PROPORTIONS * min(growths):
        return True
    return _predicts(known, _shrunk(shape))
