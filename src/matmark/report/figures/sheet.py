"""Lays panels out on sheets of the chosen size, each with its own legend, notes and data.

The margins come from the texts' widths: Matplotlib's layout engine would draw each figure twice more.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from matmark.report.figures.lettering import shortened, width_inches, wrapped
from matmark.report.figures.style import GREY, SMALL_POINTS, Look
from matmark.report.mixtures import mixtures
from matmark.report.view import View

# In inches.
_LINE, _EDGE, _RIGHT, _TICKS, _AXIS_LABEL, _HANDLE, _Y_TICKS = 0.118, 0.03, 0.1, 0.17, 0.14, 0.34, 0.33
_MOST_MIXTURES = 4
_MOST_TITLE_LINES = 3


@dataclass(frozen=True)
class Panel:
    title: str
    rows: pd.DataFrame  # what it shows, and the figure's CSV holds
    draw: Callable[[Axes], None]
    keys: dict[str, Look] = field(default_factory=dict)
    height: float = 1.15
    names: Sequence[str] = ()  # along the y axis, in place of numbers
    notes: Sequence[str] = ()
    extra_below: float = 0  # for slanted labels


@dataclass(frozen=True)
class Layout:
    """What the panels of one family of figures share."""

    family: str
    title: str
    xlabel: str
    ylabel: str
    least_panel_width: float
    columns: Sequence[str]  # of the CSV, beside those that every one has
    notes: Sequence[str] = ()


_FIRST_COLUMNS = ("series", "run", "device", "model", "backend", "kernel", "precision")
_LAST_COLUMNS = ("status", "reason", "driver", "library", "source_hash")


class Sheet:
    """One figure. It is drawn only when asked, so that several processes can share the work."""

    def __init__(self, name: str, layout: Layout, panels: Sequence[Panel], view: View, across: int) -> None:
        self.name, self.layout, self.panels = name, layout, panels
        self._view, self._across, self._width = view, across, view.selection.figure_width
        self._rows = [panels[first : first + across] for first in range(0, len(panels), across)]
        self._cell = (self._width - _AXIS_LABEL * bool(layout.ylabel)) / across
        longest = max((width_inches(name) + 0.08 for panel in panels for name in panel.names), default=_Y_TICKS)
        self._left = min(longest, 0.5 * self._cell)
        self._inner = self._width - 2 * _EDGE
        keys = {label: look for panel in panels for label, look in panel.keys.items()}
        ranks = {each.name: rank for rank, each in enumerate(view.series)}
        labels = sorted(keys, key=lambda label: ranks.get(label, len(ranks)))
        self._keys = [(wrapped(label, self._inner - _HANDLE), keys[label]) for label in labels]

    @property
    def data(self) -> pd.DataFrame:
        frame = pd.concat([panel.rows for panel in self.panels], ignore_index=True)
        return frame[[*_FIRST_COLUMNS, *self.layout.columns, *_LAST_COLUMNS]]

    @property
    def notes(self) -> list[str]:
        mixed = mixtures(pd.concat([panel.rows for panel in self.panels], ignore_index=True))
        if len(mixed) > _MOST_MIXTURES:
            mixed[_MOST_MIXTURES - 1 :] = [f"{len(mixed) - _MOST_MIXTURES + 1} more such notes are left out."]
        own = (note for panel in self.panels for note in panel.notes)
        return list(dict.fromkeys([*self.layout.notes, *own, *mixed, *self._view.notes]))

    def _title(self, panel: Panel) -> str:
        room = self._cell - _RIGHT - 0.1
        return wrapped(shortened(panel.title, (_MOST_TITLE_LINES - 0.7) * room), room)

    def _above(self, row: Sequence[Panel]) -> float:
        return 0.08 + _LINE * max(self._title(panel).count("\n") + 1 for panel in row)

    def _row_height(self, row: Sequence[Panel]) -> float:
        return self._above(row) + max(panel.height + panel.extra_below for panel in row) + _TICKS

    def _legend_shape(self) -> tuple[int, int]:
        """Its columns, which Matplotlib fills downwards, and its lines."""
        labels = [label for label, _ in self._keys]
        for count in range(min(len(labels), 6), 0, -1):
            size, longer = divmod(len(labels), count)
            ends = [size * column + min(column, longer) for column in range(count + 1)]
            columns = [labels[ends[column] : ends[column + 1]] for column in range(count)]
            if count == 1 or sum(max(map(width_inches, column)) + _HANDLE for column in columns) <= self._inner:
                return count, max(sum(label.count("\n") + 1 for label in column) for column in columns)
        return 1, 0

    def _texts(self) -> tuple[str, str]:
        return wrapped(self.layout.title, self._inner, 8.8), wrapped(" ".join(self.notes), self._inner, SMALL_POINTS)

    def _bands(self, title: str, notes: str) -> list[float]:
        """The heights of the title, the rows of panels, the legend and the notes."""
        return [
            _EDGE + 0.135 * (title.count("\n") + 1),
            sum(map(self._row_height, self._rows)) + _AXIS_LABEL,
            0.06 + 0.13 * self._legend_shape()[1],
            _EDGE + 0.112 * (notes.count("\n") + 1) * bool(notes),
        ]

    @property
    def height(self) -> float:
        return sum(self._bands(*self._texts()))

    def _add_panels(self, figure: Figure, top: float) -> None:
        width, height = figure.get_size_inches()
        for number, row in enumerate(self._rows):
            for column, panel in enumerate(row):
                left = width - (self._across - column) * self._cell + self._left
                box = left, top - self._above(row) - panel.height, self._cell - self._left - _RIGHT, panel.height
                axes = figure.add_axes((box[0] / width, box[1] / height, box[2] / width, box[3] / height))
                panel.draw(axes)
                if panel.names:
                    axes.set_yticks(
                        range(len(panel.names)), [shortened(name, self._left - 0.07) for name in panel.names]
                    )
                    axes.set_ylim(len(panel.names) - 0.5, -0.5)
                title = self._title(panel)
                is_wide = width_inches(title) > box[2]  # then it reaches over the y axis's labels
                axes.set_title(title, y=1, x=1 if is_wide else 0.5, ha="right" if is_wide else "center")
                axes.set_ylabel(self.layout.ylabel * (column == 0))
                axes.set_xlabel(self.layout.xlabel * ((number + 1) * self._across + column >= len(self.panels)))
            top -= self._row_height(row)

    def draw(self) -> Figure:
        title, notes = self._texts()
        bands = self._bands(title, notes)
        height = sum(bands)
        figure = Figure(figsize=(self._width, height))
        figure.text(0.5, 1 - _EDGE / height, title, ha="center", va="top", size=7.5, weight="bold")
        self._add_panels(figure, height - bands[0])
        if self._keys:
            figure.legend(
                [Line2D([], [], **{"color": GREY, **look}) for _, look in self._keys],
                [label for label, _ in self._keys],
                loc="upper center",
                bbox_to_anchor=(0.5, (sum(bands[2:]) - 0.04) / height),
                ncols=self._legend_shape()[0],
                frameon=False,
                borderaxespad=0,
                borderpad=0,
                handlelength=1.8,
                handletextpad=0.5,
                columnspacing=1,
                labelspacing=0.3,
            )
        figure.text(_EDGE / self._width, _EDGE / height, notes, va="bottom", size=SMALL_POINTS, color="0.25")
        return figure


def sheets(name: str, layout: Layout, panels: Sequence[Panel], view: View) -> Iterator[Sheet]:
    """As many as the panels need: `name`, then `name-2` and so on."""
    across = max(1, min(len(panels), int(view.selection.figure_width / layout.least_panel_width)))
    first, page = 0, 1
    while first < len(panels):
        numbered = name + f"-{page}" * (page > 1)
        sheet = Sheet(numbered, layout, panels[first : first + across], view, across)
        while first + len(sheet.panels) < len(panels):
            fuller = Sheet(numbered, layout, panels[first : first + len(sheet.panels) + across], view, across)
            if fuller.height > view.selection.figure_height:
                break
            sheet = fuller
        yield sheet
        first, page = first + len(sheet.panels), page + 1
