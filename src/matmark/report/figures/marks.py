"""The marks that several figures share: intervals, and cases without a time."""

from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.axes import Axes

from matmark.report.figures.style import PRECISION_MARKERS, Look
from matmark.report.words import listed

BACK_TO_BACK = ", launched back to back"
COLD_KEY = "cold median, 95% interval"
TIME_COLUMNS = ("time_ms", "time_low_ms", "time_high_ms")
SPMV_COLUMNS = ("matrix", "sha256", "entries", "gflops", *TIME_COLUMNS)


def intervals(
    axes: Axes, places: Any, rows: pd.DataFrame, colour: str, upright: bool = True, is_warm: bool = False
) -> None:
    """With caps, so that one narrower than the marker still shows; or, beside a warm rate, a tick at the median."""
    known = rows["low"].notna().to_numpy()
    if known.any():
        places, rows = pd.Series(places).to_numpy(float)[known], rows[known]
        (axes.vlines if upright else axes.hlines)(places, rows["low"], rows["high"], colors=colour, linewidths=0.6)
        along, across = (places, rows["median"]) if is_warm else ([*places, *places], [*rows["low"], *rows["high"]])
        points = (along, across) if upright else (across, along)
        axes.plot(*points, "_" if upright else "|", color=colour, ms=5, mew=0.7 if is_warm else 0.5)


def gaps(axes: Axes, places: Sequence[float], colour: str, level: int = 0) -> None:
    """Crosses along the panel's top, where none can be taken for a rate of zero."""
    if len(places):
        axes.plot(
            places, [0.96 - 0.05 * (level % 6)] * len(places), "x", color=colour, transform=axes.get_xaxis_transform()
        )


def gap_keys(rows: pd.DataFrame) -> dict[str, Look]:
    statuses = sorted(set(rows["status"]) - {"ok"})
    return {f"no time: {listed(statuses, 5)}": {"marker": "x", "ls": ""}} if statuses else {}


def precision_keys(rows: pd.DataFrame) -> dict[str, Look]:
    return {
        name: {"marker": marker, "ls": ""}
        for name, marker in PRECISION_MARKERS.items()
        if name in set(rows["precision"])
    }


def untimed_note(parts: dict[str, pd.DataFrame]) -> list[str]:
    """For the panels that are left out since nothing in them has a time."""
    names = [
        f"{name} ({', '.join(sorted(set(part['status'])))})" for name, part in parts.items() if not has_a_time(part)
    ]
    return [f"No time for {listed(names)}."] * bool(names)


def has_a_time(rows: pd.DataFrame) -> bool:
    return bool((rows["status"] == "ok").any())
