"""Figures of the tensor, batched and graphs suites."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from matmark.records.case import size_label
from matmark.report import style
from matmark.report.sample_texts import METHODS
from matmark.report.style import Cards

_GRAPH_LOOKS = {"launches": ("o", "-"), "captured": ("s", "--"), "built": ("^", ":")}
_GRAPH_NAMES = {
    "launches": "one by one",
    "captured": "captured graph",
    "built": "built graph, with copies and a host call",
}


def _bars(axes: Axes, rows: pd.DataFrame, names: list[str], rate: str, cards: Cards) -> None:
    """A bar for each card under each name, with the median's interval. A case without a time shows its status."""
    series = [name for name in cards.colours if name in set(rows["series"])]
    height = 0.8 / len(series)
    for row in rows.to_dict("records"):
        place, colour = (
            names.index(row["name"]) + (series.index(row["series"]) + 0.5) * height - 0.4,
            cards.colours[row["series"]],
        )
        text, end = row["status"], 0.0
        if row["status"] == "ok":
            low, end = (row[rate] * row["time_ms"] / row[bound] for bound in ("time_high_ms", "time_low_ms"))
            axes.barh(place, row[rate], height, color=colour, linewidth=0)
            axes.plot([low, end], [place] * 2, color="0.2", linewidth=0.8)
            text = f"{row[rate]:,.0f}" if row[rate] >= 100 else f"{row[rate]:.3g}"
        axes.annotate(
            text,
            (end, place),
            (2, 0),
            textcoords="offset points",
            va="center",
            fontsize="x-small",
            color="0.2" if end else colour,
        )
    axes.set_yticks(range(len(names)), names)
    axes.set(ylim=(len(names) - 0.5, -0.5), xlim=(0, 1.15 * max(rows[rate].fillna(0).max(), 1e-3)))
    axes.grid(axis="y", visible=False)
    axes.xaxis.set_major_formatter("{x:,g}")


def _bar_figure(
    parts: dict[str, pd.DataFrame], names: list[str], rate: str, unit: str, title: str, cards: Cards
) -> Figure:
    parts = {name: part for name, part in parts.items() if (part["status"] == "ok").any()}
    shown = pd.concat(parts.values())
    handles, most = cards.handles(shown), max(part["series"].nunique() for part in parts.values())
    figure, all_axes = style.panels(len(parts), 3, 0.7 + len(names) * (0.1 + 0.11 * most), len(handles))
    for index, (axes, (name, part)) in enumerate(zip(all_axes, parts.items(), strict=True)):
        _bars(axes, part, names, rate, cards)
        axes.set(title=name, xlabel=unit)
        axes.tick_params(labelleft=index % 3 == 0)
    return style.finish(figure, title, handles)


def _with_backend(rows: pd.DataFrame, names: list[str]) -> list[str]:
    """Where a card ran one kernel through both CUDA and OpenCL, the second gets a name of its own."""
    twice = rows.duplicated(
        ["series", "kernel", *rows.columns.intersection(["m", "batch", "passes", "chain"])], keep=False
    )
    return [
        name + ", OpenCL" * (both and backend == "opencl")
        for name, both, backend in zip(names, twice, rows["backend"], strict=True)
    ]


def tensor_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    names = [
        f"{method}) {METHODS.get(kernel, kernel)}"
        for method, kernel in zip(rows["method"], rows["kernel"], strict=True)
    ]
    rows = rows.assign(name=_with_backend(rows, names), tflops=rows["gflops"] / 1000)
    parts = {f"N = {size_label(*shape)}": part for shape, part in rows.groupby(["m", "n", "k"])}  # type: ignore[arg-type]
    title = "Halves in, floats out: median of launches on a cold cache"
    return _bar_figure(parts, sorted(set(rows["name"])), "tflops", "TFLOP/s", title, cards)


def batched_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    names = [
        f"{passes} passes" if passes > 1 else kernel
        for kernel, passes in zip(rows["kernel"], rows["passes"], strict=True)
    ]
    rows = rows.assign(name=_with_backend(rows, names))
    parts = {f"{batch:,} products": part for batch, part in rows.groupby("batch")}
    order = list(
        rows.assign(peer=~rows["kernel"].isin(["fused", "split"]))
        .sort_values(["peer", "passes", "name"])["name"]
        .unique()
    )
    return _bar_figure(
        parts, order, "gbps", "GB/s", "8×8 products, with each operand counted once and no read-back", cards
    )


def graphs_figure(rows: pd.DataFrame, cards: Cards) -> Figure:
    rows = rows[(rows["status"] == "ok") & rows["kernel"].isin(_GRAPH_LOOKS)]
    kernels = [kernel for kernel in _GRAPH_LOOKS if kernel in set(rows["kernel"])]
    keys = [style.key(_GRAPH_NAMES[each], marker=_GRAPH_LOOKS[each][0], ls=_GRAPH_LOOKS[each][1]) for each in kernels]
    handles = [
        *cards.handles(rows),
        *keys,
        *[style.key("through OpenCL", marker="o", mfc="white", ls="")] * any(rows["backend"] == "opencl"),
    ]
    figure, (axes,) = style.panels(1, 1, 2.8, len(handles))
    for (series, kernel, backend), part in rows.groupby(["series", "kernel", "backend"]):
        low, middle, high = (
            1e3 * part[name] / part["chain"].astype(float) for name in ("time_low_ms", "time_ms", "time_high_ms")
        )
        (marker, line), colour = _GRAPH_LOOKS[str(kernel)], cards.colours[str(series)]
        face = "white" if backend == "opencl" else colour
        axes.errorbar(
            part["chain"].astype(float),
            middle,
            [middle - low, high - middle],
            marker=marker,
            ls=line,
            color=colour,
            mfc=face,
        )
    axes.set(xscale="log", yscale="log", xlabel="Products in the chain", ylabel="µs for each product")
    axes.set_xticks(chains := sorted(set(rows["chain"])), list(map(str, chains)))
    axes.set_xticks([], minor=True)
    style.log_ticks(axes.yaxis)
    return style.finish(figure, "A chain of 32×32 products, on the host's clock", handles)
