"""The few lines that end a run: what was measured, the headline figures, what was not and why, and where to look."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from matmark.records.case import Case
from matmark.records.record import BAD_STATUSES, Card, Record
from matmark.report.headlines import headlines
from matmark.report.words import one_line

_MOST_REASONS = {"wrong": 20, "failed": 20, "skipped": 4, "unsupported": 4, "refused": 1}


@dataclass
class DeviceResult:
    run: str
    label: str
    card: Card
    in_fleet: bool = False
    records: list[Record] = field(default_factory=list)
    missing: list[Case] = field(default_factory=list)
    unreadable: set[str] = field(default_factory=set)

    @property
    def is_complete(self) -> bool:
        return not self.missing and not any(record.status in BAD_STATUSES for record in self.records)

    @property
    def is_measured(self) -> bool:
        """A fleet's card that lacks memory for the check is not healthy."""
        starved = self.in_fleet and any(record.facts.get("short_of_memory") for record in self.records)
        return self.is_complete and not starved and any(record.timing for record in self.records)


def not_measured(records: Sequence[Record], missing: Sequence[Case] = ()) -> Iterator[tuple[str, str]]:
    for status, most in _MOST_REASONS.items():
        reasons = defaultdict(list)
        for record in records:
            if record.status == status:
                reasons[record.reason].append(record.case)
        for reason, cases in list(reasons.items())[:most]:
            others = f" and {len(cases) - 1} more" * (len(cases) > 1)
            yield status, f"{cases[0].label}{others}: {reason}"
        if rest := sum(map(len, list(reasons.values())[most:])):
            yield status, f"{rest} more, with their reasons in the tables"
    if missing:
        others = f" and {len(missing) - 1} more" * (len(missing) > 1)
        yield "missing", f"{missing[0].label}{others}: the job did not finish"


def disturbances(records: Sequence[Record]) -> Iterator[tuple[str, str]]:
    conditions = [record.conditions for record in records if record.conditions]
    if shared := sum(bool(each.other_processes) for each in conditions):
        yield "note", f"another process was on the device during {shared} cases; run with -F when it is free"
    if throttled := [each for each in conditions if each.throttling]:
        causes = ", ".join(sorted({cause for each in throttled for cause in each.throttling}))
        yield "note", f"the card throttled ({causes}) during {len(throttled)} cases"


def tally(records: Sequence[Record]) -> str:
    counts = Counter[str](record.status for record in records)
    return ", ".join(f"{counts[status]} {status}" for status in ("ok", *_MOST_REASONS) if counts[status]) or "none ok"


def _paragraph(result: DeviceResult, started: datetime) -> list[str]:
    place = ", ".join(filter(None, [result.label, result.card.host, result.card.pci]))
    title = f"{result.card.model} ({place}), run '{result.run}'"
    if result.in_fleet:  # hundreds of cards: only those with something to report
        faults = [row for row in not_measured(result.records, result.missing) if not result.is_measured]
        rows = [*faults, *disturbances(result.records)]
        return [title, *(f"  {topic:<12}{text}" for topic, text in rows)] if rows else []
    new = sum(record.date is not None and record.date >= started for record in result.records)
    rows = [
        *headlines(result.records, result.card),
        *not_measured(result.records, result.missing),
        *disturbances(result.records),
    ]
    return [
        title,
        f"  {len(result.records)} cases, {new} of them new: {tally(result.records)}; cold-cache medians",
        *(f"  {topic:<12}{text}" for topic, text in rows),
    ]


def summarise(devices: list[DeviceResult], started: datetime, notes: list[str], results: Path) -> str:
    lines = [line for result in devices for line in _paragraph(result, started)]
    lines += [f"Passed over: {problem}" for result in devices for problem in sorted(result.unreadable)]
    lines += [*notes, f"Look in {results.absolute()}: index.html, tables/, figures/ and reports/."]
    return "".join(one_line(line) + "\n" for line in lines)
