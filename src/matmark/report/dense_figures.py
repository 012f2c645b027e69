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
    frame = frame.assign(place=[ordered.index(shape) for shape in shapes], gap=frame["status"] != "ok")
    # A line ends at a size that has no time, and where the kernel's version changes.
    gaps = frame.groupby(["run", "device", "kernel", "precision"])["gap"].cumsum()
    frame["stretch"] = gaps.astype(str) + frame["source_hash"].fillna("") + frame["driver"].fillna("")
    return frame[~frame["gap"]], [size_label(*shape) for shape in ordered]


def _lines(axes: Axes, rows: pd.DataFrame, rate: str, cards: Cards, sizes: list[str], title: str) -> None:
    looks: dict[str, Any] = {"dashes": {False: "", True: (3, 2)}, "markers": {False: "o", True: "s"}}
    sns.lineplot(
        rows, x="place", y=rate, hue="series", style="dashed", palette=cards.colours, estimator=None, legend=False,
        units="stretch", ax=axes, **looks,
    )  # fmt: skip
    crowded = sum(map(len, sizes)) > 24
    axes.set_xticks(range(len(sizes)), sizes, rotation=45 * crowded, ha="right" if crowded else "center")
    axes.set(yscale="log", title=title, xlabel="", ylabel="", xlim=(-0.4, len(sizes) - 0.6))


def _label(all_axes: list[Axes], columns: int) -> None:
    for index, axes in enumerate(all_axes):
        style.log_ticks(axes.yaxis)
        axes.set(ylabel="GFLOP/s" * (index % columns == 0), xlabel="Size" * (index >= len(all_axes) - columns))


def gemm_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(rows.assign(dashed=rows["run"] == PUBLISHED_RUN))
    pairs = [(precision, mode) for precision in PRECISIONS for mode in MODES]
    parts = {pair: frame[(frame["precision"] == pair[0]) & (frame["mode"] == pair[1])] for pair in pairs}
    parts = {pair: part for pair, part in parts.items() if len(part)}
    handles = [*cards.handles(frame), style.key("measured", marker="o"), style.key("published", marker="s", ls="--")]
    figure, all_axes = style.panels(len(parts), 3, 1.9, len(handles), sharey=True)
    for axes, (pair, part) in zip(all_axes, parts.items(), strict=True):
        _lines(axes, part, "warm_gflops", cards, sizes, " ".join(pair))
    _label(all_axes, 3)
    title = "GEMM by cuBLAS, or on a CPU by NumPy: mean of launches queued back to back"
    if any(mode.startswith("FAST") for _, mode in parts):
        title += "\nA FAST mode only permits its format: cuBLAS may run another"
    return style.finish(figure, title, handles)


def xgemm_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(rows.assign(dashed=rows["kernel"] != "xgemm"))
    parts = {precision: part for precision in PRECISIONS if len(part := frame[frame["precision"] == precision])}
    peer = style.key("peer: cuBLAS, or on a CPU NumPy", marker="s", ls="--")
    handles = [*cards.handles(frame), style.key("xgemm (OpenCL)", marker="o"), peer]
    figure, all_axes = style.panels(len(parts), 2, 2.8, len(handles), sharey=True)
    for axes, (precision, part) in zip(all_axes, parts.items(), strict=True):
        _lines(axes, part, "gflops", cards, sizes, precision)
    _label(all_axes, 2)
    return style.finish(figure, "xgemm beside its peer: median of launches on a cold cache", handles)
