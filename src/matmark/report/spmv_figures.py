"""SpMV kernels by card: a panel for each matrix, since rates on different matrices cannot be compared."""

import textwrap
from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from matmark.records.record import PUBLISHED_RUN
from matmark.report import style
from matmark.report.cusp_log import kernel_rank
from matmark.report.spmv_overview import overview_figure
from matmark.report.style import Cards
from matmark.report.words import one_line

_PANELS_PER_PAGE = 8
_MOST_PAGES = 3
_BACKENDS = {"cuda": ("o", "CUDA"), "opencl": ("^", "OpenCL"), "host": ("D", "SciPy on the host")}


def _is_reference_only(rows: pd.DataFrame) -> bool:
    """A user's own matrices come before these."""
    return bool(rows["run"].str.startswith("reference").all())


def _title(rows: pd.DataFrame, shares_its_name: bool) -> str:
    first = rows.iloc[0]
    name = one_line(first["matrix"])
    if first["run"] == PUBLISHED_RUN:
        name += " (published)"
    elif shares_its_name:
        name += f" ({first['sha256'][:8]})"
    return f"{textwrap.fill(name, 44)}\n{int(rows['entries'].max()):,} entries"


def _panel(axes: Axes, rows: pd.DataFrame, kernels: list[str], cards: Cards) -> None:
    series = list(dict.fromkeys(rows["series"]))
    # Each card has a lane of its own within a kernel's row, so that equal rates do not hide each other.
    lanes = {name: (index - (len(series) - 1) / 2) * min(0.2, 0.7 / len(series)) for index, name in enumerate(series)}
    rows = rows.assign(place=rows["kernel"].map(kernels.index) + rows["series"].map(lanes))
    measured = rows[rows["status"] == "ok"]
    if len(measured):
        markers = {backend: marker for backend, (marker, _) in _BACKENDS.items()}
        sns.scatterplot(
            measured, x="warm_gflops", y="place", hue="series", style="backend", palette=cards.colours,
            markers=markers, s=18, linewidth=0.3, legend=False, ax=axes,
        )  # fmt: skip
    for kernel, group in rows[rows["status"] != "ok"].groupby("kernel"):
        words = ", ".join(dict.fromkeys(group["status"]))
        if group["series"].nunique() < rows.loc[rows["kernel"] == kernel, "series"].nunique():
            words += " on some cards"
        place = kernels.index(str(kernel))
        axes.text(0.02, place, words, transform=axes.get_yaxis_transform(), va="center", color="0.4", size="small")
    axes.set_yticks(range(len(kernels)), kernels)
    axes.set(xscale="log", xlabel="GFLOP/s", ylabel="", ylim=(len(kernels) - 0.4, -0.6))


def spmv_figures(frame: pd.DataFrame, cards: Cards) -> Iterator[tuple[str, Figure]]:
    """Each page repeats the published panel."""
    readable = frame[frame["entries"].notna()].fillna({"sha256": ""})
    for precision, rows in readable.groupby("precision"):
        if not (rows["status"] == "ok").any():
            continue
        published = [group for _, group in rows[rows["run"] == PUBLISHED_RUN].groupby("matrix")]
        own = rows[rows["run"] != PUBLISHED_RUN]
        versions = own.groupby("matrix")["sha256"].nunique()
        matrices = sorted((group for _, group in own.groupby(["matrix", "sha256"])), key=_is_reference_only)
        room = max(1, _PANELS_PER_PAGE - len(published))
        is_partial = len(matrices) > _MOST_PAGES * room
        if is_partial:
            if (own["status"] == "ok").any():
                yield f"spmv-{precision}-overview", overview_figure(rows, str(precision))
            matrices = sorted(matrices, key=lambda group: (_is_reference_only(group), -group["entries"].max()))[:room]
        for page, first in enumerate(range(0, max(1, len(matrices)), room), 1):
            groups = published + matrices[first : first + room]
            shown = pd.concat(groups)
            kernels = sorted(set(shown["kernel"]), key=kernel_rank)
            backends = [_BACKENDS[name] for name in _BACKENDS if name in set(shown["backend"])]
            handles = cards.handles(shown) + [style.key(name, marker=marker, ls="") for marker, name in backends]
            height = 0.8 + 0.14 * len(kernels)
            figure, all_axes = style.panels(len(groups), 2, height, len(handles), sharex=True, sharey=True)
            for axes, group in zip(all_axes, groups, strict=True):
                _panel(axes, group, kernels, cards)
                axes.set_title(_title(group, versions.get(group["matrix"].iloc[0], 0) > 1))
            rates = shown["warm_gflops"].dropna().tolist() or [1]
            all_axes[0].set_xlim(min(rates) / 2, max(rates) * 2)
            style.log_ticks(all_axes[0].xaxis)
            title = f"SpMV in {precision} precision: mean of launches queued back to back"
            title += f"\n{room} of the largest matrices; the overview has them all" * is_partial
            yield f"spmv-{precision}" + f"-{page}" * (page > 1), style.finish(figure, title, handles)
