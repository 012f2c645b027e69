"""Dolan and Moré's performance profile of the SpMV kernels."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from matmark.report.figures import marks, scales
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import Looks
from matmark.report.series import Series
from matmark.report.view import View
from matmark.report.words import listed

_LARGEST_RATIO = 10
_LEAST_SHARE = 0.75  # of the matrices, which must remain for a kernel to be taken in


def complete_block(rows: pd.DataFrame) -> pd.DataFrame:
    """Kernels and matrices such that each was tried on each: one that was never tried must not count as a loss."""
    tried = sorted(
        ((set(part["title"]), str(name)) for name, part in rows.groupby("name")),
        key=lambda each: (-len(each[0]), each[1]),
    )
    if len(tried) < 2:
        return rows[:0]
    matrices, kernels = tried[0][0] & tried[1][0], list[str]()
    least = _LEAST_SHARE * len(matrices)
    for own, name in tried:
        if len(matrices & own) >= least:
            matrices, kernels = matrices & own, [*kernels, name]
    block = rows[rows["name"].isin(kernels) & rows["title"].isin(matrices)].drop_duplicates(["name", "title"])
    best = block.groupby("title")["time_ms"].transform("min").astype(float)
    ratios = {
        new: block[old].astype(float) / best
        for new, old in (("ratio", "time_ms"), ("low", "time_low_ms"), ("high", "time_high_ms"))
    }
    return block.assign(**ratios)[best.notna()]


def _panel(series: Series, rows: pd.DataFrame, block: pd.DataFrame, looks: Looks) -> Panel:
    keys, count = looks.of_kernels(block), block["title"].nunique()
    end = min(_LARGEST_RATIO, max(1.5, 1.1 * block["ratio"].max()))

    def draw(axes: Axes) -> None:
        for number, (name, look) in enumerate(reversed(keys.items())):
            own = block[block["name"] == name]
            steps = np.unique([1, end, *own[["ratio", "low", "high"]].fillna(1).to_numpy().clip(1, end).flat])
            share, most, least = (
                100 * np.searchsorted(np.sort(own[each]), steps, "right") / count for each in ("ratio", "low", "high")
            )
            marked = np.searchsorted(steps, end ** ((np.arange(3) + number / len(keys)) / 3), "right") - 1
            axes.plot(steps, share, drawstyle="steps-post", markevery=sorted(set(marked)), **look)
            axes.fill_between(steps, least, most, step="post", color=look["color"], alpha=0.25, lw=0)
        scales.log_axis(axes.xaxis, end**-0.02, end, 6)
        axes.set(ylim=(-3, 103), yticks=range(0, 101, 25))

    others = sorted(set(rows["name"]) - set(keys))
    notes = [f"{series.name} leaves out, as tried on too few matrices, {listed(others)}."] * bool(others)
    notes += [
        f"{series.name}: {rest} more matrices were not tried by all, or timed by none."
        for rest in [rows["title"].nunique() - count]
        if rest
    ]
    notes += ["A curve that ends below 100% is slower still on the rest, or has no time there."] * bool(
        (~(block["ratio"] <= end)).any()
    )
    return Panel(f"{series.name}, {count:,} matrices", block, draw, keys, 1.6, notes=notes)


def profile_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    frame = view.frame("spmv")
    for precision, rows in frame.groupby("precision"):
        blocks = [(series, own, complete_block(own)) for series, own in view.by_series(rows)]
        panels = [_panel(*each, looks) for each in blocks if each[2]["title"].nunique() > 1]
        title, axis = f"Performance profile of SpMV in {precision}", "Time over the fastest kernel's"
        layout = Layout(
            "profile", title, axis, "% of the matrices", 3, (*marks.SPMV_COLUMNS, "ratio"), view.matrix_notes
        )
        yield from sheets(f"profile-{precision}", layout, panels, view)
