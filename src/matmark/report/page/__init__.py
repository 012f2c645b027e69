"""results/index.html: one page that holds all it needs, so that it works offline and can be mailed."""

import base64
import hashlib
from collections.abc import Sequence
from pathlib import Path

import jinja2

from matmark import __version__
from matmark.report.captions import CAPTIONS
from matmark.report.figures.sheet import Sheet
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


def write_page(
    path: Path,
    view: View,
    sheets: Sequence[Sheet],
    figures: Path,
    tables: Sequence[PaperTable],
    problems: Sequence[str],
) -> Path:
    """`figures` is the folder that the sheets were saved in."""
    style, script, template = ((_FOLDER / f"page.{kind}").read_text(encoding="utf-8") for kind in ("css", "js", "html"))
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    shown = [(sheet, CAPTIONS[sheet.chart.family], _embedded(figures / sheet.name)) for sheet in sheets]
    ratios, ratio_notes = headline_ratios(view)
    page = environment.from_string(template).render(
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
    path.write_text(page, encoding="utf-8", errors="replace")
    return path
