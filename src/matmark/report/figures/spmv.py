"""SpMV kernels by card, with a panel for each matrix."""

import itertools
from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from matmark.records.record import PUBLISHED_RUN
from matmark.report.figures import marks, scales
from matmark.report.figures.ladder import ladder
from matmark.report.figures.overview import MANY_MATRICES, overview_sheets
from matmark.report.figures.sheet import Layout, Sheet, sheets
from matmark.report.figures.style import Looks
from matmark.report.series import is_shipped
from matmark.report.view import View
from matmark.report.words import listed

_MOST_SHEETS = 4
_MOST_PANELS = 24


def _ordered_matrices(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The published ones, then a user's own, then the reference's; those with more kernels, and larger ones, first."""
    facts = rows.assign(shipped=rows["run"].map(is_shipped), measured=rows["run"] != PUBLISHED_RUN).groupby("title")
    order = facts.agg({"measured": "all", "shipped": "all", "name": "nunique", "entries": "max"})
    titles = order.sort_values(list(order.columns), ascending=[True, True, False, False], kind="stable").index
    return [rows[rows["title"] == title] for title in titles[:_MOST_PANELS]]


def _matrix_sheets(rows: pd.DataFrame, precision: str, common: list[str], view: View, looks: Looks) -> list[Sheet]:
    matrices, is_warm = _ordered_matrices(scales.beside_printed(rows)), bool(rows["printed"].any())
    panels = []
    for part in matrices:
        name = part["title"].iloc[0] + " (published)" * (set(part["run"]) == {PUBLISHED_RUN})
        title = f"{name}, {int(part['entries'].max()):,} entries"
        panel = ladder(title, part, list(looks.of_kernels(part)), view, looks, is_warm)
        cold = {marks.COLD_KEY: {"marker": "|", "ls": "", "ms": 5}} if is_warm and part["low"].notna().any() else {}
        panels.append(replace(panel, keys=panel.keys | cold))

    def laid_out(notes: list[str]) -> list[Sheet]:
        layout = Layout(
            "spmv",
            f"SpMV in {precision}{marks.BACK_TO_BACK * is_warm}",
            "GFLOP/s",
            "",
            2.3,
            ("warm_gflops", *marks.SPMV_COLUMNS),
            notes + common,
        )
        return list(itertools.islice(sheets(f"spmv-{precision}", layout, panels, view), _MOST_SHEETS))

    whole = laid_out([])
    if sum(len(sheet.panels) for sheet in whole) == rows["title"].nunique():
        return whole
    return laid_out([f"Of {rows['title'].nunique():,} matrices, the largest have panels; the overview has them all."])


def spmv_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    for precision, every in scales.with_bounds(view.frame("spmv"), "gflops").groupby("precision"):
        is_read = every["entries"].notna()
        rows, unread = every[is_read], sorted({f"{row.title} ({row.status})" for row in every[~is_read].itertuples()})
        notes = [*[f"Not loaded: {listed(unread)}."] * bool(unread), *view.matrix_notes]
        pages = _matrix_sheets(rows, str(precision), notes, view, looks)
        yield from pages
        own = rows[rows["run"] != PUBLISHED_RUN]
        is_partial = sum(len(sheet.panels) for sheet in pages) < rows["title"].nunique()
        if is_partial or own.loc[~own["run"].map(is_shipped).astype(bool), "title"].nunique() >= MANY_MATRICES:
            yield from overview_sheets(own, str(precision), view, looks)
