"""Kernels against a card's measured bandwidth and multiply-add rates."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.records.precision import PRECISIONS, VALUE_BYTES
from matmark.records.rates import significant
from matmark.report.figures import plots, style
from matmark.report.figures.chart import Chart, Panels
from matmark.report.view import View

_LEAST_WORK = 256**3  # a smaller product only shows what a launch costs
_KERNELS = ("xgemm", "cublas", "cublaslt", "numpy", "auto", "fused")


def _points(view: View) -> pd.DataFrame:
    """With the limits' own rows, whose `intensity` is empty."""
    dense, sparse, batched = map(view.drawn, ("xgemm", "spmv", "batched"))
    dense = dense[(dense["kernel"].isin(_KERNELS) | dense["plugin"].notna()) & (dense["work"] >= _LEAST_WORK)]
    b, a, c = (dense["work"] / dense[side].astype(float) for side in "mnk")
    given = dense["precision"].map(lambda name: PRECISIONS[name].value_bytes).astype(float)
    result = dense["precision"].map(lambda name: VALUE_BYTES[PRECISIONS[name].result_dtype]).astype(float)
    parts = {
        "limits": view.frame("limits").assign(problem=""),
        "xgemm": dense.assign(intensity=2 * dense["work"] / ((a + b) * given + c * result), problem=dense["size"]),
        "spmv": sparse.assign(gbps=sparse["moved_gbps"], problem=sparse["title"]).query("kernel == 'auto'"),
        "batched": batched.assign(problem=batched["batch"].astype(str)).query("kernel == 'fused'"),
    }
    rows = pd.concat([part.assign(suite=suite) for suite, part in parts.items()], ignore_index=True)
    rows["intensity"] = rows["intensity"].fillna(rows["gflops"].astype(float) / rows["gbps"].astype(float))
    rows = rows[(rows["suite"] != "limits") | (rows["status"] == "ok")]
    rows = rows[rows.groupby("series")["kernel"].transform(lambda names: {"copy", "fma"} <= set(names)).astype(bool)]
    return rows.assign(panel=rows["series"], case=rows["name"] + " " + rows["precision"] + " " + rows["problem"])


def roofline(view: View) -> Iterator[Chart]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        gbps, points = rows.query("kernel == 'copy'")["gbps"].max(), rows.dropna(subset=["intensity", "value"])
        peaks = rows.query("kernel == 'fma'").groupby("precision")["value"].max()
        slope = gbps * (rows["value"] / rows["gflops"]).max()
        left, right = min([0.08, *points["intensity"] / 2]), max([30 * peaks.max() / slope, *points["intensity"] * 2])
        for precision, peak in peaks.items():
            axes.plot([left, peak / slope, right], [left * slope, peak, peak], color=style.GREY, lw=0.7)
            plots.label(axes, f"{precision} {significant(peak)}", peak / slope, peak, ha="right", xytext=(-5, 2))
        plots.label(axes, f"copy {significant(gbps)} GB/s", 0.96, 0.05, xycoords="axes fraction", ha="right")
        if len(points):
            looks = {"palette": style.kernel_looks(view, points)["palette"], "markers": style.PRECISION_MARKERS}
            sns.scatterplot(points, x="intensity", y="value", hue="name", style="precision", s=14, **looks, ax=axes)
            for key in (each for each in axes.lines if each.get_label() in looks["palette"]):
                key.set(marker="", ls="-", lw=3)  # a marker stands for a precision
        rates = [left * slope, *peaks, *points["value"]]
        plots.scale(axes.xaxis, left, right)
        plots.scale(axes.yaxis, min(rates) / 1.5, max(rates) * 2)

    every, unit = plots.with_rates(_points(view))
    columns = ("suite", "problem", "intensity", "gflops", "gbps", *plots.TIME_COLUMNS)
    notes = ["A flat roof is for plain multiply-adds, which tensor cores can pass."]
    panels = Panels(draw, "FLOP for each byte", unit, height=2.1)
    yield Chart("roofline", "Roofline of the measured limits", every, columns, panels, notes)
