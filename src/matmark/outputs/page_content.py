"""Gathers what the page says: alerts, which card is faster, ratios over the published cards, findings, provenance."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence

from matmark.outputs.catalog import CARDS, LAYERS
from matmark.records.record import BAD_STATUSES, Record
from matmark.report import findings
from matmark.report.figures.sheet import Sheet
from matmark.report.page import Alert, Content, Findings
from matmark.report.page.cards import cards_section
from matmark.report.page.tables import Table
from matmark.report.paper_table import PaperTable
from matmark.report.series import RunDevice, device_of
from matmark.report.view import View
from matmark.report.words import counted, listed, one_line
from matmark.reproductions.catalog import CREDIT, REPRODUCTIONS
from matmark.reproductions.ratios import headline_ratios
from matmark.suites.catalog import label_of, results_of
from matmark.suites.gemm.layers.page import layers_section
from matmark.verdicts.odd_cards import odd_cards
from matmark.verdicts.pairing import card_of

_MOST_TROUBLES = 20
_PROVENANCE_MEANINGS = {
    "place": "The cluster's node and the slot that the card sits in.",
    "measured": "The days of its records, in UTC.",
    "matmark": "The version that measured.",
    "plugins": "The files that gave users' own kernels.",
    "records": "How many cases it has.",
}


def page_content(view: View, sheets: list[Sheet], tables: list[PaperTable], problems: Sequence[str]) -> Content:
    """Returns all that the page shows beside the suites' tables. `problems` name the files that could not be read."""
    ratios, ratio_notes = headline_ratios(view)
    reproduced = [reproduction.figure for reproduction in REPRODUCTIONS]
    of_cards = [sheet for sheet in sheets if sheet.declared == CARDS]
    of_layers = [sheet for sheet in sheets if sheet.declared == LAYERS]
    of_reproductions = [sheet for sheet in sheets if sheet.declared in reproduced]
    return Content(
        alerts=_alerts(view, problems),
        layers=layers_section(view, of_layers),
        cards=cards_section(view, of_cards),
        ratios=ratios,
        ratio_notes=ratio_notes,
        reproductions=of_reproductions,
        findings=_findings(view),
        figures=[sheet for sheet in sheets if sheet.declared not in (CARDS, LAYERS, *reproduced)],
        paper_tables=tables,
        provenance=Table("provenance", "provenance", _provenance(view), _PROVENANCE_MEANINGS, pinned=["run"]),
        credit=CREDIT,
    )


def _by_device(records: Sequence[Record]) -> dict[RunDevice, list[Record]]:
    devices = defaultdict(list)
    for record in records:
        devices[device_of(record)].append(record)
    return dict(sorted(devices.items()))


def _alerts(view: View, problems: Sequence[str]) -> list[Alert]:
    """They cover every chosen device, whether the figures have room for it or not."""
    troubles = []
    by_run: dict[str, list[Record]] = defaultdict(list)
    for (run, device), records in _by_device(results_of(view.chosen)).items():
        by_run[run] += records
        troubles += [f"{run}/{device}: {trouble}." for trouble in _troubles(records)]
    troubles += [f"Passed over: {problem}" for problem in problems]

    alerts = [Alert(trouble, is_bad=True) for trouble in troubles[:_MOST_TROUBLES]]
    if len(troubles) > _MOST_TROUBLES:
        alerts.append(Alert(f"And {len(troubles) - _MOST_TROUBLES} more devices or files.", is_bad=True))
    for run, records in by_run.items():
        for is_odd, sentence in odd_cards(records):
            alerts.append(Alert(f"{run}: {sentence}", is_bad=is_odd))
    if view.chosen and not troubles:
        alerts.append(Alert("No case is wrong or failed.", is_bad=False))
    alerts += [Alert(note, is_bad=False) for note in view.notes]
    return [Alert(one_line(alert.text), alert.is_bad) for alert in alerts]


def _troubles(records: list[Record]) -> list[str]:
    """Returns one device's wrong and failed cases, and whether it was shared."""
    troubles = []
    bad = [f"{label_of(record.case)} ({record.status})" for record in records if record.status in BAD_STATUSES]
    if bad:
        troubles.append(listed(bad))
    return troubles + [line.text for line in findings.sharing(records)]


def _findings(view: View) -> list[Findings]:
    """Returns those of each device that the figures show, and that matmark itself measured.

    A best at 8192 beside another card's best at 4096 would read as a lead. So the headlines are first of the problems
    that the devices share, and those that the other problems change are set apart.
    """
    records_of = _by_device(results_of(view.records))
    devices = {}
    for series in view.main_series:
        if not series.is_from_a_log and series.run_device in records_of:
            devices[series] = records_of[series.run_device]
    unshared = _unshared_problems(view, devices.values())

    found = []
    for series, records in devices.items():
        card = card_of(records)
        all_headlines = findings.headlines(view.reports, records, card)
        comparable = [record for record in records if _problem_of(record) not in unshared]
        headlines = all_headlines
        if len(comparable) < len(records):
            headlines = findings.headlines(view.reports, comparable, card)
        lines = [*headlines, *findings.disturbances(records), *findings.not_measured(view.reports, records)]
        others = [line for line in all_headlines if line not in headlines]
        tally = f"{counted(len(records), 'case')}: {findings.tally(records)}"
        found.append(Findings(series.name, tally, findings.by_topic(lines), findings.by_topic(others)))
    return found


def _problem_of(record: Record) -> Hashable:
    case = record.compared_case
    return case.suite, case.precision, frozenset(case.problem.items())


def _unshared_problems(view: View, devices: Iterable[list[Record]]) -> set[Hashable]:
    """Returns the problems that one device has timed and another has not, though it ran that suite and precision."""
    problems_by_kind = defaultdict(list)
    for records in devices:
        own = defaultdict(set)
        for record in records:
            if record.timing and view.reports[record.case.suite].compares_cards:
                own[record.case.suite, record.case.precision].add(_problem_of(record))
        for kind, problems in own.items():
            problems_by_kind[kind].append(problems)
    unshared = set()
    for of_the_devices in problems_by_kind.values():
        unshared |= set.union(*of_the_devices) - set.intersection(*of_the_devices)
    return unshared


def _provenance(view: View) -> list[list[str]]:
    """Returns a header and a row for each chosen device, without the columns that are empty for all."""
    rows = []
    for (run, device), records in _by_device(view.chosen).items():
        rows.append({"run": run, "device": device, **_provenance_of(records)})
    if not rows:
        return [[]]
    header = [name for name in rows[0] if any(row[name] for row in rows)]
    cells = [header]
    for row in rows:
        cells.append([one_line(row[name]) for name in header])
    return cells


def _provenance_of(records: Sequence[Record]) -> dict[str, str]:
    card = card_of(records)
    libraries: set[str] = set()
    for record in records:
        libraries.update(f"{name} {version}" for name, version in record.libraries.items())
        if "library" in record.facts:
            libraries.add(str(record.facts["library"]))
    drivers = {record.driver for record in records if record.driver}
    versions = {record.matmark for record in records if record.matmark}
    plugins = {record.case.plugin for record in records if record.case.plugin}
    return {
        "model": card.model,
        "place": " ".join(filter(None, [card.host, card.pci])),
        "measured": _days(records),
        "drivers": "; ".join(sorted(drivers)),
        "libraries": "; ".join(sorted(libraries)),
        "matmark": ", ".join(sorted(versions)),
        "plugins": ", ".join(sorted(plugins)),
        "records": str(len(records)),
    }


def _days(records: Sequence[Record]) -> str:
    days = sorted({f"{record.date:%Y-%m-%d}" for record in records if record.date})
    if not days:
        return "as printed in a report or log"
    return days[0] if len(days) == 1 else f"{days[0]} to {days[-1]}"
