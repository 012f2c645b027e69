"""A chart is some rows, a function that draws a panel of them, and its labels. It fills one sheet, or several."""

import textwrap
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.layout_engine import ConstrainedLayoutEngine

from matmark.report.captions import CAPTIONS
from matmark.report.figures.style import SMALL_POINTS
from matmark.report.mixtures import mixtures
from matmark.report.view import View
from matmark.report.words import listed, shortened

_FIRST_COLUMNS = ("series", "run", "device", "model", "backend", "kernel", "precision")
_LAST_COLUMNS = ("status", "reason", "driver", "library", "source_hash")
# In inches: a letter; a panel's title and ticks; and what is kept free for the title, the legend and the notes.
_LETTER, _AROUND_A_PANEL, _AROUND_A_SHEET = 0.062, 0.45, 1.2
_MOST_MIXTURES = 3


@dataclass(frozen=True)
class Panels:
    draw: Callable[[pd.DataFrame, Axes], object]
    xlabel: str | None = None  # None leaves it to `draw`
    ylabel: str = ""
    width: float = 3  # the least, in inches
    height: float | Callable[[pd.DataFrame], float] = 1.2
    notes: Callable[[pd.DataFrame], Iterable[str]] = lambda _: ()  # on the rows of one sheet
    axes_share: float = 1  # of a panel's width, if labels take the rest


@dataclass(frozen=True)
class Chart:
    name: str
    title: str
    rows: pd.DataFrame  # with `panel`, its title; and `case`, to name in a note what has no time and so no mark
    columns: Sequence[str]  # of the CSV, beside those that every one has
    panels: Panels
    notes: Sequence[str] = ()

    @property
    def family(self) -> str:
        """Which has the caption."""
        return max((family for family in CAPTIONS if family in self.name), key=len)

    def sheets(self, view: View) -> Iterator["Sheet"]:
        """`name`, then `name-2` and so on. A panel in which nothing has a time is left to the notes."""
        panels = [rows for _, rows in self.rows.groupby("panel", sort=False) if (rows["status"] == "ok").any()]
        across = max(1, min(len(panels), int(view.selection.figure_width / self.panels.width)))
        pages: list[list[list[pd.DataFrame]]] = []
        for first in range(0, len(panels), across):
            row = panels[first : first + across]
            if not pages or sum(map(self.height, [*pages[-1], row])) + _AROUND_A_SHEET > view.selection.figure_height:
                pages.append([])
            pages[-1].append(row)
        for number, grid in enumerate(pages, 1):
            yield Sheet(self.name if number == 1 else f"{self.name}-{number}", self, grid, across, view)

    def height(self, row: Sequence[pd.DataFrame]) -> float:
        height = self.panels.height
        return (max(map(height, row)) if callable(height) else height) + _AROUND_A_PANEL


@dataclass(frozen=True)
class Sheet:
    name: str
    chart: Chart
    grid: list[list[pd.DataFrame]]
    across: int
    view: View

    @property
    def rows(self) -> pd.DataFrame:
        return pd.concat([panel for row in self.grid for panel in row], ignore_index=True)

    @property
    def data(self) -> pd.DataFrame:
        return self.rows[[*_FIRST_COLUMNS, *self.chart.columns, *_LAST_COLUMNS]].drop_duplicates()

    @property
    def notes(self) -> list[str]:
        rows, every = self.rows, self.chart.rows
        is_empty = ~(every["status"] == "ok").groupby(every["panel"]).transform("any")
        gaps = pd.concat([every.assign(case=every["panel"])[is_empty], rows[rows["status"] != "ok"]])
        cases = gaps.dropna(subset="case").groupby("status")["case"].unique()
        untimed = [f"No time for {listed(list(own), 3)} ({status})." for status, own in cases.items()]
        if len(mixed := mixtures(rows.loc[self.data.index])) > _MOST_MIXTURES:
            mixed[_MOST_MIXTURES - 1 :] = [f"{len(mixed) - _MOST_MIXTURES + 1} more such notes are left out."]
        return [*self.chart.panels.notes(rows), *self.chart.notes, *untimed, *mixed, *self.view.notes]

    def _draw_panels(self, figure: Figure, heights: list[float]) -> dict[str, Any]:
        """Returns the entries of seaborn's legends, which become one."""
        panels, keys = self.chart.panels, dict[str, Any]()
        letters = int(panels.axes_share * figure.get_figwidth() / self.across / _LETTER) - 6
        places = figure.add_gridspec(len(heights), self.across, height_ratios=[h - _AROUND_A_PANEL for h in heights])
        for down, row in enumerate(self.grid):
            for column, rows in enumerate(row):
                panels.draw(rows, axes := figure.add_subplot(places[down, column]))
                keys |= {key: handle for handle, key in zip(*axes.get_legend_handles_labels(), strict=True)}
                if legend := axes.get_legend():
                    legend.remove()
                is_lowest = not any(len(below) > column for below in self.grid[down + 1 :])
                axes.set(xlabel=axes.get_xlabel() if panels.xlabel is None else panels.xlabel if is_lowest else "")
                axes.set(ylabel="" if column else panels.ylabel)
                axes.set_title(textwrap.fill(_fitted(rows["panel"].iloc[0], letters * 5 // 6), letters), loc="right")
        return {key: handle for key, handle in keys.items() if key not in ("name", "precision")}  # seaborn's headings

    def draw(self) -> Figure:
        selection, heights = self.view.selection, list(map(self.chart.height, self.grid))
        figure = FigureCanvasAgg(Figure(figsize=(selection.figure_width, sum(heights)))).figure
        keys, letters = self._draw_panels(figure, heights), int(selection.figure_width / _LETTER)
        labels = [textwrap.fill(_fitted(label, letters // 2), letters - 6) for label in keys]
        columns = max(1, letters // (max(map(len, labels), default=0) + 5))
        legend = figure.legend(keys.values(), labels, loc="lower center", ncols=columns)
        text = _fitted(" ".join(self.notes), letters * 2 // 3)
        notes = figure.text(0.01, 0.004, text, va="bottom", size=SMALL_POINTS, wrap=True)
        notes_inches, legend_inches = (0.06 + each.get_window_extent().height / figure.dpi for each in (notes, legend))
        height = sum(heights) + notes_inches + legend_inches + 0.2 * selection.figure_titles
        least = 0.9 * height if len(heights) == 1 else 0  # a lone row cannot go to another sheet
        figure.set_figheight(height := min(height, max(selection.figure_height, least)))
        legend.set_bbox_to_anchor((0.5, (notes_inches - 0.04) / height))
        if selection.figure_titles:
            figure.suptitle(self.chart.title, size=8.5, wrap=True)  # not bold: each font costs a PDF 0.1 s
        below = (notes_inches + legend_inches) / height
        # Laid out once, and not again for each format.
        ConstrainedLayoutEngine(rect=(0, below, 1, 1 - below), hspace=0, wspace=0).execute(figure)
        for axis in (axis for axes in figure.axes for axis in (axes.xaxis, axes.yaxis) if not axis.get_label_text()):
            axis.set_label_coords(0, 0)  # placing even an empty label measures every tick's
        return figure


def _fitted(text: str, letters: int) -> str:
    """With no word too long for a line."""
    return " ".join(shortened(word, letters) for word in text.split(" "))
