"""The searches: how the best rate grew, and what each parameter did to it."""

import textwrap
from collections.abc import Iterator
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure

from matmark.records.case import PRECISIONS
from matmark.records.record import OUT_OF_TIME
from matmark.report import style
from matmark.report.style import Cards

_SEARCH = ["series", "precision", "kernel", "size_class"]
_MOST_PANELS = 12
_FEWEST_TRIALS = 2
_MARKERS = dict(zip(PRECISIONS, "^os", strict=True))


def _searches(rows: pd.DataFrame) -> pd.DataFrame:
    """The trials of each class's latest search. Those of another kernel version or driver are not comparable."""
    trials = rows[(rows["stage"] == "search") & (rows["reason"] != OUT_OF_TIME)].sort_values(["date", "seconds"])
    for column in ("source_hash", "driver"):
        trials = trials[trials[column] == trials.groupby(_SEARCH)[column].transform("last")]
    return trials[trials.groupby(_SEARCH)["gflops"].transform("count") >= _FEWEST_TRIALS]


def _progress_figure(trials: pd.DataFrame) -> Figure:
    sizes = sorted(trials["size_class"].unique())
    colours = dict(zip(sizes, sns.color_palette("viridis_r", len(sizes)), strict=True))
    parts = sorted(trials.groupby(["series", "precision"]), key=lambda part: -len(part[1]))[:_MOST_PANELS]
    parts.sort(key=lambda part: (part[0][0], PRECISIONS.index(part[0][1])))
    handles = [style.key(f"size {size}", color=colour) for size, colour in colours.items()]
    handles += [style.key("a candidate", marker=".", ls=""), style.key("one that has no time", marker="x", ls="")]
    handles += [style.key("best of CLBlast", ls="--")] * bool((trials["kernel"] != "xgemm").any())
    figure, all_axes = style.panels(len(parts), 3, 2.1, len(handles))
    for axes, ((series, precision), part) in zip(all_axes, parts, strict=True):
        for (kernel, size), search in part.groupby(["kernel", "size_class"]):
            order, rates = pd.Series(range(1, len(search) + 1), search.index), search["gflops"].astype(float)
            look: dict[str, Any] = {"color": colours[size]}
            axes.plot(order, rates.cummax().ffill(), "-" if kernel == "xgemm" else "--", drawstyle="steps-post", **look)
            axes.plot(order, rates, ".", markersize=2.5, alpha=0.5, **look)
            on_the_axis: dict[str, Any] = {
                "transform": axes.get_xaxis_transform(),
                "clip_on": False,
                "in_layout": False,
            }
            axes.plot(order[rates.isna()], [0] * rates.isna().sum(), "x", markersize=3, **on_the_axis, **look)
        axes.xaxis.get_major_locator().set_params(integer=True, nbins=5)  # type: ignore[call-arg]
        axes.yaxis.set_major_formatter("{x:,g}")
        axes.set_title(textwrap.fill(f"{series}, {precision}", 28), fontsize="small")
        axes.set(xlabel="Candidates tried", ylabel="GFLOP/s", ylim=(0, None))
    return style.finish(figure, "The xgemm search: the best rate so far", handles)


def _effects_figure(trials: pd.DataFrame, cards: Cards) -> Figure:
    """For each card and precision, the largest size that it searched."""
    trials = trials[trials["size_class"] == trials.groupby(["series", "precision"])["size_class"].transform("max")]
    values = pd.DataFrame(
        [dict(word.split("=") for word in text.split()) for text in trials["parameters"]], trials.index
    )
    names = [name for name in values if values[name].nunique() > 1]
    share = 100 * trials["gflops"] / trials.groupby(_SEARCH)["gflops"].transform("max")
    marks = [style.key(each, marker=_MARKERS[each], ls="") for each in PRECISIONS if each in set(trials["precision"])]
    handles = [*cards.handles(trials), *marks]
    figure, all_axes = style.panels(len(names), 4, 1.2, len(handles), sharey=True)
    for index, (axes, name) in enumerate(zip(all_axes, names, strict=True)):
        column = pd.to_numeric(values[name])
        ordered = sorted(column.dropna().unique())
        for (series, precision), search in trials.groupby(["series", "precision"]):
            best = share[search.index].groupby(column[search.index]).max()
            look = {"color": cards.colours[str(series)], "marker": _MARKERS[precision], "markersize": 3, "lw": 0.6}  # type: ignore[index]
            axes.plot([ordered.index(value) for value in best.index], best, **look)
        step = -(-len(ordered) // 6)
        axes.set_xticks(range(0, len(ordered), step), [f"{value:g}" for value in ordered[::step]])
        axes.set(title=name, ylabel="% of best" * (index % 4 == 0), ylim=(0, 108), xlim=(-0.4, len(ordered) - 0.6))
    title = "The fastest candidate with each value of a parameter, at the largest size searched"
    return style.finish(figure, f"{title}\nA value that the search seldom tried may be better than it looks", handles)


def tuning_figures(rows: pd.DataFrame, cards: Cards) -> Iterator[tuple[str, Figure]]:
    if len(trials := _searches(rows)):
        yield "tuning-progress", _progress_figure(trials)
    if len(own := trials[(trials["kernel"] == "xgemm") & (trials["status"] == "ok")]):
        yield "tuning-effects", _effects_figure(own, cards)
