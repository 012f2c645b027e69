"""Speed against error for every way of multiplying on a card, with the frontier marked."""

import itertools
from collections.abc import Iterator
from functools import partial
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.transforms import Bbox

from matmark.records.case import size_label
from matmark.report.figures import marks, scales
from matmark.report.figures.lettering import width_inches
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import SMALL_POINTS, Look, Looks
from matmark.report.view import View
from matmark.report.words import listed

_MARKERS = {"fp64": "D", "fp32": "o", "tf32": "s", "fp16": "^", "bf16": "v"}
_OFFSETS = [(side * 5, rise) for rise in (5, -5, 13, -13, 21, -21, 29, -29, 37, -37) for side in (1, -1)]  # in points


def on_frontier(errors: "pd.Series[float]", rates: "pd.Series[float]") -> list[bool]:
    """Those than which nothing is at once as accurate and faster, or as fast and more accurate."""
    return [
        not ((errors <= error) & (rates >= rate) & ((errors < error) | (rates > rate))).any()
        for error, rate in zip(errors, rates, strict=True)
    ]


def _name(row: dict[Any, Any]) -> str:
    return f"{row['precision']} {row['mode']}".replace("single FAST", "FAST") if row["mode"] else str(row["kernel"])


def _name_points(axes: Axes, rows: pd.DataFrame) -> None:
    """Each label takes the nearest free place, since several modes often give one point. All is in points."""
    scale = 72 / axes.figure.dpi
    points = axes.transData.transform(rows[["rel_error", "value"]].to_numpy(float)) * scale
    frame, taken = Bbox(axes.bbox.get_points() * scale), [Bbox.from_bounds(x - 2.5, y - 2.5, 5, 5) for x, y in points]
    steps = sorted(map(tuple, points[rows["on_frontier"].to_numpy()]))
    for (left, low), (right, high) in itertools.pairwise(steps):
        taken += [
            Bbox.from_extents(left, low - 0.3, right, low + 0.3),
            Bbox.from_extents(right - 0.3, low, right + 0.3, high),
        ]
    for row, (x, y) in zip(rows.to_dict("records"), points, strict=True):
        name = _name(row)
        width = 72 * width_inches(name, SMALL_POINTS)
        boxes = {
            (across, up): Bbox.from_bounds(x + across - width * (across < 0), y + up - 3.6, width, 7.2)
            for across, up in _OFFSETS
        }
        inside = [
            each for each, box in boxes.items() if frame.contains(box.x0, box.y0) and frame.contains(box.x1, box.y1)
        ]
        offset = min(inside or _OFFSETS, key=lambda each: boxes[each].count_overlaps(taken))
        taken.append(boxes[offset])
        point = row["rel_error"], row["value"]
        axes.annotate(
            name,
            point,
            offset,
            textcoords="offset points",
            va="center",
            ha="left" if offset[0] > 0 else "right",
            size=SMALL_POINTS,
        )
        leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.4, "shrinkA": 0}
        axes.annotate("", point, offset, textcoords="offset points", arrowprops=leader)


def _draw(rows: pd.DataFrame, colour: str, axes: Axes) -> None:
    frontier = rows[rows["on_frontier"]].sort_values("rel_error")
    axes.plot(frontier["rel_error"], frontier["value"], drawstyle="steps-post", color=colour, lw=0.7)
    for row in rows.to_dict("records"):
        face = colour if row["on_frontier"] else "white"
        axes.plot(row["rel_error"], row["value"], _MARKERS.get(row["arithmetic"], "X"), color=colour, mfc=face)
    marks.intervals(axes, rows["rel_error"], rows, colour)
    scales.log_axis(axes.xaxis, rows["rel_error"].min() / 10, rows["rel_error"].max() * 1e5, 6)
    scales.log_axis(
        axes.yaxis, rows["low"].fillna(rows["value"]).min() / 1.7, rows["high"].fillna(rows["value"]).max() * 1.5
    )
    axes.xaxis.set_major_formatter(
        lambda value, _: f"{value:.0e}".replace("e-0", "e-") if value < 0.01 else f"{value:g}"
    )
    _name_points(axes, rows.sort_values("value", ascending=False))


def error_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    unit, scale = scales.rate_unit(view.frame("gemm")["gflops"])
    rows = scales.with_bounds(view.frame("gemm"), "gflops", scale)
    panels = []
    for series, asked in view.by_series(rows):
        own = asked[(asked["status"] == "ok") & (asked["rel_error"].astype(float) > 0)]
        work = own["m"].astype(float) * own["n"] * own["k"]
        for shape, largest in own[work == work.max()].groupby(["m", "n", "k"]):
            part = largest.assign(on_frontier=on_frontier(largest["rel_error"], largest["value"]))
            others = asked[(asked[["m", "n", "k"]] == list(shape)).all(axis=1) & (asked["status"] != "ok")]
            gaps = [f"{_name(row)} ({row['status']})" for row in others.to_dict("records")]
            notes = [f"No time on {series.name} for {listed(gaps)}."] * bool(gaps)
            keys: dict[str, Look] = {
                f"ran {name}": {"marker": marker, "ls": ""}
                for name, marker in _MARKERS.items()
                if name in set(part["arithmetic"])
            }
            keys |= {} if part["arithmetic"].isin(_MARKERS).all() else {"not probed": {"marker": "X", "ls": ""}}
            keys |= {"the frontier": {"lw": 0.7}, "not on it": {"marker": "o", "mfc": "white", "ls": ""}}
            title = f"{series.name}, size {size_label(*shape)}"
            panels.append(
                Panel(title, part, partial(_draw, part, looks.cards[series.name]["color"]), keys, 2.1, notes=notes)
            )
    columns = ("mode", "m", "n", "k", "rel_error", "gflops", *marks.TIME_COLUMNS, "arithmetic", "on_frontier")
    return sheets(
        "gemm-error", Layout("gemm-error", "Speed against error", "Relative error", unit, 3, columns), panels, view
    )
