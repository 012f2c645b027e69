"""GFLOP/s against size: the vendor's GEMM beside the published card, and xgemm beside its peer."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from matmark.records.case import MODES, PRECISIONS, size_label
from matmark.records.record import PUBLISHED_RUN
from matmark.report import style
from matmark.report.style import Cards


def _placed(frame: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
    """Sizes stand side by side in order of work, since an M×N×K has no place on a scale of N."""
    shapes = list(zip(frame["m"], frame["n"], frame["k"], strict=True))
    ordered = sorted(set(shapes), key=lambda shape: (shape[0] * shape[1] * shape[2], shape))
    return frame.assign(place=[ordered.index(shape) for shape in shapes]), [size_label(*shape) for shape in ordered]


def _lines(axes: Axes, rows: pd.DataFrame, rate: str, cards: Cards, sizes: list[str], title: str) -> None:
    looks: dict[str, Any] = {"dashes": {False: "", True: (3, 2)}, "markers": {False: "o", True: "s"}}
    sns.lineplot(
        rows, x="place", y=rate, hue="series", style="dashed", palette=cards.colours, estimator=None, legend=False,
        ax=axes, **looks,
    )  # fmt: skip
    crowded = sum(map(len, sizes)) > 24
    axes.set_xticks(range(len(sizes)), sizes, rotation=45 * crowded, ha="right" if crowded else "center")
    axes.set(yscale="log", title=title, xlabel="", ylabel="", xlim=(-0.4, len(sizes) - 0.6))


def _label(all_axes: list[Axes], columns: int) -> None:
    for index, axes in enumerate(all_axes):
        style.log_ticks(axes.yaxis)
        axes.set(ylabel="GFLOP/s" * (index % columns == 0), xlabel="Size" * (index >= len(all_axes) - columns))


def gemm_figure(measured: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(measured.assign(dashed=measured["run"] == PUBLISHED_RUN))
    pairs = [(precision, mode) for precision in PRECISIONS for mode in MODES]
    parts = {pair: frame[(frame["precision"] == pair[0]) & (frame["mode"] == pair[1])] for pair in pairs}
    parts = {pair: rows for pair, rows in parts.items() if len(rows)}
    handles = [*cards.handles(frame), style.key("measured", marker="o"), style.key("published", marker="s", ls="--")]
    figure, all_axes = style.panels(len(parts), 3, 1.9, len(handles), sharey=True)
    for axes, (pair, rows) in zip(all_axes, parts.items(), strict=True):
        _lines(axes, rows, "warm_gflops", cards, sizes, " ".join(pair))
    _label(all_axes, 3)
    return style.finish(figure, "GEMM by cuBLAS, or on a CPU by NumPy: mean of launches queued back to back", handles)


def xgemm_figure(measured: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(measured.assign(dashed=measured["kernel"] != "xgemm"))
    parts = {precision: rows for precision in PRECISIONS if len(rows := frame[frame["precision"] == precision])}
    peer = style.key("peer: cuBLAS, or on a CPU NumPy", marker="s", ls="--")
    handles = [*cards.handles(frame), style.key("xgemm (OpenCL)", marker="o"), peer]
    figure, all_axes = style.panels(len(parts), 2, 2.8, len(handles), sharey=True)
    for axes, (precision, rows) in zip(all_axes, parts.items(), strict=True):
        _lines(axes, rows, "gflops", cards, sizes, precision)
    _label(all_axes, 2)
    return style.finish(figure, "xgemm beside its peer: median of launches on a cold cache", handles)
