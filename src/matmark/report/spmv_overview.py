"""SpMV over more matrices than panels could show: each is a dot, at its number of entries."""

import pandas as pd
import seaborn as sns
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter

from matmark.records.record import PUBLISHED_RUN
from matmark.report import style
from matmark.report.cusp_log import kernel_rank

_MARKERS = "os^Dv"


def overview_figure(rows: pd.DataFrame, precision: str) -> Figure:
    measured = rows[(rows["status"] == "ok") & (rows["run"] != PUBLISHED_RUN)].astype({"entries": float})
    kernels = sorted(set(measured["kernel"]), key=kernel_rank)
    colours = dict(zip(kernels, sns.color_palette("colorblind", len(kernels)), strict=True))
    markers = {kernel: _MARKERS[index // 4] for index, kernel in enumerate(kernels)}
    handles = [style.key(kernel, color=colours[kernel], marker=markers[kernel], ls="") for kernel in kernels]
    cards = list(measured.groupby("series"))
    figure, all_axes = style.panels(len(cards), 2, 3, len(handles), sharex=True, sharey=True)
    for axes, (name, group) in zip(all_axes, cards, strict=True):
        sns.scatterplot(
            group, x="entries", y="warm_gflops", hue="kernel", style="kernel", palette=colours, markers=markers,
            s=10, linewidth=0, legend=False, ax=axes,
        )  # fmt: skip
        title = f"{name}\n{group.groupby(['matrix', 'sha256']).ngroups:,} matrices"
        axes.set(xscale="log", yscale="log", xlabel="Entries", ylabel="GFLOP/s", title=title)
    for axes in all_axes:
        style.log_ticks(axes.xaxis)
        axes.xaxis.set_major_formatter(EngFormatter())
        style.log_ticks(axes.yaxis)
    return style.finish(figure, f"SpMV in {precision} precision: mean of launches queued back to back", handles)
