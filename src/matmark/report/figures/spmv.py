"""SpMV's rates: a panel for each matrix, and an overview of many."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.records.record import PUBLISHED_RUN
from matmark.report.cusp_log import kernel_rank
from matmark.report.figures import plots
from matmark.report.figures.chart import Chart, Panels
from matmark.report.published import STAND_IN
from matmark.report.series import is_shipped
from matmark.report.view import View

COLUMNS = ("matrix", "sha256", "entries", "gflops", *plots.TIME_COLUMNS)
_MOST_SHEETS, _MOST_PANELS, _MANY_MATRICES = 4, 24, 13


def _by_matrix(view: View, precision: str, rows: pd.DataFrame) -> tuple[Chart, bool]:
    """The published matrix, then a user's own, then the reference's; larger ones first. And whether all have room."""
    rows = rows.sort_values("kernel", key=lambda each: each.map(kernel_rank), kind="stable")
    rows, unit = plots.with_rates(rows.assign(own=rows["run"] != PUBLISHED_RUN), may_be_warm=True)
    facts = rows.assign(shipped=rows["run"].map(is_shipped), fem=rows["matrix"] == STAND_IN).groupby("title")
    order = facts.agg({"own": "all", "shipped": "all", "fem": "all", "name": "nunique", "entries": "max"})
    order = order.sort_values(list(order.columns), ascending=[True, True, False, False, False], kind="stable")
    sizes = order["entries"].map(lambda count: f", {count:,.0f} entries" if pd.notna(count) else "")
    titles = order.index + facts["own"].any().map({True: "", False: " (published)"}).reindex(order.index) + sizes
    panels = Panels(partial(plots.dots, view), unit, width=2.3, height=plots.dots_height)

    def chart(count: int) -> Chart:
        rest = f"Of {len(order):,} matrices, the largest have panels; the overview has them all."
        shown = pd.concat(rows[rows["title"] == title].assign(panel=titles[title]) for title in order.index[:count])
        notes = [rest] * (count < len(order)) + view.matrix_notes
        return Chart(f"spmv-{precision}", f"SpMV in {precision}", shown, (*COLUMNS, "warm_gflops"), panels, notes)

    sheets = list(chart(_MOST_PANELS).sheets(view))
    room = sum(len(row) for sheet in sheets[:_MOST_SHEETS] for row in sheet.grid)
    count = room if sheets[_MOST_SHEETS:] else _MOST_PANELS
    return chart(count), count >= len(order)


def _overview(view: View, precision: str, rows: pd.DataFrame) -> Chart:
    """With many matrices, a panel for each kernel and its twin, in front of the fastest."""
    rows, unit = plots.with_rates(rows.astype({"entries": float}))
    family = rows["kernel"].str.removesuffix("_tex") + (", " + rows["series"] if rows["series"].nunique() > 1 else "")
    rows["panel"] = family.where(rows.groupby("series")["title"].transform("nunique") >= _MANY_MATRICES, rows["series"])
    untimed = rows[rows["status"] != "ok"].groupby(["panel", "status"])["title"].nunique().reset_index()
    texts = ("; " + untimed["status"] + " on " + untimed["title"].astype(str)).groupby(untimed["panel"]).sum()
    rows["panel"] += rows["panel"].map(texts).fillna("").astype(str)

    def draw(own: pd.DataFrame, axes: Axes) -> None:
        card = rows[rows["series"] == own["series"].iloc[0]].dropna(subset="value")
        fastest, places = card.groupby("title")[["entries", "value"]].max(), {"x": "entries", "y": "value"}
        sns.scatterplot(fastest, color="0.8", s=4, lw=0, label="the fastest", rasterized=True, **places, ax=axes)
        plots.scatter(view, own.dropna(subset="value"), axes, **places)
        for axis, column in ((axes.xaxis, "entries"), (axes.yaxis, "value")):
            plots.scale(axis, card[column].min() / 2, card[column].max() * 2, 4)

    title, panels = f"SpMV in {precision} on every matrix", Panels(draw, "Entries", unit, width=1.6, height=0.9)
    return Chart(f"spmv-{precision}-overview", title, rows, COLUMNS, panels, view.matrix_notes)


def spmv(view: View) -> Iterator[Chart]:
    for precision, rows in view.drawn("spmv").groupby("precision"):
        chart, has_room = _by_matrix(view, str(precision), rows)
        yield chart
        own = rows[rows["run"] != PUBLISHED_RUN]
        if not has_room or own.loc[~own["run"].map(is_shipped).astype(bool), "title"].nunique() >= _MANY_MATRICES:
            yield _overview(view, str(precision), own)
