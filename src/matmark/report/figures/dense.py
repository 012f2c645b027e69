"""Dense products: rate against size for the vendor's GEMM and for xgemm, and speed against error."""

import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.records.case import size_label
from matmark.records.precision import PRECISIONS
from matmark.report.arithmetic import other_arithmetic_notes
from matmark.report.figures import plots, style
from matmark.report.figures.chart import Chart, Panels
from matmark.report.view import View

_RATES = ("m", "n", "k", "transposes", "operands", "gflops", *plots.TIME_COLUMNS, "arithmetic")
_FORMAT_MARKERS = {"ran fp64": "D", "ran fp32": "o", "ran tf32": "s", "ran fp16": "^", "ran bf16": "v", "ran fp8": "P"}
_IN_TWO_PRECISIONS = "tuned", "cublas_emulated"
_ONE_SCALE = 20  # cards that differ by less share it


def _against_size(rows: pd.DataFrame, axes: Axes, top: float, **looks: Any) -> None:
    """Sizes stand side by side in order of work, since an M×N×K has no place on a scale of N."""
    sizes = list(rows.sort_values(["work", "m", "n"])["size"].unique())
    placed = plots.with_ends(rows.assign(place=rows["size"].map(sizes.index)))
    sns.lineplot(placed, x="place", y="value", err_style="bars", mew=0, **plots.INTERVAL, **looks, ax=axes)
    step = math.ceil(len(sizes) / 8)
    axes.set_xticks(range(0, len(sizes), step), sizes[::step], rotation=40, ha="right", rotation_mode="anchor")
    plots.scale(axes.yaxis, 0, 1.08 * top)


def _operands(rows: pd.DataFrame) -> "pd.Series[str]":
    """For a panel's title. Rates on different operands never share a panel."""
    return (", " + rows["operands"] + " operands").where(rows["operands"] != "report", "")


def _sides(rows: pd.DataFrame) -> "pd.Series[str]":
    return pd.Series(map(size_label, rows["m"], rows["n"], rows["k"]), rows.index, str)


def gemm(view: View) -> Iterator[Chart]:
    rows = view.drawn("gemm").query("mode != '' and (operands == 'report' or m == n == k)")
    libraries = rows.sort_values("time_ms", kind="stable").drop_duplicates(["series", "precision", "mode", "size"])
    rows, unit = plots.with_rates(libraries.sort_index(), may_be_warm=True)  # the faster of cuBLAS and cuBLASLt
    rows = rows.assign(panel=rows["series"] + _operands(rows), name=rows["precision"] + " " + rows["mode"])
    is_unusual = rows["transposes"] != rows["precision"].map(lambda name: PRECISIONS[name].transposes)
    rows = rows.assign(size=_sides(rows), name=rows["name"].mask(is_unusual, rows["name"] + " " + rows["transposes"]))
    rows["case"] = rows["name"] + " " + rows["size"] + " on " + rows["series"]
    tops = rows.groupby("panel")[["value", "high"]].max().max(axis=1)

    def draw(own: pd.DataFrame, axes: Axes) -> None:
        looks = {}
        for name, mode, precision in own[["name", "mode", "precision"]].to_numpy():
            dashes = "" if mode == "NORMAL" else (3, 1.5)
            looks[name] = style.mode_colour(mode), style.PRECISION_MARKERS[precision], dashes
        _against_size(own, axes, tops[tops <= _ONE_SCALE * own["value"].max()].max(), **style.by("name", looks))

    panels = Panels(draw, "Size", unit, width=1.6, height=1.7, notes=other_arithmetic_notes)
    yield Chart("gemm", "The vendor's GEMM", rows, ("mode", *_RATES, "warm_gflops"), panels)


def xgemm(view: View) -> Iterator[Chart]:
    def draw(own: pd.DataFrame, axes: Axes) -> None:
        _against_size(own, axes, own[["value", "high"]].max().max(), **style.kernel_looks(view, own))

    rows, unit = plots.with_rates(view.drawn("xgemm"))
    rows["panel"] = rows["series"] + ", " + rows["precision"]
    sizes = (" " + rows["size"]).where(rows.groupby(["panel", "name"])["value"].transform("count") > 0, "")
    rows["case"] = rows["name"] + " " + rows["precision"] + sizes + " on " + rows["series"]
    yield Chart("xgemm", "xgemm beside its peers", rows, _RATES, Panels(draw, "Size", unit, width=1.6, height=1.5))


def on_frontier(errors: "pd.Series[float]", rates: "pd.Series[float]") -> list[bool]:
    """Those than which nothing is at once as accurate and faster, or as fast and more accurate."""
    return [
        not ((errors <= error) & (rates >= rate) & ((errors < error) | (rates > rate))).any()
        for error, rate in zip(errors, rates, strict=True)
    ]


def gemm_error(view: View) -> Iterator[Chart]:
    def draw(own: pd.DataFrame, axes: Axes) -> None:
        own = own.dropna(subset="value").sort_values("value")
        (colour,) = style.card_looks(view, own)["palette"].values()
        points: dict[str, Any] = {"x": "rel_error", "y": "value", "color": colour, "ax": axes}
        sns.lineplot(own[own["on_frontier"]], drawstyle="steps-post", estimator=None, lw=0.7, **points)
        formats = ("ran " + own["arithmetic"].astype(str)).where(lambda each: each.isin(_FORMAT_MARKERS), "not probed")
        sns.scatterplot(own, style=formats, markers=_FORMAT_MARKERS | {"not probed": "X"}, s=18, zorder=3, **points)
        for rank, row in enumerate(own.to_dict("records")):  # in a column, since several modes often give one point
            leader = {"arrowstyle": "-", "color": "0.75", "lw": 0.4, "relpos": (0, 0.5)}
            place = {"xytext": (1.06, (rank + 0.5) / len(own)), "textcoords": "axes fraction", "arrowprops": leader}
            plots.label(axes, row["name"], row["rel_error"], row["value"], **place)
        plots.scale(axes.xaxis, own["rel_error"].min() / 10, own["rel_error"].max() * 10, 4)
        plots.scale(axes.yaxis, own["value"].min() / 1.5, own["value"].max() * 1.5)

    rows, unit = plots.with_rates(view.drawn("gemm"))
    is_known = rows["rel_error"].astype(float) > 0
    rows = rows.assign(panel=rows["series"] + ", size " + _sides(rows) + _operands(rows), on_frontier=False)
    rows["cases"] = (rows["kernel"] + rows["precision"] + rows["mode"]).groupby(rows["panel"]).transform("nunique")
    fullest = rows[is_known].sort_values(["cases", "work"]).drop_duplicates(["series", "operands"], keep="last")
    rows = rows[rows["panel"].isin(fullest["panel"]) & (is_known | (rows["status"] != "ok"))].astype(
        {"rel_error": float}
    )
    names = (rows["precision"] + " " + rows["mode"]).where(rows["mode"] != "", rows["kernel"])
    names = names.mask(rows["kernel"].isin(_IN_TWO_PRECISIONS), names + " " + rows["precision"])
    names = names.mask(rows["kernel"] == "cublaslt", names + " (Lt)")
    names = names.mask(
        rows.groupby(["panel", names])["transposes"].transform("nunique") > 1, names + " " + rows["transposes"]
    )
    rows = rows.assign(name=names, case=names)
    for _, own in rows.dropna(subset="value").groupby("panel"):
        rows.loc[own.index, "on_frontier"] = on_frontier(own["rel_error"], own["value"])
    columns, panels = (
        ("mode", *_RATES, "rel_error", "on_frontier"),
        Panels(draw, "Relative error", unit, height=1.8, axes_share=0.75),
    )
    notes = ["The line joins those that nothing beats on both. Rounding the inputs to their precision is not counted."]
    notes += ["Lt is cuBLASLt."] * bool((rows["kernel"] == "cublaslt").any())
    yield Chart("gemm-error", "Speed against error", rows, columns, panels, notes)
