"""The tables for a paper, for each device that is shown."""

from collections.abc import Iterator

from matmark.report.paper.matrices import matrix_tables
from matmark.report.paper.published import published_tables
from matmark.report.paper.speedups import speedup_tables
from matmark.report.paper.table import PaperTable
from matmark.report.selection import DEFAULT_BASELINES
from matmark.report.speedups import speedups_of
from matmark.report.view import View


def paper_tables(view: View) -> Iterator[PaperTable]:
    speedups = {suite: speedups_of(view, suite) for suite in DEFAULT_BASELINES}
    for series in view.main_series:
        if (series.run, series.device) in view.devices:
            yield from published_tables(view, series)
            yield from matrix_tables(series.own(view.drawn("spmv")), series)
        for suite, rows in speedups.items():
            if len(own := series.own(rows)):
                yield from speedup_tables(own, series.own(view.frame(suite)), suite, series, view)
