"""The two old reports again, with the reader's cards beside theirs."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from matmark.records.rates import significant
from matmark.report import published
from matmark.report.figures import plots
from matmark.report.figures.chart import Chart, Panels
from matmark.report.view import View
from matmark.report.words import listed

_MOST_WITH_BARS = 3  # of the reader's cards
_RATES, _GAINS = "Rate at the largest size", "Gain over PEDANTIC, and the error"
_ERRORS = "The error is relative, against double. The report's MSE covers one element, and cannot be compared with it."


def _height(rows: pd.DataFrame) -> float:
    return 0.1 * rows["name"].nunique() * (rows["series"].nunique() + 0.3)


def _with_bars(rows: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    own = rows.loc[~rows["is_old"], "series"].unique()
    notes = [f"The bars show {_MOST_WITH_BARS} of {len(own)} devices; figure_devices chooses."]
    return rows[~rows["series"].isin(own[_MOST_WITH_BARS:])], notes if len(own) > _MOST_WITH_BARS else []


def a5000(view: View) -> Iterator[Chart]:
    if (rows := published.of_the_readers_cards(view, "gemm")).empty:
        return

    def draw(own: pd.DataFrame, axes: Axes) -> None:
        if (panel := own["panel"].iloc[0]) in (_RATES, _GAINS):
            plots.bars(view, own, axes, room=0.55 if panel == _GAINS else 0.35)
            axes.set_xlabel("Times PEDANTIC's rate" if panel == _GAINS else "TFLOP/s, warm, and times the A5000's")
        else:
            chosen = rows["series"] == own["series"].iloc[0]
            ratios, texts = (published.by_size(rows, chosen, column) for column in ("ratio", "cell"))
            shades = ratios.astype(float).apply(np.log2).fillna(0).where(texts.notna())
            plots.heatmap(shades, axes, annot=texts, fmt="", vmin=-9, vmax=9, cmap="PuOr")
            axes.set_xlabel("Size")

    largest, notes = _with_bars(published.at_largest_size(rows))
    tflops, is_old = largest["warm_gflops"] / 1e3, largest["is_old"]
    ratios = ("  = " + largest["times"]).mask(is_old, "")
    rates = largest.assign(panel=_RATES, value=tflops, label=tflops.map(significant) + ratios)
    printed = largest["mse_printed"].astype(float).map(", MSE {:.1g} as printed".format, na_action="ignore")
    errors = largest["rel_error"].astype(float).map(", error {:.0e}".format, na_action="ignore")
    errors = errors.astype(object).where(errors.notna(), printed.astype(object).fillna("")).astype(str)
    labels = largest["gain"].map("{:.1f}×".format) + largest["ran_other"].map({True: "†", False: ""}) + errors
    gains = largest.assign(panel=_GAINS, value=largest["gain"], label=labels).query("mode != 'PEDANTIC' and gain > 0")
    sizes = rows.assign(panel=rows["series"] + " over the A5000, at each size")[~rows["is_old"]]
    every = pd.concat([rates, gains, sizes], ignore_index=True)
    panels = Panels(draw, height=_height, notes=published.notes)
    notes += [f"The bars are of {listed(list((largest['precision'] + ' at ' + largest['size']).unique()))}.", _ERRORS]
    columns = ("mode", "m", "n", "k", "warm_gflops", "ratio", "gain", "rel_error", "mse", "mse_printed", "arithmetic")
    yield Chart("a5000", "The A5000's GEMM report", every, columns, panels, notes)


def pwtk(view: View) -> Iterator[Chart]:
    if (rows := published.of_the_readers_cards(view, "spmv")).empty:
        return

    def draw(own: pd.DataFrame, axes: Axes) -> None:
        is_first = own["panel"].iloc[0] != "GB/s"
        plots.bars(view, own, axes, room=0.52 if is_first else 0.3)
        axes.tick_params(labelleft=axes.get_subplotspec().is_first_col())  # type: ignore[union-attr]
        axes.set_xlabel("GFLOP/s, warm" if is_first else "GB/s, warm")
        for handle in axes.get_legend_handles_labels()[0]:
            if handle.get_label() in set(own.loc[own["is_stand_in"], "series"]):
                handle.set_label(f"{handle.get_label()} on a stand-in")

    def panel(title: str, rates: "pd.Series[float]", as_printed: str, suffix: "pd.Series[str] | str") -> pd.DataFrame:
        labels = rates.map(as_printed.format).where(rows["is_old"], rates.map(significant) + suffix)
        is_named = rows["is_old"] & (rows["kernel"] == rows["kernel"].iloc[0])  # their bars may be too short to tell
        return rows.assign(panel=title, value=rates, label=labels.mask(is_named, labels + "  " + cards))

    rows, notes = _with_bars(rows)
    cards = rows["model"].str.split().str[-1]
    gflops = panel("GFLOP/s, and times the TITAN's", rows["warm_gflops"], "{:.2f}", "  " + rows["times"])
    every = pd.concat([gflops, panel("GB/s", rows["warm_gbps"], "{:.1f}", "")], ignore_index=True)
    title = "CUSP's SpMV on pwtk" + (", beside a stand-in" if rows["is_stand_in"].any() else "")
    notes.append("GB/s counts bytes as CUSP does, which can exceed a card's peak.")
    columns = ("matrix", "is_stand_in", "warm_gflops", "warm_gbps", "ratio")
    yield Chart("pwtk", title, every, columns, Panels(draw, width=1.2, height=_height, notes=published.notes), notes)
