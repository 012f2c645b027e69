"""A table for a paper, as LaTeX and Markdown, with its data as CSV."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from matmark.report.markup import latex_table, markdown_table, markdown_text
from matmark.report.tables import write_csv


@dataclass(frozen=True)
class PaperTable:
    run: str
    device: str
    name: str
    title: str
    cells: list[list[str]]  # the header first
    notes: list[str]
    data: pd.DataFrame

    def write(self, folder: Path) -> list[Path]:
        stem = folder / self.run / self.device / self.name
        stem.parent.mkdir(parents=True, exist_ok=True)
        notes = " ".join(self.notes)
        texts = {
            stem.with_suffix(".tex"): latex_table(self.cells, f"{self.title}. {notes}"),
            stem.with_suffix(
                ".md"
            ): f"**{markdown_text(self.title)}**\n\n{markdown_table(self.cells)}\n{markdown_text(notes)}\n",
        }
        for path, text in texts.items():
            path.write_text(text, encoding="utf-8")
        return [*texts, write_csv(self.data, stem.with_suffix(".csv"))]
