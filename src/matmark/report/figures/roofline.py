"""Kernels against a card's measured bandwidth and multiply-add rates."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from matmark.records.case import size_label
from matmark.records.precision import PRECISIONS
from matmark.records.rates import significant
from matmark.report.figures import marks, scales, style
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import GREY, SMALL_POINTS, Look, Looks
from matmark.report.view import View
from matmark.report.words import listed

_LEAST_WORK = 256**3  # a smaller product only shows what a launch costs


def _points(view: View) -> pd.DataFrame:
    """With the limits' own rows, whose `intensity` is empty."""
    dense, sparse, batched, limits = map(view.frame, ("xgemm", "spmv", "batched", "limits"))
    dense = dense[dense["kernel"].isin(["xgemm", "cublas", "numpy"]) | dense["plugin"].notna()]
    m, n, k = (dense[side].astype(float) for side in "mnk")
    value_bytes = dense["precision"].map(lambda name: PRECISIONS[name].value_bytes).astype(float)
    dense = dense.assign(
        intensity=2 * m * n * k / ((m * k + k * n + m * n) * value_bytes),
        problem=[size_label(*shape) for shape in zip(dense["m"], dense["n"], dense["k"], strict=True)],
    )[m * n * k >= _LEAST_WORK]
    sparse, batched = sparse[sparse["kernel"] == "auto"], batched[batched["kernel"] == "fused"]
    parts = {
        "limits": limits.assign(intensity=float("nan"), problem=""),
        "xgemm": dense,
        "spmv": sparse.assign(
            intensity=sparse["gflops"] / sparse["moved_gbps"], problem=sparse["title"], gbps=sparse["moved_gbps"]
        ),
        "batched": batched.assign(intensity=batched["gflops"] / batched["gbps"], problem=batched["batch"].astype(str)),
    }
    return pd.concat(
        [part.assign(suite=suite) for suite, part in parts.items() if len(part)] or [limits], ignore_index=True
    )


def _panel(title: str, rows: pd.DataFrame, looks: Looks, scale: float) -> Panel:
    untimed = rows[(rows["status"] != "ok") & (rows["suite"] != "limits")]
    rows = scales.with_bounds(rows[rows["status"] == "ok"], "gflops", scale)
    bandwidth = scale * rows.loc[rows["kernel"] == "copy", "gbps"].max()
    peaks = rows[rows["kernel"] == "fma"].groupby("precision")["value"].max()
    points = rows[rows["intensity"].notna()].astype({"intensity": float})
    left, right = min([0.08, *points["intensity"] / 2]), max([30 * peaks.max() / bandwidth, *points["intensity"] * 2])
    kernels = {
        name: looks.kernel(kernel, name)["color"] for kernel, name in zip(points["kernel"], points["name"], strict=True)
    }

    def draw(axes: Axes) -> None:
        for precision, peak in peaks.items():
            axes.plot([left, peak / bandwidth, right], [left * bandwidth, peak, peak], color=GREY, lw=0.7)
            axes.annotate(
                f"{precision} {significant(peak)}", (peak / bandwidth, peak), (-3, 0), textcoords="offset points",
                ha="right", va="bottom", size=SMALL_POINTS, color=GREY,
            )  # fmt: skip
        text = f"copy {significant(bandwidth / scale)} GB/s"
        axes.text(0.98, 0.02, text, transform=axes.transAxes, ha="right", va="bottom", size=SMALL_POINTS, color=GREY)
        for (name, precision), own in points.groupby(["name", "precision"]):
            axes.plot(
                own["intensity"],
                own["value"],
                style.PRECISION_MARKERS[str(precision)],
                color=kernels[name],
                ms=3,
                mec="white",
                mew=0.25,
            )
            axes.vlines(own["intensity"], own["low"], own["high"], colors=kernels[name], linewidths=0.6)
        scales.log_axis(axes.xaxis, left, right, 6)
        rates = [left * bandwidth, *peaks, *points["value"]]
        scales.log_axis(axes.yaxis, min(rates) / 1.5, max(rates) * 2, 6)

    keys: dict[str, Look] = {
        name: {"color": colour, "lw": 4, "solid_capstyle": "butt"} for name, colour in kernels.items()
    }
    keys |= marks.precision_keys(points)
    is_above = points["value"] > points["precision"].map(peaks).astype(float)
    notes = ["A flat roof is for plain multiply-adds, which tensor cores can pass."] * bool(is_above.any())
    if gaps := [f"{row.name} {row.precision} {row.problem} ({row.status})" for row in untimed.itertuples()]:
        notes.append(f"No time on {title} for {listed(gaps, 3)}.")
    return Panel(title, rows, draw, keys, 2.1, notes=notes)


def roofline_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    points = _points(view)
    unit, scale = scales.rate_unit(points["gflops"])
    panels = [
        _panel(series.name, rows, looks, scale)
        for series, rows in view.by_series(points)
        if {"copy", "fma"} <= set(rows.loc[(rows["suite"] == "limits") & (rows["status"] == "ok"), "kernel"])
    ]
    columns = ("suite", "problem", "intensity", "gflops", "gbps", *marks.TIME_COLUMNS)
    layout = Layout("roofline", "Roofline of the measured limits", "FLOP for each byte", unit, 3, columns)
    return sheets("roofline", layout, panels, view)
