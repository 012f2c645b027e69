"""GFLOP/s against size: the vendor's GEMM beside the published card, and xgemm beside its peers."""

import math
from collections.abc import Iterator
from functools import partial

import pandas as pd
from matplotlib.axes import Axes

from matmark.records.case import size_label
from matmark.records.precision import MODES, PRECISIONS
from matmark.report.arithmetic import named_arithmetic_of
from matmark.report.figures import marks, scales
from matmark.report.figures.lettering import width_inches
from matmark.report.figures.sheet import Layout, Panel, Sheet, sheets
from matmark.report.figures.style import Look, Looks
from matmark.report.view import View
from matmark.report.words import listed

_RATES = ("gflops", *marks.TIME_COLUMNS)
_MOST_IN_SMALL_PANELS = 5  # cards
_MOST_LABELS = 8
_PANEL_INCHES, _AXES_INCHES = 1.6, 1.15


def _placed(rows: pd.DataFrame) -> tuple[pd.DataFrame, dict[int, str]]:
    """Sizes stand side by side in order of work, since an M×N×K has no place on a scale of N."""
    shapes = list(zip(rows["m"], rows["n"], rows["k"], strict=True))
    ordered = sorted(set(shapes), key=lambda shape: (math.prod(map(int, shape)), shape))
    places = {shape: place for place, shape in enumerate(ordered)}
    labels = {place: size_label(*shape) for shape, place in places.items()}
    step = math.ceil(len(ordered) / _MOST_LABELS)
    return rows.assign(place=[places[shape] for shape in shapes]).sort_values("place", kind="stable"), dict(
        list(labels.items())[::step]
    )


def _slant_inches(labels: dict[int, str]) -> float:
    """The room that labels need below the axis when they are too wide to stand level."""
    widest = max(map(width_inches, labels.values()))
    return 0.72 * widest - 0.03 if len(labels) * (widest + 0.02) > _AXES_INCHES else 0


def _size_axis(axes: Axes, labels: dict[int, str], last: int) -> None:
    slant: Look = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"} if _slant_inches(labels) else {}
    axes.set_xticks(list(labels), list(labels.values()), **slant)
    axes.set_xlim(-0.4, last + 0.4)


def _line(axes: Axes, rows: pd.DataFrame, look: Look, level: int, is_warm: bool = False) -> None:
    """It breaks at a size that has no time, and where the kernel's version or the driver changes."""
    stretch = (rows["status"] != "ok").cumsum().astype(str) + rows["source_hash"].fillna("") + rows["driver"].fillna("")
    timed = rows["status"] == "ok"
    for _, part in rows[timed].groupby(stretch[timed], sort=False):
        axes.plot(part["place"], part["value"], **look)
    marks.intervals(axes, rows["place"], rows, look["color"], is_warm=is_warm)
    marks.gaps(axes, list(rows.loc[~timed, "place"]), look["color"], level)


def _other_arithmetic(rows: pd.DataFrame, title: str, named: str) -> list[str]:
    other = rows[rows["arithmetic"].notna() & ~rows["arithmetic"].isin(["", named])]
    return [
        f"{title} ran {found} on {listed(list(dict.fromkeys(part['series'])), 2)}."
        for found, part in other.groupby("arithmetic")
    ]


def gemm_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    rows = view.frame("gemm")
    if not marks.has_a_time(rows := rows[rows["mode"] != ""]):  # our routes are in the figure of errors
        return
    unit, scale = scales.rate_unit(rows["warm_gflops"])
    (rows, labels), is_warm = _placed(scales.beside_printed(rows, scale)), bool(rows["printed"].any())
    rates = rows[["value", "low", "high"]]
    limits = rates.min().min() / 2, rates.max().max() * (2 if (rows["status"] == "ok").all() else 8)

    def draw(part: pd.DataFrame, axes: Axes) -> None:
        for level, (series, own) in enumerate(view.by_series(part)):
            # Side by side, so that cards of equal speed do not hide each other.
            shift = (level - (part["series"].nunique() - 1) / 2) * min(0.16, 0.4 / part["series"].nunique())
            for _, one_kernel in own.assign(place=own["place"] + shift).groupby("kernel"):
                look = looks.cards[series.name] | ({"lw": 0.6, "ms": 2.8} if is_crowded else {})
                _line(axes, one_kernel, look, level, is_warm)
        _size_axis(axes, labels, rows["place"].max())
        scales.log_axis(axes.yaxis, *limits)

    is_crowded = rows["series"].nunique() > _MOST_IN_SMALL_PANELS
    pairs = [(precision, mode) for precision in PRECISIONS for mode in MODES]
    parts = {
        pair: part for pair in pairs if len(part := rows[(rows["precision"] == pair[0]) & (rows["mode"] == pair[1])])
    }
    common = {
        **({marks.COLD_KEY: {"marker": "_", "ls": "", "ms": 5}} if is_warm and rows["low"].notna().any() else {}),
        **marks.gap_keys(rows),
    }
    panels = [
        Panel(
            " ".join(pair),
            part,
            partial(draw, part),
            {name: looks.cards[name] for name in part["series"]} | common,
            height=2.3 if is_crowded else 0.85,
            extra_below=_slant_inches(labels),
            notes=_other_arithmetic(part, " ".join(pair), named_arithmetic_of(*pair)),
        )
        for pair, part in parts.items()
        if marks.has_a_time(part)
    ]
    notes = marks.untimed_note({" ".join(pair): part for pair, part in parts.items()})
    columns = ("mode", "m", "n", "k", "warm_gflops", *_RATES, "arithmetic")
    layout = Layout(
        "gemm",
        "The vendor's GEMM" + marks.BACK_TO_BACK * is_warm,
        "Size",
        unit,
        2.3 if is_crowded else _PANEL_INCHES,
        columns,
        notes,
    )
    yield from sheets("gemm", layout, panels, view)


def _xgemm_panel(title: str, part: pd.DataFrame, looks: Looks, gap_keys: dict[str, Look]) -> Panel:
    part, labels = _placed(part)
    keys = looks.of_kernels(part)
    has_gaps = not (part["status"] == "ok").all()

    def draw(axes: Axes) -> None:
        untimed = list(dict.fromkeys(part.loc[part["status"] != "ok", "name"]))
        for name, look in reversed(keys.items()):  # ours last, and so on top
            _line(axes, part[part["name"] == name], look, untimed.index(name) if name in untimed else 0)
        _size_axis(axes, labels, part["place"].max())
        scales.linear_axis(axes.yaxis, part[["value", "high"]].max().max() * (1.25 if has_gaps else 1.08))

    return Panel(
        title, part, draw, keys | (gap_keys if has_gaps else {}), height=1.25, extra_below=_slant_inches(labels)
    )


def xgemm_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    unit, scale = scales.rate_unit(view.frame("xgemm")["gflops"])
    rows = scales.with_bounds(view.frame("xgemm"), "gflops", scale)
    parts = {
        f"{series.name}, {precision}": part
        for series, own in view.by_series(rows)
        for precision in sorted(PRECISIONS, key=lambda name: name == "half")
        if len(part := own[own["precision"] == precision])
    }
    panels = [
        _xgemm_panel(title, part, looks, marks.gap_keys(rows))
        for title, part in parts.items()
        if marks.has_a_time(part)
    ]
    columns = ("m", "n", "k", *_RATES, "arithmetic")
    layout = Layout("xgemm", "xgemm beside its peers", "Size", unit, _PANEL_INCHES, columns, marks.untimed_note(parts))
    yield from sheets("xgemm", layout, panels, view)
