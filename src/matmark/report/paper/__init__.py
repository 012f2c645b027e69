"""The tables for a paper, for each device that is shown."""

from matmark.report.paper.published import published_table
from matmark.report.paper.speedups import speedup_table
from matmark.report.paper.table import PaperTable
from matmark.report.selection import DEFAULT_BASELINES
from matmark.report.view import View


def paper_tables(view: View) -> list[PaperTable]:
    tables = []
    for series in view.main_series:
        records = [each for each in view.records if (each.run, each.device) == (series.run, series.device)]
        for suite in DEFAULT_BASELINES:
            frame = view.frame(suite)
            rows = frame[(frame["run"] == series.run) & (frame["device"] == series.device)]
            tables.append(speedup_table(rows, suite, series, view))
        if (series.run, series.device) in view.devices:
            tables += [published_table(view.published, records, suite, series) for suite in ("gemm", "spmv")]
    return [each for each in tables if each]
