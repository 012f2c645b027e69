"""The lines that the summary and the page give of one device: its headlines, and what went wrong or was left out."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from matmark.records.case import Case
from matmark.records.precision import precision_rank
from matmark.records.record import BAD_STATUSES, Card, Record
from matmark.report.declarations import Line, Topic
from matmark.report.suite_report import Reports
from matmark.report.words import counted, one_line


@dataclass(frozen=True)
class _Untimed:
    """How the cases of a status without a time are reported."""

    topic: Topic  # whose name is the status
    most_reasons: int


# Trouble comes before every headline, and what is merely absent after them.
_MISSING = Topic("missing", place=-5)
_NOTE = Topic("note", place=-2)
_PLUGIN = Topic("plugin", place=90)
_UNTIMED = (
    _Untimed(Topic("wrong", place=-4), most_reasons=20),
    _Untimed(Topic("failed", place=-3), most_reasons=20),
    _Untimed(Topic("skipped", place=-1), most_reasons=4),
    _Untimed(Topic("unsupported", place=1000, worth=80), most_reasons=4),
    _Untimed(Topic("refused", place=1001, worth=20), most_reasons=1),
)


def headlines(reports: Reports, records: Sequence[Record], card: Card) -> list[Line]:
    """Returns every suite's main figures on one device, and a line for each plugin."""
    lines = list(_plugin_lines(reports, records))
    for report in reports.values():
        lines += report.headlines(records, card)
    return sorted(lines, key=lambda line: line.topic.place)


def _plugin_lines(reports: Reports, records: Sequence[Record]) -> Iterator[Line]:
    """Yields what its suite says of each plugin's kernel, in its widest precision."""
    by_kernel = defaultdict(list)
    for record in records:
        if record.case.plugin and record.timing:
            by_kernel[record.case.suite, record.case.kernel].append(record)
    for (suite, _), own in by_kernel.items():
        widest = max((record.case.precision for record in own), key=precision_rank)
        in_the_widest = [record for record in own if record.case.precision == widest]
        for text in reports[suite].plugin_texts(in_the_widest, reports[suite].timed(records)):
            yield Line(_PLUGIN, text)


def _first_of(reports: Reports, cases: Sequence[Case]) -> str:
    """Returns the first case's label, and how many more there are."""
    label = reports[cases[0].suite].suite.label(cases[0])
    if len(cases) > 1:
        return f"{label} and {len(cases) - 1} more"
    return label


def not_measured(
    reports: Reports, records: Sequence[Record], missing: Sequence[Case] = (), is_brief: bool = False
) -> Iterator[Line]:
    """Yields a line for each reason why cases have no time. With `is_brief`, a status that is no fault gets one."""
    for untimed in _UNTIMED:
        status = untimed.topic.name
        cases_by_reason = defaultdict(list)
        for record in records:
            if record.status == status:
                cases_by_reason[record.reason].append(record.case)
        reasons = list(cases_by_reason)
        most = untimed.most_reasons
        if is_brief and status not in BAD_STATUSES:
            most = 1

        texts = [f"{_first_of(reports, cases_by_reason[reason])}: {reason}" for reason in reasons[:most]]
        others = sum(len(cases_by_reason[reason]) for reason in reasons[most:])
        if others:
            texts[-1] += f" (for {counted(others, 'other case')}, see the column `reason`)"
        for text in texts:
            yield Line(untimed.topic, text)
    if missing:
        yield Line(_MISSING, f"{_first_of(reports, missing)}: the job did not finish")


def sharing(records: Sequence[Record]) -> Iterator[Line]:
    """Yields a note if another process was on the device while any of the records was measured."""
    shared = [record for record in records if record.conditions and record.conditions.other_processes]
    if shared:
        advice = "so those times may be too long; on a GPU the next run measures them again, and on a CPU -F does"
        yield Line(_NOTE, f"another process was on the device during {counted(len(shared), 'case')}, {advice}")


def disturbances(records: Sequence[Record]) -> Iterator[Line]:
    """Yields notes on what may have lengthened the records' times: other processes, and throttling."""
    yield from sharing(records)
    throttled = 0
    causes = set()
    for record in records:
        if record.conditions and record.conditions.throttling:
            throttled += 1
            causes.update(record.conditions.throttling)
    if throttled:
        yield Line(_NOTE, f"the card throttled ({', '.join(sorted(causes))}) during {counted(throttled, 'case')}")


def by_topic(lines: Iterable[Line]) -> dict[str, list[str]]:
    """Returns the lines' texts by their topics' names, as the page shows them."""
    topics = defaultdict(list)
    for line in lines:
        topics[line.topic.name].append(one_line(line.text))
    return dict(topics)


def tally(records: Sequence[Record]) -> str:
    """Returns how many of the records have each status, such as `40 ok, 2 refused`."""
    counts = Counter[str](record.status for record in records)
    statuses = ["ok", *(untimed.topic.name for untimed in _UNTIMED)]
    parts = [f"{counts[status]} {status}" for status in statuses if counts[status]]
    return ", ".join(parts) or "none ok"
