"""The few lines that end a run: what was measured, the headline figures, what was not and why, and where to look."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path

from matmark.records.case import PRECISIONS, Case, size_label
from matmark.records.record import BAD_STATUSES, Card, Record
from matmark.report.words import is_peer, one_line, rate_text

_MOST_MATRICES = 6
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


def _fastest(records: list[Record]) -> Record:
    return max(records, key=lambda record: record.gflops or 0)


def _size(record: Record) -> str:
    return size_label(*record.case.shape) if record.case.shape else ""


def _beside_peer(own: Record, records: list[Record]) -> str:
    peers = [
        record
        for record in records
        if is_peer(record.case.kernel)
        and (record.case.precision, record.case.problem) == (own.case.precision, own.case.problem)
    ]
    if not peers or is_peer(own.case.kernel):
        return ""
    peer = _fastest(peers)
    place = "" if peer.card == own.card else " on the host's CPU"
    if own.job != peer.job:
        place += " (timed in another job)"
    return f", {(own.gflops or 0) / (peer.gflops or 1):.2f}× {peer.case.kernel}{place}"


def _headlines(result: DeviceResult) -> Iterator[tuple[str, str]]:
    suites = defaultdict(list)
    for record in result.records:
        if record.status == "ok":
            suites[record.case.suite].append(record)
    for kernels in (("copy", "read"), ("fma",)):
        chosen = [record for record in suites["limits"] if record.case.kernel in kernels]
        names = [r.case.label if r.case.kernel == "fma" else r.case.kernel for r in chosen]
        if chosen:
            yield "limits", ", ".join(f"{name} {rate_text(r)}" for name, r in zip(names, chosen, strict=True))
    for precision in PRECISIONS:
        chosen = [record for record in suites["gemm"] if record.case.precision == precision]
        normal = [record for record in chosen if record.case.problem["mode"] == "NORMAL"]
        if chosen:
            best = _fastest(normal or chosen)
            place = "" if best.card.model == result.card.model else " on the host's CPU"
            yield "gemm", f"{best.case.label}: {rate_text(best)}{place}"
    for precision in PRECISIONS:
        chosen = [record for record in suites["xgemm"] if record.case.precision == precision]
        if own := [record for record in chosen if record.case.kernel == "xgemm"]:
            best = _fastest(own)
            clblast = [record for record in chosen if record.case.kernel.startswith("clblast")]
            peers = _beside_peer(best, [each for each in chosen if each not in clblast]) + _beside_peer(best, clblast)
            level = f" (parameters: {best.case.parameters_from})" * (best.case.parameters_from not in (None, "device"))
            yield "xgemm", f"{precision} {_size(best)}: {rate_text(best)}{peers}{level}"
    if stored := [each for each in suites["tuning"] if str(each.facts.get("decision")).startswith("stored")]:
        yield "tuning", f"{len(stored)} of {len(suites['tuning'])} searches stored an entry; see `matmark tuning show`"
    yield from _spmv_headlines(suites["spmv"])


def _spmv_headlines(records: list[Record]) -> Iterator[tuple[str, str]]:
    matrices = defaultdict(list)
    for record in records:
        matrices[record.case.problem["matrix"], record.case.problem.get("sha256")].append(record)
    for group in list(matrices.values())[:_MOST_MATRICES]:
        widest = [record for record in group if record.case.precision == "double"] or group
        best = _fastest([record for record in widest if not is_peer(record.case.kernel)] or widest)
        namesakes = sum(key[0] == best.case.problem["matrix"] for key in matrices)
        version = f" ({str(best.case.problem['sha256'])[:8]})" if namesakes > 1 else ""
        yield "spmv", f"{best.case.label}{version}: {rate_text(best)}{_beside_peer(best, widest)}"
    if len(matrices) > _MOST_MATRICES:
        yield "spmv", f"and {len(matrices) - _MOST_MATRICES} more matrices in the table"


def _not_measured(result: DeviceResult) -> Iterator[tuple[str, str]]:
    for status, most in _MOST_REASONS.items():
        reasons = defaultdict(list)
        for record in result.records:
            if record.status == status:
                reasons[record.reason].append(record.case)
        for reason, cases in list(reasons.items())[:most]:
            others = f" and {len(cases) - 1} more" * (len(cases) > 1)
            yield status, f"{cases[0].label}{others}: {reason}"
        if rest := sum(map(len, list(reasons.values())[most:])):
            yield status, f"{rest} more, with their reasons in the tables"
    if result.missing:
        others = f" and {len(result.missing) - 1} more" * (len(result.missing) > 1)
        yield "missing", f"{result.missing[0].label}{others}: the job did not finish"


def _disturbances(result: DeviceResult) -> Iterator[tuple[str, str]]:
    conditions = [record.conditions for record in result.records if record.conditions]
    if shared := sum(each.other_processes > 0 for each in conditions):
        yield "note", f"another process was on the card during {shared} cases; run with -F when it is free"
    if throttled := [each for each in conditions if each.throttling]:
        causes = ", ".join(sorted({cause for each in throttled for cause in each.throttling}))
        yield "note", f"the card throttled ({causes}) during {len(throttled)} cases"


def _paragraph(result: DeviceResult, started: datetime) -> list[str]:
    place = ", ".join(filter(None, [result.label, result.card.host, result.card.pci]))
    title = f"{result.card.model} ({place}), run '{result.run}'"
    if result.in_fleet:  # hundreds of cards: only those with something to report
        faults = [row for row in _not_measured(result) if not result.is_measured]
        rows = [*faults, *_disturbances(result)]
        return [title, *(f"  {topic:<12}{text}" for topic, text in rows)] if rows else []
    counts = Counter[str](record.status for record in result.records)
    tally = [f"{counts[status]} {status}" for status in ("ok", *_MOST_REASONS) if counts[status]]
    new = sum(record.date is not None and record.date >= started for record in result.records)
    rows = [*_headlines(result), *_not_measured(result), *_disturbances(result)]
    return [
        title,
        f"  {len(result.records)} cases, {new} of them new: {', '.join(tally) or 'none ok'}; cold-cache medians",
        *(f"  {topic:<12}{text}" for topic, text in rows),
    ]


def summarise(devices: list[DeviceResult], started: datetime, notes: list[str], results: Path) -> str:
    lines = [line for result in devices for line in _paragraph(result, started)]
    lines += [f"Passed over: {problem}" for result in devices for problem in sorted(result.unreadable)]
    lines += [*notes, f"Look in {results.absolute()}: tables/, figures/ and reports/."]
    return "".join(one_line(line) + "\n" for line in lines)
