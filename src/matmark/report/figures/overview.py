"""SpMV over more matrices than panels could show: each is a dot, at its number of entries."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from matmark.report.figures import marks, scales
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import Look, Looks
from matmark.report.view import View

MANY_MATRICES = 13
_DOT: Look = {"ls": "", "ms": 1.8, "mew": 0.35}
_FASTEST: Look = {"ls": "", "marker": ".", "color": "0.8", "mew": 0}


def _panel(title: str, rows: pd.DataFrame, of_card: pd.DataFrame, looks: Looks, notes: list[str]) -> Panel:
    """Some kernels, in front of the fastest on each matrix."""
    keys, timed = looks.of_kernels(rows), of_card[of_card["status"] == "ok"].astype({"entries": float})
    fastest = timed.groupby("title")[["entries", "value"]].max()

    def draw(axes: Axes) -> None:
        axes.plot(fastest["entries"], fastest["value"], **_FASTEST)
        for name, look in reversed(keys.items()):
            own = timed[timed["name"] == name]
            axes.plot(own["entries"], own["value"], **look | _DOT)
            wide = own[own["high"] > 1.05 * own["low"]]  # a narrower one lies within its marker
            axes.vlines(wide["entries"], wide["low"], wide["high"], colors=look["color"], linewidths=0.4)
        scales.log_axis(axes.xaxis, timed["entries"].min() / 2, timed["entries"].max() * 2, 3)
        scales.log_axis(axes.yaxis, timed["value"].min() / 2, timed["value"].max() * 2, 4)

    gaps = rows[rows["status"] != "ok"].groupby("status")["title"].nunique()
    title += "".join(f"; {status} on {count}" for status, count in gaps.items())
    return Panel(
        title,
        rows,
        draw,
        {name: look | {"ls": ""} for name, look in keys.items()} | {"the fastest": _FASTEST},
        0.9,
        notes=notes,
    )


def overview_sheets(rows: pd.DataFrame, precision: str, view: View, looks: Looks) -> Iterator[Sheet]:
    panels = []
    timed_cards = [(series, own) for series, own in view.by_series(rows) if marks.has_a_time(own)]
    for series, own in timed_cards:
        count, families = own["title"].nunique(), own["kernel"].str.removesuffix("_tex")
        notes = [f"{series.name}: {count:,} matrices{', at warm rates as printed' * series.is_printed}."]
        if count < MANY_MATRICES:
            panels.append(_panel(series.name, own, own, looks, notes))
        else:  # thousands of dots would cover each other
            suffix = f", {series.name}" * (len(timed_cards) > 1)
            panels += [
                _panel(f"{family}{suffix}", part, own, looks, notes)
                for family, part in own.groupby(families, sort=False)
            ]
    layout = Layout(
        "overview",
        f"SpMV in {precision} on every matrix",
        "Entries",
        "GFLOP/s",
        1.6,
        marks.SPMV_COLUMNS,
        view.matrix_notes,
    )
    return sheets(f"spmv-{precision}-overview", layout, panels, view)
