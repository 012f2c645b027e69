"""A table for a paper, as LaTeX and Markdown, with its data as CSV."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from matmark.report.markup import latex_table, markdown_table, markdown_text
from matmark.report.series import Series
from matmark.report.tables import write_csv

_MOST_LATEX_ROWS = 50  # a tabular cannot break across pages


@dataclass(frozen=True)
class PaperTable:
    series: Series
    name: str
    title: str
    texts: pd.DataFrame
    notes: list[str]
    data: pd.DataFrame

    @property
    def cells(self) -> list[list[str]]:
        """The header first."""
        return [list(map(str, self.texts.columns)), *self.texts.to_numpy().tolist()]

    def write(self, folder: Path) -> list[Path]:
        stem, notes, cells = folder / self.series.run / self.series.device / self.name, " ".join(self.notes), self.cells
        stem.parent.mkdir(parents=True, exist_ok=True)
        rest = (
            f" The first {_MOST_LATEX_ROWS} of {len(self.texts):,} rows." if len(self.texts) > _MOST_LATEX_ROWS else ""
        )
        texts = {
            ".tex": latex_table(cells[: 1 + _MOST_LATEX_ROWS], f"{self.title}. {notes}{rest}"),
            ".md": f"**{markdown_text(self.title)}**\n\n{markdown_table(cells)}\n{markdown_text(notes)}\n",
        }
        for suffix, text in texts.items():
            stem.with_suffix(suffix).write_text(text, encoding="utf-8")
        return [*map(stem.with_suffix, texts), write_csv(self.data, stem.with_suffix(".csv"))]
