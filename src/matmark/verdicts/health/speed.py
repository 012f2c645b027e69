"""Holds a card's health figures against its own hardware, its model's reference, like cards, and its own past."""

import statistics
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from matmark.records.case import Case, CaseKey
from matmark.records.rates import flops_text, significant
from matmark.records.record import Record
from matmark.records.store import read_folder
from matmark.suites.catalog import label_of
from matmark.suites.health import Aspect, Expectation, HealthFigure
from matmark.verdicts.history.collecting import History, figures_of, is_of_a_cpu
from matmark.verdicts.history.drift import expected_of_itself, last_step_down
from matmark.verdicts.odd_cards import FEWEST_CARDS

# By name, so that a user's run beside them never becomes its own reference.
REFERENCE_RUNS = ("reference", "reference-repeat", "reference-h200")
# Two H100s agree within 2% in these rates, and one that takes 15% longer must fail.
_SHARE_OF_MODEL = 0.9
_CPU_SHARE_OF_MODEL = 0.7  # a CPU's times move with whatever else the machine does

_Key = tuple[str, str, CaseKey]  # a model, a figure's name and a case


@dataclass(frozen=True)
class Reading:
    """One health figure of one case, and all that is expected of it."""

    figure: HealthFigure
    case: Case
    rate: float
    expectations: list[Expectation]
    is_shared: bool  # another process was on the device
    library_settings: str
    step: str  # says when the rate fell, if it did so in a step

    @property
    def strictest(self) -> Expectation | None:
        """The expectation with the highest floor."""
        return max(self.expectations, key=lambda expectation: expectation.floor, default=None)

    @property
    def is_low(self) -> bool:
        """Whether the rate is below what is expected."""
        return any(self.rate < expectation.floor for expectation in self.expectations)

    @property
    def is_judged(self) -> bool:
        """Whether it is known what a healthy card would reach."""
        return any(expectation.can_pass for expectation in self.expectations)

    def text_of(self, rate: float) -> str:
        """Returns a rate in this figure's unit."""
        if self.figure.aspect == Aspect.MEMORY:
            return f"{significant(rate)} GB/s"
        return flops_text(rate, self.case.precision)

    def explain(self, expectation: Expectation) -> str:
        """Returns where a floor comes from, as in "50% of the 3,352 GB/s that its bus carries"."""
        return f"{expectation.share:.0%} of the {self.text_of(expectation.rate)} {expectation.source}"

    def describe(self) -> str:
        """Returns a sentence with the rate, what was expected, and why."""
        text = f"{self.figure.name} is {self.text_of(self.rate)} ({label_of(self.case)})"
        expected = self.strictest
        if expected:
            text += f"; expected at least {self.text_of(expected.floor)}, which is {self.explain(expected)}"
        if self.step:
            text += f"; {self.step}"
        if self.library_settings:
            text += f"; it was measured with {self.library_settings}"
        return text


def shipped_references(shipped: Path) -> list[Record]:
    """Returns the records of the reference runs in a results folder."""
    return read_folder([shipped / "runs" / run for run in REFERENCE_RUNS]).records


class Yardstick:
    """Knows what the cards of each model reach, in the references and in the run, and what each did before."""

    def __init__(self, references: Iterable[Record], run: Iterable[Record], history: History) -> None:
        self._history = history
        self._references = _rates_by_card(references)
        self._run = _rates_by_card(run)

    def readings(self, records: Iterable[Record]) -> list[Reading]:
        """Returns the health figures in one card's records."""
        readings = []
        for record in records:
            for figure, rate in figures_of(record):
                expectations = figure.expected(record) + self._of_model(record, figure)
                expectations += expected_of_itself(self._history, record, figure.name)
                settings = record.library_settings or ""
                step = last_step_down(self._history, record, figure.name)
                readings.append(Reading(figure, record.case, rate, expectations, _is_shared(record), settings, step))
        return readings

    def _of_model(self, record: Record, figure: HealthFigure) -> list[Expectation]:
        key = _key(record, figure)
        share = _CPU_SHARE_OF_MODEL if is_of_a_cpu(record) else _SHARE_OF_MODEL
        expectations = []
        if key in self._references:
            rate = statistics.median(self._references[key].values())
            expectations.append(Expectation(share, rate, "that this model's shipped reference reaches"))
        like_cards = self._run.get(key, {})
        if len(like_cards) >= FEWEST_CARDS:
            # The higher of two middle ones, so that half of the cards cannot set a slow standard.
            rate = statistics.median_high(like_cards.values())
            source = f"that the median of this run's {len(like_cards)} like cards reaches"
            expectations.append(Expectation(share, rate, source))
        return expectations


def _rates_by_card(records: Iterable[Record]) -> dict[_Key, dict[str, float]]:
    """Returns each figure's undisturbed rates by the card's id. A card that was measured twice gives its better one."""
    rates: dict[_Key, dict[str, float]] = defaultdict(dict)
    for record in records:
        if _is_shared(record):
            continue
        for figure, rate in figures_of(record):
            by_card = rates[_key(record, figure)]
            by_card[record.card.id] = max(rate, by_card.get(record.card.id, 0))
    return dict(rates)


def _key(record: Record, figure: HealthFigure) -> _Key:
    return record.card.model, figure.name, record.case.key


def _is_shared(record: Record) -> bool:
    return bool(record.conditions and record.conditions.other_processes)
