"""Each kernel's speed-up over the baseline, on each matrix or size."""

import numpy as np
import pandas as pd

from matmark.report.selection import DEFAULT_BASELINES
from matmark.report.view import View, are_named
from matmark.report.words import listed

_MOST_KERNELS = 3


def _on_one_device(rows: pd.DataFrame, suite: str, view: View) -> pd.DataFrame:
    """A baseline that names none of the device's kernels leaves the default in place."""
    if not (is_baseline := are_named(rows, view.selection.baseline)).any():
        is_baseline = are_named(rows, DEFAULT_BASELINES[suite])
    if not is_baseline.any():
        return rows[:0]
    rows = rows.astype(dict.fromkeys(rows.filter(like="time_"), float))
    rows = rows.fillna({"time_low_ms": rows["time_ms"], "time_high_ms": rows["time_ms"]})  # a printed one has no ends
    timed = rows[is_baseline & (rows["status"] == "ok")].sort_values("time_ms")
    names = sorted(set(timed["name"]) or set(rows.loc[is_baseline, "name"]))
    fastest = timed.drop_duplicates(["precision", "problem"]).set_index(["precision", "problem"]).filter(like="time_")
    own = rows[~is_baseline].join(fastest.add_prefix("base_"), on=["precision", "problem"])
    return own.assign(
        baseline=("the fastest of " if len(names) > 1 else "") + listed(names, 6),
        speedup=own["base_time_ms"] / own["time_ms"],
        low=own["base_time_low_ms"] / own["time_high_ms"],
        high=own["base_time_high_ms"] / own["time_low_ms"],
    )


def speedups_of(view: View, suite: str) -> pd.DataFrame:
    """The rows of the kernels that are drawn, but for the baseline, which counts whether it is drawn or not."""
    rows = view.frame(suite)
    rows = rows.assign(problem=rows["title" if suite == "spmv" else "size"], baseline="", speedup=np.nan)
    devices = [_on_one_device(own, suite, view) for _, own in rows.groupby(["run", "device"], sort=False)]
    return view.only_drawn(pd.concat(devices) if devices else rows)


def leading_kernels(rows: pd.DataFrame, view: View) -> list[str]:
    """Plugins, and then the best on the most problems: as many as a column has room for, unless they are named."""
    rows = rows.assign(gain=np.log(rows["speedup"]), own=rows["plugin"].notna()).dropna(subset="gain")
    order = rows.groupby("name").agg(own=("own", "any"), count=("gain", "size"), gain=("gain", "mean"))
    names = list(order.sort_values(list(order.columns), ascending=False).index)
    return names[: _MOST_KERNELS if view.selection.figure_kernels == ["*"] else None]
