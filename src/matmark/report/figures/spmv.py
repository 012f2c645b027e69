"""SpMV kernels by card, with a panel for each matrix; and over many matrices, a dot for each."""

import itertools
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from matmark.records.record import PUBLISHED_RUN
from matmark.report.cusp_log import kernel_rank
from matmark.report.figures import marks, style
from matmark.report.figures.ladder import ladder
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import Look, Looks
from matmark.report.view import View, is_shipped
from matmark.report.words import listed

_MOST_SHEETS = 4
_MOST_PANELS = 24
_FEWEST_FOR_OVERVIEW = 13
_SMALL: Look = {"ls": "", "ms": 2.2, "mew": 0.4}
COLUMNS = ("matrix", "sha256", "entries", "gflops", "time_ms", "time_low_ms", "time_high_ms")


def kernel_keys(rows: pd.DataFrame, looks: Looks) -> dict[str, Look]:
    kernels = sorted(set(zip(rows["kernel"], rows["name"], strict=True)), key=lambda each: (kernel_rank(each[0]), each))
    return {name: looks.kernel(kernel, name) for kernel, name in kernels}


def _ordered_matrices(rows: pd.DataFrame) -> list[pd.DataFrame]:
    """The published ones, then a user's own, then the reference's; those with more kernels, and larger ones, first."""
    facts = rows.assign(shipped=rows["run"].map(is_shipped), measured=~rows["printed"]).groupby("title")
    order = facts.agg({"measured": "all", "shipped": "all", "name": "nunique", "entries": "max"})
    titles = order.sort_values(list(order.columns), ascending=[True, True, False, False], kind="stable").index
    return [rows[rows["title"] == title] for title in titles[:_MOST_PANELS]]


def _matrix_sheets(rows: pd.DataFrame, precision: str, view: View, looks: Looks) -> list[Sheet]:
    matrices = _ordered_matrices(rows.assign(value=rows["warm_gflops"].astype(float)))
    panels = []
    for part in matrices:
        name = part["title"].iloc[0] + " (published)" * (set(part["run"]) == {PUBLISHED_RUN})
        title = f"{name}, {int(part['entries'].max()):,} entries"
        panel = ladder(title, part, list(kernel_keys(part, looks)), view, looks)
        cold = {marks.COLD_KEY: {"marker": "|", "ls": "", "ms": 5}} if part["low"].notna().any() else {}
        panels.append(replace(panel, keys=panel.keys | cold))

    def laid_out(notes: list[str]) -> list[Sheet]:
        layout = Layout(
            "spmv", f"SpMV in {precision}, launched back to back", "GFLOP/s", "", 2.3, ("warm_gflops", *COLUMNS), notes
        )
        return list(itertools.islice(sheets(f"spmv-{precision}", layout, panels, view), _MOST_SHEETS))

    whole = laid_out([])
    if sum(len(sheet.panels) for sheet in whole) == rows["title"].nunique():
        return whole
    return laid_out([f"Of {rows['title'].nunique():,} matrices, the largest have panels; the overview has them all."])


def _overview_sheets(rows: pd.DataFrame, precision: str, view: View, looks: Looks) -> Iterator[Sheet]:
    timed = rows[rows["status"] == "ok"]

    def draw(part: pd.DataFrame, axes: Axes) -> None:
        for name, look in reversed(kernel_keys(part, looks).items()):
            own = part[(part["name"] == name) & (part["status"] == "ok")]
            axes.plot(own["entries"].astype(float), own["value"], **look | _SMALL)
            axes.vlines(own["entries"].astype(float), own["low"], own["high"], colors=look["color"], linewidths=0.4)
        style.log_axis(axes.xaxis, timed["entries"].min() / 2, timed["entries"].max() * 2)
        style.log_axis(axes.yaxis, timed["value"].min() / 2, timed["value"].max() * 2)

    panels = []
    for series, part in view.by_series(rows):
        if marks.has_a_time(part):
            counts = (
                part[part["status"] != "ok"]
                .groupby(["name", "status"])
                .size()
                .sort_values(ascending=False, kind="stable")
            )
            gaps = listed([f"{name} {status} on {count}" for (name, status), count in counts.items()])  # type: ignore[misc,has-type]
            keys = {name: look | {"ls": ""} for name, look in kernel_keys(part, looks).items()}
            title = f"{series.name}, {part['title'].nunique():,} matrices"
            panels.append(
                Panel(title, part, partial(draw, part), keys, 1.9, notes=[f"{series.name}: {gaps}."] * bool(gaps))
            )
    layout = Layout("overview", f"SpMV in {precision} on every matrix", "Entries", "GFLOP/s", 3, COLUMNS)
    return sheets(f"spmv-{precision}-overview", layout, panels, view)


def spmv_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    for precision, rows in style.with_bounds(view.frame("spmv"), "gflops").groupby("precision"):
        pages = _matrix_sheets(rows, str(precision), view, looks)
        yield from pages
        measured = rows[~rows["printed"]]
        is_partial = sum(len(sheet.panels) for sheet in pages) < rows["title"].nunique()
        if (
            is_partial
            or measured.loc[~measured["run"].map(is_shipped).astype(bool), "title"].nunique() >= _FEWEST_FOR_OVERVIEW
        ):
            yield from _overview_sheets(measured, str(precision), view, looks)
