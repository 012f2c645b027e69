"""Among three or more cards of one model in a run, names those that differ from the typical one."""

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Callable
from typing import NamedTuple

from matmark.records.case import CaseKey
from matmark.records.record import Record
from matmark.suites.catalog import label_of
from matmark.verdicts.changes import Change, Verdict, judge_pairs, judge_sustained, sustained_ms
from matmark.verdicts.pairing import Pair, card_of
from matmark.verdicts.sides import Devices, benchmarks_by_device

FEWEST_CARDS = 3  # of two cards that differ, neither is the odd one
_MOST_NAMED = 10  # of one model, so that the summary of a large fleet stays short
_ODD_VERDICTS = {Verdict.SLOWER: "slower", Verdict.FASTER: "faster", Verdict.LOST: "without a time"}


class Finding(NamedTuple):
    """A sentence about the cards of one model."""

    is_odd: bool  # it names cards that differ, rather than saying that all agree
    sentence: str


def odd_cards(records: list[Record]) -> list[Finding]:
    """Returns sentences about one run's cards: which differ from others of their model, or that all of them agree."""
    measured = [record for record in records if not record.is_printed]
    models: dict[str, Devices] = defaultdict(dict)
    for label, own in benchmarks_by_device(measured).items():
        models[card_of(own).model][label] = own
    findings = []
    for model, cards in models.items():
        findings += _findings(model, cards)
    return findings


def _findings(model: str, cards: Devices) -> list[Finding]:
    """Compares each card of a model with the typical times and the typical sustained rates."""
    typical_burst = _typical(cards, _median_ms)
    typical_sustained = _typical(cards, sustained_ms)
    if not typical_burst:
        return []

    odd_ones = []
    for label, records in cards.items():
        burst = judge_pairs(_pairs(typical_burst, records))
        sustained = judge_sustained(_pairs(typical_sustained, records))
        odd = [change for change in burst + sustained if change.verdict in _ODD_VERDICTS]
        if odd:
            worst = max(odd, key=_size)
            tallies = [_tally(burst, "cases"), _tally(sustained, "sustained rates")]
            how = ", and ".join(tally for tally in tallies if tally)
            odd_ones.append((_size(worst), f"{_card_name(label, records)} is {how}; {_example(worst)}"))
    if not odd_ones:
        return [Finding(False, f"The {len(cards)} cards of the model {model} agree.")]

    odd_ones.sort(reverse=True)
    findings = []
    for _, description in odd_ones[:_MOST_NAMED]:
        findings.append(Finding(True, f"Odd one out of {len(cards)} {model}: {description}."))
    unnamed = len(odd_ones) - _MOST_NAMED
    if unnamed > 0:
        findings.append(Finding(True, f"{unnamed} more of the {len(cards)} {model} differ, by less."))
    return findings


def _median_ms(record: Record) -> float | None:
    return record.timing.median_ms if record.timing else None


def _typical(cards: Devices, time_of: Callable[[Record], float | None]) -> dict[CaseKey, Record]:
    """Returns the record with the median time, for each case that half of its cards or more have a time for."""
    cases = defaultdict(list)
    for records in cards.values():
        for record in records:
            if record.case.backend != "host":  # those time the CPU beside the card
                cases[record.compared_case.key].append(record)

    typical = {}
    for key, records in cases.items():
        times = []
        for index, record in enumerate(records):
            time_ms = time_of(record)
            if time_ms is not None:
                times.append((time_ms, index))
        if len(records) >= FEWEST_CARDS and 2 * len(times) >= len(records):
            _, median_index = statistics.median_low(times)
            typical[key] = records[median_index]
    return typical


def _pairs(typical: dict[CaseKey, Record], records: list[Record]) -> list[Pair]:
    pairs = []
    for record in records:
        key = record.compared_case.key
        if key in typical:
            pairs.append((typical[key], record))
    return pairs


def _size(change: Change) -> float:
    """Returns how far a case differs, in percent. To lack a time is worse than any difference."""
    return abs(change.percents.change) if change.percents else math.inf


def _card_name(label: str, records: list[Record]) -> str:
    card = card_of(records)
    place = ", ".join(part for part in (card.host, card.pci) if part)
    return f"{label} ({place})" if place else label


def _tally(changes: list[Change], noun: str) -> str:
    """Returns words such as `slower in 2 and faster in 1 of 40 cases`, or "" if none of the changes is odd."""
    counts = Counter(change.verdict for change in changes)
    parts = [f"{words} in {counts[verdict]}" for verdict, words in _ODD_VERDICTS.items() if counts[verdict]]
    if not parts:
        return ""
    return f"{' and '.join(parts)} of {len(changes)} {noun}"


def _example(change: Change) -> str:
    """Says how one case differs."""
    label = label_of(change.case)
    if change.percents is None:
        return f"{label} is {change.reason}"
    direction = "more" if change.percents.change > 0 else "less"
    text = f"{label} takes {abs(change.percents.change):.1f}% {direction} time"
    if change.is_sustained:
        text += " under sustained load"
    if change.reason:
        text += f" ({change.reason})"
    return text
