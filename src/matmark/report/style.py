"""One look for every figure, and one colour for a card wherever it appears."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from matmark.records.record import PUBLISHED_RUN, Record
from matmark.report.words import one_line

WIDTH_INCHES = 7.2
SETTINGS: dict[Any, Any] = {
    **sns.axes_style("whitegrid", {"grid.color": "0.9", "axes.edgecolor": "0.6"}),
    **sns.plotting_context("paper", font_scale=0.85),
    "font.family": "DejaVu Sans",  # comes with Matplotlib, so every machine draws the same
    "text.parse_math": False,  # a matrix may have dollar signs in its name
    "pdf.fonttype": 42,
    "svg.hashsalt": "matmark",
}


@dataclass(frozen=True)
class Cards:
    """A name and a colour for each processor of each run."""

    names: dict[tuple[str, str, str], str]
    colours: dict[str, Any]

    @classmethod
    def of(cls, records: Sequence[Record]) -> "Cards":
        keys = {(record.run, record.device, record.card.model) for record in records}
        # The published cards and the reference come first, so that their colours never change.
        ordered = sorted(keys, key=lambda key: (key[0] != PUBLISHED_RUN, key[0] != "reference", key))
        alike = Counter((run, model) for run, _, model in ordered)
        names = {
            (run, device, model): one_line(f"{model} ({run}{f', {device}' * (alike[run, model] > 1)})")
            for run, device, model in ordered
        }
        safe = [sns.color_palette("colorblind")[index] for index in (1, 4, 5, 7, 0, 2, 3, 9, 6, 8)]
        palette = safe + sns.color_palette("husl", max(0, len(names) - len(safe)))
        return cls(names, dict(zip(names.values(), palette, strict=False)))

    def named(self, frame: pd.DataFrame) -> pd.DataFrame:
        keys = zip(frame["run"], frame["device"], frame["model"], strict=True)
        return frame.assign(series=[self.names[key] for key in keys])

    def handles(self, frame: pd.DataFrame) -> list[Line2D]:
        shown = set(frame["series"])
        return [
            key(name, color=colour, marker="s", linestyle="") for name, colour in self.colours.items() if name in shown
        ]


def key(label: str, **look: Any) -> Line2D:
    return Line2D([], [], label=label, **{"color": "0.3", **look})


def panels(
    count: int, columns: int, height_inches: float, legend_entries: int, **sharing: Any
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, count)
    rows = -(-count // columns)
    height = rows * height_inches + 0.6 + 0.09 * legend_entries
    figure = Figure(figsize=(WIDTH_INCHES, height), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, **sharing).flat)
    for index in range(count, len(axes)):
        axes[index].remove()
    for each in axes[:count]:
        each.tick_params(labelbottom=True)
    return figure, axes[:count]


def log_ticks(axis: Any) -> None:
    low, high = axis.get_view_interval()
    axis.set_major_locator(LogLocator(subs=(1,) if high > 50 * low else (1, 2, 5), numticks=12))
    axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1 else f"{value:g}"))
    axis.set_minor_formatter(NullFormatter())


def finish(figure: Figure, title: str, handles: list[Line2D]) -> Figure:
    figure.suptitle(title)
    figure.legend(handles=handles, loc="outside lower center", ncols=2, frameon=False)
    return figure


def drawing() -> Any:
    return mpl.rc_context(SETTINGS)
