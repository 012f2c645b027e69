"""The shapes of a named set, or of a user's file, against the roofline of the card's measured limits."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.records.rates import significant
from matmark.report.figures import plots, style
from matmark.report.figures.chart import Chart, Panels
from matmark.report.peaks import Peaks, least_bytes
from matmark.report.shape_sets import by_set
from matmark.report.tables import natural_order
from matmark.report.view import View

_USUAL_MODES = "", "NORMAL"


def _rows(view: View) -> pd.DataFrame:
    """With each case's `intensity`, its roof, and its `set`. A shape of two sets has a row for each."""
    records = sorted((each for each in view.records if each.case.suite == "gemm"), key=natural_order)
    peaks, places, parts = Peaks(view.records), {id(each): place for place, each in enumerate(records)}, []
    rows = view.frame("gemm").set_index("table_row")
    for series in view.series:
        own = [
            each
            for each in records
            if (each.run, each.device, each.card.model) == (series.run, series.device, series.model)
        ]
        for name, members in by_set(own):
            roofs = pd.DataFrame([peaks.roof(each) or (None, None) for each in members], dtype=float).to_numpy()
            part = rows.loc[[places[id(each)] for each in members]]
            intensity = 2 * part["work"] / [least_bytes(each.case) for each in members]
            parts.append(part.assign(set=name, intensity=intensity, roof_gflops=roofs[:, 0], roof_gbps=roofs[:, 1]))
    return view.only_drawn(pd.concat(parts, ignore_index=True)) if parts else rows[:0]


def _draw_roofs(rows: pd.DataFrame, axes: Axes, left: float, right: float) -> list[float]:
    """Returns the lowest and highest rates that they reach."""
    if (roofs := rows.dropna(subset="roof_gflops").drop_duplicates("roof_gflops")).empty:
        return []
    unit, gbps = (rows["value"] / rows["gflops"]).max(), roofs["roof_gbps"].max()
    for gflops in roofs["roof_gflops"]:
        axes.plot(
            [left, max(left, gflops / gbps), right],
            [unit * min(left * gbps, gflops), *[unit * gflops] * 2],
            color=style.GREY,
            lw=0.7,
        )
    peaks = [f"{name} {significant(unit * gflops)}" for name, gflops in roofs[["arithmetic", "roof_gflops"]].to_numpy()]
    text = "\n".join(["Roofs", *peaks, f"{significant(gbps)} GB/s"])
    axes.text(0.97, 0.04, text, transform=axes.transAxes, ha="right", va="bottom", size=style.SMALL_POINTS)
    return [unit * min(left * gbps, roofs["roof_gflops"].min()), unit * roofs["roof_gflops"].max()]


def shapes(view: View) -> Iterator[Chart]:
    def draw(rows: pd.DataFrame, axes: Axes) -> None:
        points = rows.dropna(subset="value")
        ridge = (points["roof_gflops"] / points["roof_gbps"]).fillna(points["intensity"])
        left, right = min(points["intensity"].min(), ridge.min()) / 2, 2 * max(points["intensity"].max(), ridge.max())
        rates = [*points["value"], *_draw_roofs(points, axes, left, right)]
        by_mode = {
            name: style.mode_colour(mode)
            for name, mode in points[["name", "mode"]].to_numpy()
            if mode not in _USUAL_MODES
        }
        looks = {"palette": style.kernel_looks(view, points)["palette"] | by_mode, "markers": style.PRECISION_MARKERS}
        sns.scatterplot(points, x="intensity", y="value", hue="name", style="precision", s=10, lw=0, **looks, ax=axes)
        for key in (each for each in axes.lines if each.get_label() in looks["palette"]):
            key.set(marker="", ls="-", lw=3)  # a marker stands for a precision
        plots.scale(axes.xaxis, left, right)
        plots.scale(axes.yaxis, min(rates) / 1.5, max(rates) * 1.5)

    def notes(rows: pd.DataFrame) -> list[str]:
        lacks_roof = (rows["roof_gflops"].isna() & (rows["status"] == "ok") & (rows["mode"] != "")).any()
        return ["Some cases have no roof: the suite `limits` has not measured it."] * bool(lacks_roof)

    if (rows := _rows(view)).empty:
        return
    rows, unit = plots.with_rates(rows)
    rows["name"] = rows["name"].mask(~rows["mode"].isin(_USUAL_MODES), rows["name"] + " " + rows["mode"])
    rows["panel"] = rows["series"] + ", " + rows["set"] + ", " + rows["operands"] + " operands"
    rows["case"] = rows["name"] + " " + rows["precision"] + " " + rows["size"]
    columns = "set", "mode", "m", "n", "k", "transposes", "operands", "intensity", "gflops", "gbps", "peak_share"
    panels = Panels(draw, "FLOP for each byte", unit, height=2.1, notes=notes)
    yield Chart("shapes", "GEMM shapes against the roofline", rows, (*columns, *plots.TIME_COLUMNS), panels)
