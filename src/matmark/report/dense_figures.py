"""GFLOP/s against size: the vendor's GEMM beside the published card, and xgemm beside its peer."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from matmark.records.case import MODES, PRECISIONS, size_label
from matmark.records.record import PUBLISHED_RUN
from matmark.report import style
from matmark.report.style import Cards

_VENDOR = "cuBLAS, or on a CPU NumPy"
_LOOKS: dict[str, tuple[str, Any]] = {
    "measured": ("o", ""),
    "published": ("s", (3, 2)),
    "xgemm": ("o", ""),
    _VENDOR: ("s", (3, 2)),
    "clblast": ("v", (1, 1.5)),
    "clblast_tuned": ("^", (4, 1.5, 1, 1.5)),
    "xgemm_iris_pro_old": ("X", ""),
    "xgemm_iris_pro_new": ("P", ""),
}


def _keys(frame: pd.DataFrame) -> list[Line2D]:
    shown = {name: look for name, look in _LOOKS.items() if name in set(frame["look"])}
    return [style.key(name, marker=marker, ls=(0, dashes or ())) for name, (marker, dashes) in shown.items()]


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
    looks: dict[str, Any] = {
        "dashes": {name: dashes for name, (_, dashes) in _LOOKS.items()},
        "markers": {name: marker for name, (marker, _) in _LOOKS.items()},
    }
    if rows[rate].notna().any():
        sns.lineplot(
            rows, x="place", y=rate, hue="series", style="look", palette=cards.colours, estimator=None,
            legend=False, units="stretch", ax=axes, **looks,
        )  # fmt: skip
    crowded = sum(map(len, sizes)) > 24
    axes.set_xticks(range(len(sizes)), sizes, rotation=45 * crowded, ha="right" if crowded else "center")
    axes.set(yscale="log", title=title, xlabel="", ylabel="", xlim=(-0.4, len(sizes) - 0.6))


def _label(all_axes: list[Axes], columns: int) -> None:
    for index, axes in enumerate(all_axes):
        style.log_ticks(axes.yaxis)
        axes.set(ylabel="GFLOP/s" * (index % columns == 0), xlabel="Size" * (index >= len(all_axes) - columns))


def gemm_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(rows.assign(look=rows["run"].map(lambda run: run if run == PUBLISHED_RUN else "measured")))
    pairs = [(precision, mode) for precision in PRECISIONS for mode in MODES]
    parts = {pair: frame[(frame["precision"] == pair[0]) & (frame["mode"] == pair[1])] for pair in pairs}
    parts = {pair: part for pair, part in parts.items() if len(part)}
    handles = [*cards.handles(frame), *_keys(frame)]
    figure, all_axes = style.panels(len(parts), 3, 1.9, len(handles), sharey=True)
    for axes, (pair, part) in zip(all_axes, parts.items(), strict=True):
        _lines(axes, part, "warm_gflops", cards, sizes, " ".join(pair))
    _label(all_axes, 3)
    title = "GEMM by cuBLAS, or on a CPU by NumPy: mean of launches queued back to back"
    if any(mode.startswith("FAST") for _, mode in parts):
        title += "\nA FAST mode only permits its format: cuBLAS may run another"
    return style.finish(figure, title, handles)


def _with_shares(rows: pd.DataFrame) -> pd.DataFrame:
    vendors = rows["gflops"].where(rows["look"] == _VENDOR).groupby([rows["series"], rows["place"]]).transform("max")
    return rows.assign(share=rows["gflops"] / vendors)


def xgemm_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    frame, sizes = _placed(rows.assign(look=rows["kernel"].map(lambda kernel: kernel if kernel in _LOOKS else _VENDOR)))
    parts = {precision: part for precision in PRECISIONS if len(part := frame[frame["precision"] == precision])}
    handles = [*cards.handles(frame), *_keys(frame)]
    figure, all_axes = style.panels(2 * len(parts), len(parts), 2.4, len(handles), sharey="row")
    for upper, lower, (precision, part) in zip(all_axes, all_axes[len(parts) :], parts.items(), strict=False):
        _lines(upper, part, "gflops", cards, sizes, precision)
        upper.tick_params(labelbottom=False)
        style.log_ticks(upper.yaxis)
        _lines(lower, _with_shares(part), "share", cards, sizes, "")
        lower.set(yscale="linear", xlabel="Size")
    all_axes[0].set(ylabel="GFLOP/s")
    all_axes[len(parts)].set(ylabel="Over cuBLAS or NumPy", ylim=(0, None))
    return style.finish(figure, "xgemm beside its peers: median of launches on a cold cache", handles)
