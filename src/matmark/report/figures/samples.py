"""Figures of the tensor, batched and graphs suites."""

from collections.abc import Iterator

import pandas as pd

from matmark.records.case import size_label
from matmark.report.figures import marks, scales
from matmark.report.figures.ladder import ladder
from matmark.report.figures.sheet import Layout, Sheet, sheets
from matmark.report.figures.style import Looks
from matmark.report.view import View
from matmark.suites.catalog import is_peer

_GRAPHS = ("launches", "captured", "built")


def _ladders(
    view: View, looks: Looks, parts: dict[str, pd.DataFrame], family: str, title: str, unit: str, *columns: str
) -> Iterator[Sheet]:
    """Each part's rows have a `rank`, by which its rungs are ordered."""
    panels = [
        ladder(name, part, list(dict.fromkeys(part.sort_values(["rank", "name"])["name"])), view, looks)
        for name, part in parts.items()
        if marks.has_a_time(part)
    ]
    return sheets(
        family,
        Layout(family, title, unit, "", 2.3, (*columns, *marks.TIME_COLUMNS), marks.untimed_note(parts)),
        panels,
        view,
    )


def tensor_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    rows = scales.with_bounds(view.frame("tensor"), "gflops", 1e-3)
    rows = rows.assign(
        rank=rows["method"],
        name=[f"{method}) {name}" for method, name in zip(rows["method"], rows["name"], strict=True)],
    )
    parts = {f"N = {size_label(*shape)}": part for shape, part in rows.groupby(["m", "n", "k"])}  # type: ignore[arg-type]
    return _ladders(view, looks, parts, "tensor", "Halves in, floats out", "TFLOP/s", "m", "n", "k", "method", "gflops")


def batched_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    rows = scales.with_bounds(view.frame("batched"), "gbps")
    pairs = list(zip(rows["name"], rows["passes"], strict=True))
    rows = rows.assign(
        rank=[float("inf") if is_peer(name) else passes for name, passes in pairs],
        name=[name.replace("split", f"{passes} passes") for name, passes in pairs],
    )
    parts = {f"{batch:,} products": part for batch, part in rows.groupby("batch")}
    return _ladders(view, looks, parts, "batched", "Independent 8×8 products", "GB/s", "batch", "passes", "gbps")


def graphs_sheets(view: View, looks: Looks) -> Iterator[Sheet]:
    rows = view.frame("graphs")
    times = {
        new: 1e3 * rows[old].astype(float) / rows["chain"].astype(float)
        for new, old in zip(("value", "low", "high"), marks.TIME_COLUMNS, strict=True)
    }
    rows = rows.assign(**times, rank=rows["kernel"].map({kernel: rank for rank, kernel in enumerate(_GRAPHS)}))
    parts = {f"A chain of {chain}": part for chain, part in rows.groupby("chain")}
    return _ladders(view, looks, parts, "graphs", "What launching costs", "µs for each product", "chain")
