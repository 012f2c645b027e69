"""Finds in a card's records what NVML told of it: faults, which fail it, and limits, which are only named."""

import itertools
from collections import Counter
from collections.abc import Sequence

from matmark.records.record import CardState, Record
from matmark.verdicts.throttling import HARMFUL, sampled_causes, sustained_causes


def faults(records: Sequence[Record]) -> list[str]:
    """Returns a sentence for each harmful cause of throttling, and one for new uncorrected ECC errors."""
    throttled: Counter[str] = Counter()
    for record in records:
        throttled.update(sampled_causes(record) | sustained_causes(record))
    sentences = []
    for cause in HARMFUL:
        if throttled[cause]:
            sentences.append(f"it throttled ({cause}) in {throttled[cause]} of {len(records)} cases")

    new_errors = 0
    for before, after in itertools.pairwise(_error_counts(records)):
        new_errors += max(0, after - before)  # the count starts again when the driver is loaded
    if new_errors:
        sentences.append(f"its count of uncorrected ECC errors rose by {new_errors}")
    return sentences


def notes(records: Sequence[Record]) -> list[str]:
    """Returns a sentence each for earlier ECC errors, a lowered power limit, and a narrowed or slowed PCIe link."""
    sentences = []
    counts = _error_counts(records)
    if counts and counts[0]:
        sentences.append(f"its count of uncorrected ECC errors was already {counts[0]} before the run")

    states = _states(records)
    for state in reversed(states):
        limit_w = state.power_limit_w
        if limit_w and limit_w < (state.default_power_limit_w or 0):
            sentences.append(f"its power limit is lowered to {limit_w:g} W, from {state.default_power_limit_w:g} W")
            break

    # A link saves power when it is idle, so its best reading counts.
    lanes = _highest(states, "pcie_lanes")
    most_lanes = _highest(states, "most_pcie_lanes")
    if 0 < lanes < most_lanes:
        sentences.append(f"its PCIe link has {lanes} of {most_lanes} lanes")
    generation = _highest(states, "pcie_generation")
    highest_generation = _highest(states, "highest_pcie_generation")
    if 0 < generation < highest_generation:
        sentences.append(f"its PCIe link runs at generation {generation} of {highest_generation}")
    return sentences


def _states(records: Sequence[Record]) -> list[CardState]:
    """Returns the card's states, from the oldest to the newest."""
    in_order = sorted(records, key=lambda record: record.moment)
    return [record.card_state for record in in_order if record.card_state]


def _error_counts(records: Sequence[Record]) -> list[int]:
    """Returns the counts of uncorrected errors as they were read."""
    counts: list[int | None] = []
    previous_before = None
    for state in _states(records):
        # Cases that were timed together share the reading before them, which counts once.
        if state.uncorrected_errors_before != previous_before:
            counts.append(state.uncorrected_errors_before)
            previous_before = state.uncorrected_errors_before
        counts.append(state.uncorrected_errors)
    return [count for count in counts if count is not None]


def _highest(states: Sequence[CardState], name: str) -> int:
    return max((getattr(state, name) or 0 for state in states), default=0)
