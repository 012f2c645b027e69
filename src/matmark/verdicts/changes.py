"""Gives a verdict on each pair of records of two cards: on the case's time, and on its rate under sustained load."""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Record, Timing
from matmark.verdicts.declared import suite_of
from matmark.verdicts.pairing import Pair
from matmark.verdicts.spread import Kind, Spread
from matmark.verdicts.throttling import HARMFUL, sampled_causes, sustained_causes

THRESHOLD_PERCENT = 3.0
BRIEF_MS = 0.04  # in a shorter case, the cost of the launch itself moves the time by several percent
_UNSTEADY_THRESHOLD_PERCENT = 10.0  # for a brief case, and for one whose speed the card's power limit decides
_SUSTAINED_THRESHOLD_PERCENT = 5.0  # an H100 repeats its sustained rates within 1%, and a warmer room costs some more
_OTHER_CARD_THRESHOLD_PERCENT = 5.0  # two healthy H100s differ by over 3% on some dense products, and by 5% on SpMV


class Verdict(StrEnum):
    """What became of a case, the gravest first."""

    WRONG = "wrong"  # and the base has no time for it; otherwise it is lost
    FAILED = "failed"  # likewise
    LOST = "lost"
    SLOWER = "slower"
    FASTER = "faster"
    GAINED = "gained"
    UNCHANGED = "unchanged"
    SAME_RECORD = "same record"
    NO_TIME = "no time"


REGRESSIONS = (Verdict.WRONG, Verdict.FAILED, Verdict.LOST, Verdict.SLOWER)


class Times(NamedTuple):
    """The two times that were compared, in milliseconds."""

    base: float
    new: float


class Percents(NamedTuple):
    """By how much a time grew, and the interval that noise leaves around that."""

    low: float
    change: float
    high: float


@dataclass(frozen=True)
class Change:
    """The verdict on one case, with the figures behind it if both runs have a time."""

    case: Case
    base: Record | None  # None for a wrong or failed case that the base lacks
    new: Record | None  # None for a case that was asked for and has no record
    verdict: Verdict
    reason: str = ""
    is_sustained: bool = False  # it is about the case's rate under sustained load
    kind: Kind | None = None
    times_ms: Times | None = None
    percents: Percents | None = None
    threshold_percent: float | None = None
    limit_percent: float | None = None  # the least slowdown that would be reported, given the threshold and the noise

    @property
    def is_regression(self) -> bool:
        return self.verdict in REGRESSIONS

    @property
    def is_fault(self) -> bool:
        """Whether the case is wrong or failed in the new run."""
        return self.new is not None and self.new.status in BAD_STATUSES


@dataclass(frozen=True)
class _Measured:
    """Two times of one case, and what is known of their noise before the other cases are looked at."""

    base: Record
    new: Record
    kind: Kind
    times_ms: Times
    least_threshold_percent: float
    new_throttling: set[str]
    is_sustained: bool = False
    launches: int = 1
    least_width: float = 0  # of the noise between two processes
    own_width: float = 0  # of the two medians' intervals

    @property
    def log_ratio(self) -> float:
        return math.log(self.times_ms.new / self.times_ms.base)


def judge_pairs(pairs: Sequence[Pair], threshold_percent: float = THRESHOLD_PERCENT) -> list[Change]:
    """Returns a verdict on each pair's time. The pairs must be of the same two cards, since they share their noise."""
    changes = []
    measured = []
    for base, new in pairs:
        if base.timing is None or new.timing is None:
            changes.append(without_two_times(base, new))
        elif base.timing == new.timing and base.date == new.date:
            changes.append(Change(base.case, base, new, Verdict.SAME_RECORD))  # it says nothing of the noise
        else:
            measured.append(_burst(base, new, base.timing, new.timing))
    return changes + _judge_by_kind(measured, threshold_percent)


def judge_sustained(pairs: Sequence[Pair], threshold_percent: float = THRESHOLD_PERCENT) -> list[Change]:
    """Returns a verdict on the sustained rate of each pair that has one on both sides, and was measured again."""
    measured = []
    for base, new in pairs:
        base_ms = sustained_ms(base)
        new_ms = sustained_ms(new)
        if base_ms is None or new_ms is None:
            continue
        if base_ms != new_ms or base.date != new.date:
            measured.append(_sustained(base, new, Times(base_ms, new_ms)))
    return _judge_by_kind(measured, threshold_percent)


def sustained_ms(record: Record) -> float | None:
    """Returns the mean time of a launch under sustained load, or None if the case was not put under it."""
    gflops = float(record.facts.get("sustained_gflops", 0))
    flops = float(record.facts.get("flops", 0))
    if record.timing is None or not gflops or not flops:
        return None
    return flops / gflops / 1e6


def without_two_times(base: Record | None, new: Record) -> Change:
    """Returns the verdict on a case that at most one of the runs has a time for."""
    if base and new.timing:
        return Change(base.case, base, new, Verdict.GAINED, f"{base.status}: {base.reason}")
    if base and base.timing:
        verdict = Verdict.LOST
    elif new.status in BAD_STATUSES:
        verdict = Verdict(new.status)
    else:
        verdict = Verdict.NO_TIME
    return Change((base or new).case, base, new, verdict, f"{new.status}: {new.reason}")


def _burst(base: Record, new: Record, base_timing: Timing, new_timing: Timing) -> _Measured:
    """Describes the two times of a case that both runs have timed."""
    clocks = {base_timing.clock, new_timing.clock}
    if "published" in clocks:
        # A printed figure is a mean of warm launches, and so is what it is compared with.
        times_ms = Times(base_timing.warm_ms, new_timing.warm_ms)
    else:
        times_ms = Times(base_timing.median_ms, new_timing.median_ms)

    # Throttling makes a time unsteady only if the base had it too. Where it is new, it is the very thing to report.
    new_throttling = sampled_causes(new) - sampled_causes(base)
    is_throttled_as_before = bool(sampled_causes(new)) and not new_throttling
    is_brief = times_ms.base < BRIEF_MS

    if "published" in clocks:
        kind = Kind.PRINTED
    elif "host" in clocks:
        kind = Kind.HOST
    elif is_brief:
        kind = Kind.BRIEF
    elif is_throttled_as_before:
        kind = Kind.THROTTLED
    else:
        kind = Kind.STEADY

    if is_brief or is_throttled_as_before:
        least_threshold_percent = _UNSTEADY_THRESHOLD_PERCENT
    elif base.card.id != new.card.id and new_throttling.isdisjoint(HARMFUL):
        least_threshold_percent = _OTHER_CARD_THRESHOLD_PERCENT
    else:
        least_threshold_percent = 0

    suite = suite_of(new)
    return _Measured(
        base,
        new,
        kind,
        times_ms,
        least_threshold_percent=least_threshold_percent,
        new_throttling=new_throttling,
        launches=max(suite.launches(base.case), suite.launches(new.case)),
        least_width=suite.extra_noise(base, new),
        own_width=math.hypot(_half_interval(base_timing), _half_interval(new_timing)),
    )


def _sustained(base: Record, new: Record, times_ms: Times) -> _Measured:
    """Describes the two sustained rates of a case, as times."""
    is_on_host = any(record.timing and record.timing.clock == "host" for record in (base, new))
    new_throttling = sustained_causes(new) - sustained_causes(base)
    # Two healthy cards settle at different clocks under the same power limit, and so does one under a longer load.
    is_like_for_like = base.card.id == new.card.id and base.case.sustain_seconds == new.case.sustain_seconds
    is_strict = is_like_for_like or not new_throttling.isdisjoint(HARMFUL)
    return _Measured(
        base,
        new,
        Kind.HOST if is_on_host else Kind.SUSTAINED,
        times_ms,
        least_threshold_percent=_SUSTAINED_THRESHOLD_PERCENT if is_strict else _UNSTEADY_THRESHOLD_PERCENT,
        new_throttling=new_throttling,
        is_sustained=True,
    )


def _half_interval(timing: Timing) -> float:
    """Returns half the width of a median's own interval, as a log ratio."""
    if timing.low_ms and timing.high_ms:
        return math.log(timing.high_ms / timing.low_ms) / 2
    return 0


def _judge_by_kind(measurements: list[_Measured], threshold_percent: float) -> list[Change]:
    """Judges each measurement against the spread of those of its kind."""
    kinds = defaultdict(list)
    for measured in measurements:
        kinds[measured.kind].append(measured)
    changes = []
    for kind, alike in kinds.items():
        spread = Spread(kind, [measured.log_ratio for measured in alike])
        changes += [_judge(measured, spread, threshold_percent) for measured in alike]
    return changes


def _judge(measured: _Measured, spread: Spread, threshold_percent: float) -> Change:
    """A time has changed if it moved by more than the threshold, and by more than noise explains."""
    threshold_percent = max(threshold_percent, measured.least_threshold_percent)
    log_ratio = measured.log_ratio
    width = _noise_width(measured, spread, is_slowdown=log_ratio > 0)
    reason = ""
    if abs(log_ratio) <= max(math.log1p(threshold_percent / 100), width):
        verdict = Verdict.UNCHANGED
    elif log_ratio < 0:
        verdict = Verdict.FASTER
    else:
        verdict = Verdict.SLOWER
        if measured.new_throttling:
            reason = f"newly throttled: {', '.join(sorted(measured.new_throttling))}"
    slowdown_width = _noise_width(measured, spread, is_slowdown=True)
    return Change(
        measured.base.case,
        measured.base,
        measured.new,
        verdict,
        reason,
        is_sustained=measured.is_sustained,
        kind=measured.kind,
        times_ms=measured.times_ms,
        percents=Percents(_percent(log_ratio - width), _percent(log_ratio), _percent(log_ratio + width)),
        threshold_percent=threshold_percent,
        limit_percent=max(threshold_percent, _percent(slowdown_width)),
    )


def _noise_width(measured: _Measured, spread: Spread, is_slowdown: bool) -> float:
    """Combines the noise between two processes with that within each."""
    between = spread.half_width(is_slowdown, min(measured.times_ms), measured.launches)
    return math.hypot(max(between, measured.least_width), measured.own_width)


def _percent(log_ratio: float) -> float:
    return 100 * math.expm1(log_ratio)
