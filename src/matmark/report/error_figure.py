"""Speed against error for every way of multiplying on a card, with the frontier marked."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox

from matmark.records.case import size_label
from matmark.report import style
from matmark.report.style import Cards

_MARKERS = {"fp64": "D", "fp32": "o", "tf32": "s", "fp16": "^", "bf16": "v"}
_MOST_PANELS = 12
_OFFSETS = [(side * 5, rise) for rise in (5, -5, 13, -13, 21, -21, 29, -29) for side in (1, -1)]  # in points


def on_frontier(errors: "pd.Series[float]", rates: "pd.Series[float]") -> list[bool]:
    """Those than which nothing is at once as accurate and faster, or as fast and more accurate."""
    return [
        not ((errors <= error) & (rates >= rate) & ((errors < error) | (rates > rate))).any()
        for error, rate in zip(errors, rates, strict=True)
    ]


def _name_points(axes: Axes, rows: pd.DataFrame) -> None:
    """Each label takes the nearest free place, since several modes often give one point."""
    points = axes.transData.transform(rows[["rel_error", "gflops"]].to_numpy(float))
    taken = [Bbox.from_bounds(x - 3, y - 3, 6, 6) for x, y in points]
    for row in rows.sort_values("gflops", ascending=False).to_dict("records"):
        name = f"{row['precision']} {row['mode']}" if row["mode"] else row["kernel"]
        for offset in _OFFSETS:
            leader = {"arrowstyle": "-", "color": "0.6", "lw": 0.4, "shrinkA": 0, "relpos": (offset[0] < 0, 0.5)}
            label = axes.annotate(
                name, (row["rel_error"], row["gflops"]), offset, textcoords="offset points", va="center",
                ha="left" if offset[0] > 0 else "right", fontsize="x-small", in_layout=False,
            )  # fmt: skip
            box = label.get_window_extent()
            is_inside = axes.bbox.contains(box.x0, box.y0) and axes.bbox.contains(box.x1, box.y1)
            if offset == _OFFSETS[-1] or (is_inside and not box.count_overlaps(taken)):
                axes.annotate("", label.xy, offset, textcoords="offset points", arrowprops=leader, in_layout=False)
                taken.append(box)
                break
            label.remove()


def error_figure(rows: pd.DataFrame, cards: Cards) -> Figure | None:
    rows = rows[(rows["status"] == "ok") & (rows["rel_error"] > 0)]
    work = rows["m"].astype(float) * rows["n"] * rows["k"]
    rows = rows[work == work.groupby(rows["series"]).transform("max")]
    if not (parts := list(rows.groupby(["series", "m", "n", "k"], sort=False))[:_MOST_PANELS]):
        return None
    shown = [name for name in _MARKERS if name in set(rows["arithmetic"])]
    handles = [style.key(f"ran {name}", marker=_MARKERS[name], ls="") for name in shown]
    handles += [style.key("not probed", marker="X", ls="")] * (not rows["arithmetic"].isin(_MARKERS).all())
    handles += [style.key("the frontier", lw=0.8), style.key("not on it", marker="o", mfc="white", ls="")]
    figure, all_axes = style.panels(len(parts), 1 if len(parts) < 3 else 2, 3, len(handles))
    for axes, ((series, *shape), part) in zip(all_axes, parts, strict=True):
        colour, part = cards.colours[str(series)], part.assign(best=on_frontier(part["rel_error"], part["gflops"]))
        frontier = part[part["best"]].sort_values("rel_error")
        axes.plot(frontier["rel_error"], frontier["gflops"], drawstyle="steps-post", color=colour, lw=0.8)
        for row in part.to_dict("records"):
            face = colour if row["best"] else "white"
            axes.plot(row["rel_error"], row["gflops"], _MARKERS.get(row["arithmetic"], "X"), color=colour, mfc=face)
        title = f"{series}, size {size_label(*shape)}"  # type: ignore[arg-type]
        axes.set(xscale="log", yscale="log", title=title, xlabel="Relative error", ylabel="GFLOP/s")
        axes.set(xlim=(part["rel_error"].min() / 10, part["rel_error"].max() * 300))
        axes.set(ylim=(part["gflops"].min() / 1.5, part["gflops"].max() * 1.5))
        style.log_ticks(axes.yaxis)
        axes.xaxis.set_major_formatter(lambda value, _: f"{value:.0e}".replace("e-0", "e-"))
        axes.xaxis.set_minor_formatter("")
    style.finish(figure, "Speed against error, at the largest size. Half's inputs are rounded beforehand", handles)
    figure.draw_without_rendering()
    for axes, (_, part) in zip(all_axes, parts, strict=True):
        _name_points(axes, part)
    return figure
