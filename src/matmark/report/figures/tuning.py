"""The searches: how the best rate grew, and what each parameter did to it."""

from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from matmark.records.record import OUT_OF_TIME
from matmark.report.figures import marks, scales, style
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import Look, Looks
from matmark.report.view import View

_SEARCH = ["series", "precision", "kernel", "size_class"]
_MOST_PANELS = 20
_FEWEST_TRIALS = 2
_COLUMNS = ("size_class", "parameters", "gflops", *marks.TIME_COLUMNS)


def _searches(rows: pd.DataFrame) -> pd.DataFrame:
    """The trials of each class's latest search. Those of another kernel version or driver are not comparable."""
    trials = rows[(rows["stage"] == "search") & (rows["reason"] != OUT_OF_TIME)].sort_values(["date", "seconds"])
    for column in ("source_hash", "driver"):
        trials = trials[trials[column] == trials.groupby(_SEARCH)[column].transform("last")]
    trials = trials[trials.groupby(_SEARCH)["gflops"].transform("count") >= _FEWEST_TRIALS]
    return trials.assign(trial=trials.groupby(_SEARCH).cumcount() + 1)


def _draw_progress(rows: pd.DataFrame, looks: Looks, axes: Axes) -> None:
    for level, (kernel, search) in enumerate(rows.groupby("kernel")):
        look = looks.kernel(str(kernel))
        axes.plot(search["trial"], search["value"].cummax().ffill(), drawstyle="steps-post", color=look["color"])
        axes.plot(search["trial"], search["value"], **look, ls="", ms=2, mew=0)
        axes.vlines(search["trial"], search["low"], search["high"], colors=look["color"], linewidths=0.4)
        marks.gaps(axes, list(search.loc[search["status"] != "ok", "trial"]), look["color"], level)
    axes.xaxis.set_major_locator(MaxNLocator(4, integer=True))
    scales.linear_axis(axes.yaxis, 1.25 * rows["value"].max())


def _progress_sheets(trials: pd.DataFrame, view: View, looks: Looks) -> Iterator[Sheet]:
    unit, scale = scales.rate_unit(trials["gflops"])
    trials = scales.with_bounds(trials, "gflops", scale)
    panels = [
        Panel(
            f"{series.name}, {precision} {size}",
            part,
            partial(_draw_progress, part, looks),
            {kernel: looks.kernel(kernel) for kernel in part["kernel"]}
            | (marks.gap_keys(trials) if marks.gap_keys(part) else {}),
            1,
        )
        for series, own in view.by_series(trials)
        for (precision, size), part in own.groupby(["precision", "size_class"])
    ]
    notes = [f"{_MOST_PANELS} of {len(panels)} searches are shown."] * (len(panels) > _MOST_PANELS)
    layout = Layout("tuning-progress", "The xgemm search", "Candidates tried", unit, 1.6, ("trial", *_COLUMNS), notes)
    return sheets("tuning-progress", layout, panels[:_MOST_PANELS], view)


def _draw_effect(rows: pd.DataFrame, looks: Looks, axes: Axes) -> None:
    ordered = sorted(set(rows["setting"]))
    for (series, precision), best in rows.sort_values("setting").groupby(["series", "precision"]):
        colour, places = looks.cards[str(series)]["color"], best["setting"].map(ordered.index)
        axes.plot(places, best["value"], color=colour, marker=style.PRECISION_MARKERS[str(precision)], ms=2.5, lw=0.6)
        axes.vlines(places, best["low"], best["high"], colors=colour, linewidths=0.4)
    step = -(-len(ordered) // 3)
    axes.set_xticks(range(0, len(ordered), step), [f"{value:g}" for value in ordered[::step]])
    axes.set(ylim=(0, 112), yticks=(0, 50, 100), xlim=(-0.4, len(ordered) - 0.6))


def _effects_sheets(trials: pd.DataFrame, view: View, looks: Looks) -> Iterator[Sheet]:
    """For each card and precision, the largest size that it searched."""
    trials = trials[trials["size_class"] == trials.groupby(["series", "precision"])["size_class"].transform("max")]
    values = pd.DataFrame(
        [dict(word.split("=") for word in text.split()) for text in trials["parameters"]], trials.index
    )
    trials = trials.assign(percent_of_best=100 * trials["gflops"] / trials.groupby(_SEARCH)["gflops"].transform("max"))
    trials = scales.with_bounds(trials, "percent_of_best")
    keys: dict[str, Look] = {name: {"color": looks.cards[name]["color"]} for name in trials["series"]}
    keys |= marks.precision_keys(trials)
    panels = []
    for name in sorted(str(each) for each in values if values[each].nunique() > 1):
        rows = trials.assign(parameter=name, setting=pd.to_numeric(values[name]))
        best = rows.loc[rows.groupby(["series", "precision", "setting"])["value"].idxmax()]
        panels.append(Panel(name, best, partial(_draw_effect, best, looks), keys, 0.55))
    columns = ("parameter", "setting", "percent_of_best", *_COLUMNS)
    layout = Layout("tuning-effects", "The best candidate with each value", "Value", "% of best", 1.05, columns)
    return sheets("tuning-effects", layout, panels, view)


def tuning_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    trials = _searches(view.frame("tuning"))
    yield from _progress_sheets(trials, view, looks)
    if len(own := trials[(trials["kernel"] == "xgemm") & (trials["status"] == "ok")]):
        yield from _effects_sheets(own, view, looks)
