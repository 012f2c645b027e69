"""A panel with a rung for each kernel, and on it a marker for each card."""

from collections.abc import Sequence

import pandas as pd
from matplotlib.axes import Axes

from matmark.records.rates import significant
from matmark.report.figures import marks, scales
from matmark.report.figures.sheet import Panel
from matmark.report.figures.style import GREY, SMALL_POINTS, Look, Looks
from matmark.report.view import View

_MOST_NUMBERS = 18  # in a panel of several cards; with more, no figure is written out
_WIDEST_LINEAR = 20  # between the best of two cards


def _write_figures(axes: Axes, rows: pd.DataFrame, places: "pd.Series[float]", colour: str) -> None:
    common: Look = {"xytext": (4, 0), "textcoords": "offset points", "va": "center", "size": SMALL_POINTS}
    for row, place in zip(rows.to_dict("records"), places, strict=True):
        if row["status"] == "ok":
            axes.annotate(significant(row["value"]), (max(row["value"], row["high"]), place), color="0.15", **common)
        else:
            edge = axes.get_yaxis_transform()
            axes.annotate(row["status"], (0, place), xycoords=edge, color=colour, style="italic", **common)


def _write_gaps(axes: Axes, rows: pd.DataFrame, names: Sequence[str]) -> None:
    """At the right edge, which no marker reaches."""
    look: Look = {"ha": "right", "va": "center", "color": GREY, "size": SMALL_POINTS, "style": "italic"}
    for name, rung in rows.groupby("name"):
        if len(untimed := rung[rung["status"] != "ok"]):
            text = ", ".join(sorted(set(untimed["status"]))) + f" ({len(untimed)})" * (len(untimed) < len(rung))
            axes.text(0.99, names.index(str(name)), text, transform=axes.get_yaxis_transform(), **look)


def ladder(
    title: str, rows: pd.DataFrame, names: Sequence[str], view: View, looks: Looks, is_warm: bool = False
) -> Panel:
    """`rows` have a `name`, a `value`, and an interval."""
    cards = list(view.by_series(rows))
    is_numbered = len(cards) == 1 or (len(cards) <= 3 and len(rows) <= _MOST_NUMBERS)
    rung_inches = 0.02 + 0.1 * len(cards) if is_numbered else max(0.125, 0.028 * len(cards))
    low, high = rows[["value", "low"]].min().min(), rows[["value", "high"]].max().max()
    bests = rows.groupby("series")["value"].max()
    room = 0.25 if is_numbered else 0.05 if (rows["status"] == "ok").all() else 0.45

    def draw(axes: Axes) -> None:
        for lane, (series, own) in enumerate(cards):
            # Each card has a lane of its own, so that equal rates do not hide each other.
            places = own["name"].map(names.index) + (lane - (len(cards) - 1) / 2) * 0.8 / len(cards)
            look: Look = looks.cards[series.name] | {"ls": "", "ms": 3}
            axes.plot(own["value"], places, **look)
            marks.intervals(axes, places, own, look["color"], upright=False, is_warm=is_warm)
            if is_numbered:
                _write_figures(axes, own, places, look["color"])
        if len(cards) > 1:  # bands keep a rung's lanes together
            axes.grid(axis="y", visible=False)
            for place in range(0, len(names), 2):
                axes.axhspan(place - 0.5, place + 0.5, color="0.955", lw=0, zorder=0)
        if not is_numbered:
            _write_gaps(axes, rows, names)
        if bests.max() > _WIDEST_LINEAR * bests.min():
            scales.log_axis(axes.xaxis, low / 1.5, high * (high / low) ** room)
        else:
            scales.linear_axis(axes.xaxis, high * (1 + room) if high > 0 else 1)

    keys = {series.name: looks.cards[series.name] | {"ls": ""} for series, _ in cards}
    return Panel(title, rows, draw, keys, height=rung_inches * len(names), names=names)
