"""Rates in their units, and the axes that they are drawn on."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import FixedLocator, FuncFormatter, MaxNLocator, NullLocator


def with_bounds(frame: pd.DataFrame, rate: str, scale: float = 1) -> pd.DataFrame:
    """`value` and `median` are the rate, and `low` and `high` its 95% interval."""
    value = frame[rate].astype(float) * scale
    low, high = (value * frame["time_ms"] / frame[bound].astype(float) for bound in ("time_high_ms", "time_low_ms"))
    return frame.assign(value=value, median=value, low=low.astype(float), high=high.astype(float))


def short_number(value: float, _position: object = None) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e4, "k")):
        if value >= size:
            return f"{value / (1e3 if suffix == 'k' else size):g}{suffix}"
    return f"{value:g}"


def beside_printed(frame: pd.DataFrame, scale: float = 1) -> pd.DataFrame:
    """As `with_bounds`; but where some rows were printed, every `value` is a warm rate, as theirs is."""
    frame = with_bounds(frame, "gflops", scale)
    return frame.assign(value=scale * frame["warm_gflops"].astype(float)) if frame["printed"].any() else frame


def rate_unit(gflops: "pd.Series[float]") -> tuple[str, float]:
    """The unit that suits these rates, and what turns GFLOP/s into it."""
    return ("TFLOP/s", 1e-3) if gflops.astype(float).max() >= 3000 else ("GFLOP/s", 1)


def log_axis(axis: Any, low: float, high: float, most_ticks: int = 5) -> None:
    axis.axes.set(**{f"{axis.axis_name}scale": "log", f"{axis.axis_name}lim": (low, high)})
    decades = range(int(np.floor(np.log10(low))), int(np.ceil(np.log10(high))) + 1)
    for steps in ((1, 1.2, 1.5, 2, 3, 4, 5, 7), (1, 2, 5), (1, 3), (1,)):
        ticks = [tick for decade in decades for step in steps if low <= (tick := step * 10.0**decade) <= high]
        if len(ticks) <= most_ticks:
            break
    axis.set_major_locator(FixedLocator(ticks[:: max(1, -(-len(ticks) // most_ticks))]))
    axis.set_minor_locator(NullLocator())
    axis.set_major_formatter(FuncFormatter(short_number))


def linear_axis(axis: Any, high: float) -> None:
    axis.axes.set(**{f"{axis.axis_name}lim": (0, high)})
    axis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axis.set_major_formatter(FuncFormatter(short_number))
