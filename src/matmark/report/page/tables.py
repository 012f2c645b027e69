"""Turns the suites' tables and the paper's into what the page shows: rounded cells, and what each column means."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from matmark.records.record import BAD_STATUSES
from matmark.report.meanings import COLUMN_MEANINGS, HEADING_MEANINGS
from matmark.report.paper_table import PaperTable
from matmark.report.series import Processor
from matmark.report.suite_report import SuiteReport
from matmark.report.tidy_table import tidy_table
from matmark.report.view import View
from matmark.report.words import counted, one_line, short_model

MOST_ROWS = 5000  # of a suite's table; and of a paper's table, for all devices together
_LEFT_TO_THE_CSV = ("card", "sha256")
_NAMING_HEADINGS = ("Matrix", "Size", "Kernel", "Mode", "Layer")  # a cell below them is a name, even 1,024 or 3/4


@dataclass(frozen=True)
class Table:
    """A table that can be sorted, filtered and saved."""

    name: str  # of the file that it is saved as, and of its place on the page
    title: str
    cells: Sequence[Sequence[str]]  # the header first
    meanings: Mapping[str, str]  # by heading. A column may have none
    pinned: Sequence[str]  # the one or two headings whose columns stay in view while the others scroll
    notes: Sequence[str] = ()
    size: str = ""  # such as "477 cases"
    with_units: Sequence[str] = ()  # the headings of cells like ≈5.1×†, which are saved as numbers


def suite_tables(view: View) -> Iterator[Table]:
    """Yields the table of each suite that has chosen records, without its empty columns."""
    for suite, report in view.reports.items():
        frame = tidy_table(report, view.chosen)
        if frame.empty:
            continue
        is_fine = ~frame["status"].isin(BAD_STATUSES)
        failures_first = is_fine.sort_values(kind="stable").index
        shown = frame.loc[sorted(failures_first[:MOST_ROWS])]
        shown = shown.assign(series=_series_names(view, shown))
        columns = []
        for name in _column_order(report, list(shown.columns)):
            cells = [cell_text(value) for value in shown[name]]
            if any(cells):
                columns.append([name, *cells])

        notes = [report.about] if report.about else []
        if len(shown) < len(frame):
            notes.append(f"{len(shown):,} of the cases are here, failures first; tables/{suite}.csv has all.")
        yield Table(
            name=suite,
            title=suite,
            cells=list(zip(*columns, strict=True)),
            meanings={**COLUMN_MEANINGS, **report.column_meanings},
            pinned=("series", "kernel"),
            notes=notes,
            size=counted(len(frame), "case"),
        )


def derived_table(view: View, table: PaperTable) -> Table:
    """Returns a paper's table, under a name that has its run and device."""
    header, *rows = table.cells
    most = MOST_ROWS // max(1, len(view.devices))
    notes = list(table.notes)
    if len(rows) > most:
        notes.append(f"The first {most:,} of {len(rows):,} rows are here; the CSV in tables/paper has all.")
    names = [heading for heading in _NAMING_HEADINGS if heading in header]
    return Table(
        name=re.sub(r"[^\w.-]", "_", f"{table.name}-{table.series.run}-{table.series.device}"),
        title=table.title,
        cells=[header, *rows[:most]],
        meanings=HEADING_MEANINGS,
        pinned=names[:1] or header[:1],
        notes=notes,
        with_units=[heading for heading in header if heading not in names],
    )


def _series_names(view: View, rows: pd.DataFrame) -> list[str]:
    """Returns the name of each row's processor. One that the figures have no room for has no series."""
    known = {series.processor: series.name for series in view.series}
    names = []
    for processor in map(Processor, rows["run"], rows["device"], rows["model"]):
        run, device, model = processor
        names.append(known.get(processor) or f"{short_model(model)} ({run}/{device})")
    return names


def _column_order(report: SuiteReport, columns: list[str]) -> list[str]:
    """Returns the columns with the case and its result first."""
    case = ["series", "kernel", *report.case_columns]
    result = ["status", "time_ms", "gflops", "warm_gflops", *report.rate_columns]
    ordered = dict.fromkeys([*case, *result, *columns])
    return [name for name in ordered if name in columns and name not in _LEFT_TO_THE_CSV]


def cell_text(value: Any) -> str:
    """Returns a value as the page shows it: on one line, rounded, and empty if it is missing."""
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return one_line(str(value))
    if 1e4 <= abs(value) < 1e15:  # four digits would need an exponent
        return f"{value:.0f}"
    return f"{value:.4g}"
