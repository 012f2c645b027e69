"""The searches: how the best rate grew, and what each parameter did to it."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.records.record import OUT_OF_TIME
from matmark.report.figures import plots, style
from matmark.report.figures.chart import Chart, Panels
from matmark.report.view import View

_SEARCH = ["series", "precision", "kernel", "size_class"]
_MOST_PANELS = 20
_COLUMNS = ("size_class", "parameters", "gflops", *plots.TIME_COLUMNS)


def _searches(rows: pd.DataFrame) -> pd.DataFrame:
    """The trials of each class's latest search. Those of another kernel version or driver are not comparable."""
    trials = rows[(rows["stage"] == "search") & (rows["reason"] != OUT_OF_TIME)].sort_values(["date", "seconds"])
    for column in ("source_hash", "driver"):
        trials = trials[trials[column] == trials.groupby(_SEARCH)[column].transform("last")]
    trials = trials[trials.groupby(_SEARCH)["gflops"].transform("count") > 1].sort_values(_SEARCH, kind="stable")
    panels = trials["series"] + ", " + trials["precision"] + " " + trials["size_class"].astype(str)
    return trials.assign(trial=trials.groupby(_SEARCH).cumcount() + 1, panel=panels)


def progress(view: View) -> Iterator[Chart]:
    def draw(own: pd.DataFrame, axes: Axes) -> None:
        shared = {"x": "trial", "hue": "name", "palette": style.kernel_looks(view, own)["palette"], "ax": axes}
        best = own["value"].groupby(own["name"]).cummax().groupby(own["name"]).ffill()
        sns.scatterplot(own, y="value", s=6, lw=0, **shared)
        sns.lineplot(own, y=best, drawstyle="steps-post", estimator=None, **shared)
        axes.locator_params("x", integer=True, nbins=4)
        plots.scale(axes.yaxis, 0, 1.1 * own["value"].max())

    rows, unit = plots.with_rates(_searches(view.drawn("tuning")))
    searches, panels = rows["panel"].unique(), Panels(draw, "Candidates tried", unit, width=1.6, height=1)
    rows = rows.assign(case="candidate " + rows["trial"].astype(str))[rows["panel"].isin(searches[:_MOST_PANELS])]
    notes = [f"{_MOST_PANELS} of {len(searches)} searches are shown."] * (len(searches) > _MOST_PANELS)
    yield Chart("tuning-progress", "The xgemm search", rows, ("trial", *_COLUMNS), panels, notes)


def effects(view: View) -> Iterator[Chart]:
    """For each card and precision, the largest size that it searched, and the parameters that it varied."""

    def draw(own: pd.DataFrame, axes: Axes) -> None:
        shares = own.pivot(index="parameter", columns="setting", values="percent_of_best")
        plots.heatmap(shares, axes, fmt=".0f", vmin=0, vmax=250)

    rows = _searches(view.drawn("tuning")).query("kernel == 'xgemm' and status == 'ok'")
    if len(rows := rows[rows["size_class"] == rows.groupby(["series", "precision"])["size_class"].transform("max")]):
        rows = rows.assign(percent_of_best=100 * rows["gflops"] / rows.groupby("panel")["gflops"].transform("max"))
        words = rows["parameters"].str.extractall(r"(?P<parameter>\w+)=(?P<setting>\d+)").droplevel("match")
        rows = rows.join(words.astype({"setting": int})).reset_index(drop=True)
        rows = rows[rows.groupby(["panel", "parameter"])["setting"].transform("nunique") > 1]
        rows = rows.loc[rows.groupby(["panel", "parameter", "setting"])["gflops"].idxmax()]
        columns = ("parameter", "setting", "percent_of_best", *_COLUMNS)
        panels = Panels(draw, "Value", height=lambda own: 0.125 * own["parameter"].nunique())
        yield Chart("tuning-effects", "The best candidate with each value, in % of the best", rows, columns, panels)
