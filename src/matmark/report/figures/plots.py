"""The seaborn calls and axes that several figures share. Rows have a `value`, and `low` and `high` if it is cold."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, MaxNLocator, NullLocator

from matmark.records.rates import significant
from matmark.report.figures.style import GREY, SMALL_POINTS, card_looks, kernel_looks
from matmark.report.view import View
from matmark.report.words import shortened

TIME_COLUMNS = ("time_ms", "time_low_ms", "time_high_ms")
# Given a median and its interval's ends as three values, seaborn then draws just those.
INTERVAL: dict[str, Any] = {"estimator": "median", "errorbar": ("pi", 100)}
_BAR, _ABSENT = 0.86, {"color": GREY}
_WIDEST_LINEAR = 20  # between the best of two cards


def with_rates(rows: pd.DataFrame, column: str = "gflops", may_be_warm: bool = False) -> tuple[pd.DataFrame, str]:
    """And the axis's label. Beside printed figures every rate may be a warm one, as theirs are."""
    is_warm = may_be_warm and rows["printed"].any()
    value, unit = rows["warm_gflops" if is_warm else column].astype(float), "GB/s" if column == "gbps" else "GFLOP/s"
    if unit == "GFLOP/s" and value.max() >= 3000:
        value, unit = value / 1e3, "TFLOP/s"
    low, high = (value * rows["time_ms"] / rows[end].astype(float) for end in ("time_high_ms", "time_low_ms"))
    ends = {"low": np.nan, "high": np.nan} if is_warm else {"low": low, "high": high}
    return rows.assign(value=value, **ends), f"{unit}, {'warm' if is_warm else 'cold'}"


def with_ends(rows: pd.DataFrame) -> pd.DataFrame:
    ends = [rows.assign(value=rows[end].astype(float)).dropna(subset="value") for end in ("low", "high")]
    return pd.concat([rows, *ends], ignore_index=True)


def _tick(value: float, _position: object) -> str:
    size, suffix = next((each for each in ((1e9, "G"), (1e6, "M"), (1e3, "k")) if value >= max(each[0], 1e4)), (1, ""))
    return f"{value / size:g}{suffix}"


def scale(axis: Any, low: float, high: float, most_ticks: int = 7) -> None:
    """Linear from a `low` of 0, and else logarithmic. Ticks are plain numbers."""
    axis.axes.set(**{f"{axis.axis_name}scale": "log" if low else "linear", f"{axis.axis_name}lim": (low, high)})
    steps = (1, 2, 5) if high > 4 * low else (1, 1.2, 1.5, 2, 3, 4, 6, 8)
    logarithmic = LogLocator(subs=(1,) if high > low * 10 ** (most_ticks / 3) else steps, numticks=most_ticks)
    axis.set_major_locator(logarithmic if low else MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(_tick)


def name_rows(axes: Axes, names: list[str]) -> None:
    axes.set_yticks(range(len(names)), [shortened(name, 22) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def label(axes: Axes, text: str, x: float, y: float, **options: Any) -> None:
    options = {"xytext": (3, 0), "textcoords": "offset points", **options}
    axes.annotate(text, (x, y), va="center", size=SMALL_POINTS, **options)


def scatter(view: View, rows: pd.DataFrame, axes: Axes, **options: Any) -> None:
    """The first rows are on top. Thousands of markers would make a PDF slow."""
    looks = {key: value for key, value in kernel_looks(view, rows).items() if key != "dashes"}
    size = 14 if len(rows) < 200 else 4
    sns.scatterplot(rows[::-1], s=size, lw=0, rasterized=len(rows) > 400, **looks, **options, ax=axes)
    for key in axes.lines:  # the legend's
        key.set_markersize(3.8)


def bars(view: View, rows: pd.DataFrame, axes: Axes, room: float) -> None:
    """A bar for each `name` and card, with its `label`. `room` is the share of the width that is kept for labels."""
    names, looks = list(rows["name"].unique()), card_looks(view, rows)
    options, cards = {key: looks[key] for key in ("hue", "hue_order", "palette")}, looks["hue_order"]
    options |= {"errorbar": None, "dodge": True, "width": _BAR, "saturation": 1, "lw": 0}
    sns.barplot(rows, x="value", y="name", order=names, **options, ax=axes)
    for row in rows.to_dict("records"):
        place = names.index(row["name"]) + _BAR * ((cards.index(row["series"]) + 0.5) / len(cards) - 0.5)
        if pd.notna(row["value"]):
            label(axes, row["label"], row["value"], place)
        else:
            label(axes, row["status"] if row["status"] != "ok" else "no warm time", 0, place, **_ABSENT)
    name_rows(axes, names)
    scale(axes.xaxis, 0, np.nan_to_num(rows["value"].max(), nan=1) / (1 - room))
    axes.grid(False)


def heatmap(values: pd.DataFrame, axes: Axes, **options: Any) -> None:
    """With every figure written in its cell."""
    look = {"annot": True, "cmap": "Blues", "cbar": False, "xticklabels": True, "yticklabels": True, "linewidths": 0.5}
    sns.heatmap(values, annot_kws={"size": SMALL_POINTS}, **look | options, ax=axes)
    axes.tick_params(labelrotation=0)
    axes.grid(False)


def dots_height(rows: pd.DataFrame) -> float:
    return rows["name"].nunique() * max(0.125, 0.03 * rows["series"].nunique())


def dots(view: View, rows: pd.DataFrame, axes: Axes) -> None:
    """A row for each `name`, and in it a marker for each card. A lone card's figures are written out."""
    names, looks, cards = list(rows["name"].unique()), card_looks(view, rows), rows["series"].nunique()
    options = {key: looks[key] for key in ("hue", "hue_order", "palette")} | {"dodge": 0.8 * (1 - 1 / cards)}
    options |= {"markers": list(looks["markers"].values()), "ls": "none", "ms": 3.2, "mew": 0, "err_kws": {"lw": 0.7}}
    sns.pointplot(with_ends(rows), x="value", y="name", order=names, **INTERVAL, **options, ax=axes)
    timed, bests = rows[rows["status"] == "ok"], rows.groupby("series")["value"].max()
    for row in timed.to_dict("records") if cards == 1 else ():
        label(axes, significant(row["value"]), max(row["value"], row["high"]), names.index(row["name"]))
    for name, own in rows[rows["status"] != "ok"].groupby("name"):
        text = ", ".join(sorted(set(own["status"]))) + (f" ({len(own)})" if len(own) < cards else "")
        label(axes, text, 0.97, names.index(name), xycoords=("axes fraction", "data"), ha="right", **_ABSENT)
    name_rows(axes, names)
    axes.grid(axis="y")
    low, high = timed["value"].min(), timed[["value", "high"]].max().max()
    room = 0.25 if cards == 1 else 0.05 if len(timed) == len(rows) else 0.5
    if bests.max() > _WIDEST_LINEAR * bests.min():
        scale(axes.xaxis, low / 1.5, high * (high / low) ** room)
    else:
        scale(axes.xaxis, 0, high * (1 + room))
