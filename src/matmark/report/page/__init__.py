"""results/index.html: one page that holds all it needs, so that it works offline and can be mailed."""

import base64
import hashlib
from pathlib import Path
from typing import Any

import jinja2

from matmark import __version__
from matmark.locations import PAGE
from matmark.report.captions import CAPTIONS
from matmark.report.figures.chart import Sheet
from matmark.report.page import content
from matmark.report.paper.table import PaperTable
from matmark.report.published import headline_ratios
from matmark.report.view import View

_FOLDER = Path(__file__).parent
_TYPES = {"pdf": "application/pdf", "svg": "image/svg+xml", "csv": "text/csv"}
_REPRODUCTIONS = ("a5000", "pwtk")


def _embedded(stem: Path) -> dict[str, str]:
    return {
        kind: f"data:{media_type};base64,{base64.b64encode(stem.with_suffix(f'.{kind}').read_bytes()).decode()}"
        for kind, media_type in _TYPES.items()
    }


def write_page(view: View, sheets: list[Sheet], figures: Path, tables: list[PaperTable], problems: list[str]) -> Path:
    """`figures` is the folder that the sheets were saved in."""
    style, script, template = ((_FOLDER / f"page.{kind}").read_text(encoding="utf-8") for kind in ("css", "js", "html"))
    options: dict[str, Any] = dict.fromkeys(("autoescape", "trim_blocks", "lstrip_blocks"), True)
    shown = [(sheet, CAPTIONS[sheet.chart.family], _embedded(figures / sheet.name)) for sheet in sheets]
    ratios, ratio_notes = headline_ratios(view)
    page = jinja2.Template(template, undefined=jinja2.StrictUndefined, **options).render(
        version=__version__,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        alerts=content.alerts(view, problems),
        findings=content.findings(view),
        ratios=ratios,
        ratio_notes=ratio_notes,
        reproductions=[each for each in shown if each[0].chart.family in _REPRODUCTIONS],
        figures=[each for each in shown if each[0].chart.family not in _REPRODUCTIONS],
        figure_pixels=round(135 * view.selection.figure_width),
        paper_tables=tables,
        tables=content.suite_tables(view),
        provenance=content.provenance(view),
    )
    PAGE.write_text(page, encoding="utf-8", errors="replace")
    return PAGE
