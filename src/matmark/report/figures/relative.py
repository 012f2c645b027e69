"""SpMV kernels against each other: Dolan and Moré's performance profile, and speed-ups over the baseline."""

from collections.abc import Iterator

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from matmark.report.figures import plots, style
from matmark.report.figures.chart import Chart, Panels
from matmark.report.figures.spmv import COLUMNS
from matmark.report.speedups import leading_kernels, speedups_of
from matmark.report.view import View
from matmark.report.words import listed

_MOST_NAMED, _LARGEST_RATIO = 40, 10
_LEAST_SHARE = 0.75  # of the matrices, which must remain for a kernel to be taken into a profile


def _complete_block(rows: pd.DataFrame) -> pd.DataFrame:
    """Kernels and matrices such that each was tried on each: one that was never tried must not count as a loss."""
    tried = sorted(((set(own["title"]), name) for name, own in rows.groupby("name")), key=lambda each: -len(each[0]))
    matrices = tried[0][0] & tried[1][0] if len(tried) > 1 else set()
    least, kernels = _LEAST_SHARE * len(matrices), list[object]()
    for own, name in tried:
        if len(matrices & own) >= least:
            matrices, kernels = matrices & own, [*kernels, name]
    block = rows[rows["name"].isin(kernels) & rows["title"].isin(matrices)].drop_duplicates(["name", "title"])
    best = block.groupby("title")["time_ms"].transform("min").astype(float)
    block = block.assign(ratio=block["time_ms"].astype(float) / best)[best.notna()]
    count, series, note = block["title"].nunique(), rows["series"].iloc[0], ""
    if others := sorted(set(rows["name"]) - set(block["name"])):
        note += f"{series} leaves out, as tried on too few matrices, {listed(others)}. "
    if rest := rows["title"].nunique() - count:
        note += f"{series}: {rest} more matrices were not tried by all, or timed by none."
    return block.assign(panel=f"{series}, {count:,} matrices", note=note.strip())[: None if count > 1 else 0]


def profile(view: View) -> Iterator[Chart]:
    def draw(block: pd.DataFrame, axes: Axes) -> None:
        end, looks = min(_LARGEST_RATIO, max(1.5, 1.1 * block["ratio"].max())), style.kernel_looks(view, block)
        shares = block["ratio"].fillna(float("inf")).groupby(block["name"]).rank(method="max", pct=True)
        steps = block[["name", "ratio"]].assign(share=100 * shares)[block["ratio"] <= end]
        ends = steps.groupby("name")["share"].max().reindex(looks["hue_order"], fill_value=0).reset_index()
        steps = pd.concat([ends.assign(ratio=1, share=0), steps, ends.assign(ratio=2 * end)], ignore_index=True)
        line = {"estimator": None, "drawstyle": "steps-post", "markevery": 0.25, "mew": 0}
        sns.lineplot(steps, x="ratio", y="share", **line, **looks, ax=axes)
        plots.scale(axes.xaxis, end**-0.02, end)
        axes.set(ylim=(-3, 103), yticks=range(0, 101, 25))

    labels = "Cold time over the fastest kernel's", "% of the matrices"
    panels = Panels(draw, *labels, height=1.6, notes=lambda shown: filter(None, shown["note"].unique()))
    notes = ["A curve that ends below 100% is slower still on the rest, or has no time there.", *view.matrix_notes]
    for precision, rows in view.drawn("spmv").groupby("precision"):
        blocks = pd.concat(_complete_block(own) for _, own in rows.groupby("series", sort=False))
        title = f"Performance profile of SpMV in {precision}"
        yield Chart(f"profile-{precision}", title, blocks, (*COLUMNS, "ratio"), panels, notes)


def speedups(view: View) -> Iterator[Chart]:
    def draw(own: pd.DataFrame, axes: Axes) -> None:
        own = own.assign(is_first=own["name"] == leading_kernels(own, view)[0]).dropna(subset="speedup")
        own = own.sort_values(["is_first", "speedup"], ascending=False)
        axes.axvline(1, color=style.GREY, lw=0.7)
        plots.scatter(view, own.assign(rank=own["title"].factorize()[0]), axes, x="speedup", y="rank")
        plots.scale(axes.xaxis, min(1, own["speedup"].min()) / 1.15, max(1, own["speedup"].max()) * 1.15)
        axes.set(ylim=(len(titles := list(own["title"].unique())), -1), yticks=[])
        if len(titles) <= _MOST_NAMED:
            plots.name_rows(axes, titles)

    def height(own: pd.DataFrame) -> float:
        return 0.125 * (own["title"].nunique() + 1) if own["title"].nunique() <= _MOST_NAMED else 2

    panels = Panels(draw, "Speed-up, cold", "Matrices", height=height)
    for precision, every in speedups_of(view, "spmv").groupby("precision"):
        cards = every.groupby(["run", "device"], sort=False)
        rows = pd.concat(own[own["name"].isin(leading_kernels(own, view))] for _, own in cards)
        rows["panel"] = rows["series"] + ", over " + rows["baseline"]
        rows["case"] = rows["name"] + " on " + rows["title"]
        notes = ["Of the kernels timed on the most matrices, the best are drawn; see figure_kernels."] * (
            len(rows) < len(every)
        )
        title, columns = f"Speed-up on each matrix in {precision}", (*COLUMNS, "baseline", "speedup")
        yield Chart(f"speedups-{precision}", title, rows, columns, panels, notes + view.matrix_notes)
