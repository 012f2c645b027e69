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
from matmark.report.view import View

_FOLDER = Path(__file__).parent
_TYPES = {".svg": "image/svg+xml", ".png": "image/png"}


def _embedded(stem: Path) -> str:
    """As SVG, unless thousands of markers make that the larger by far."""
    svg, png = (stem.with_suffix(suffix) for suffix in _TYPES)
    file = svg if svg.stat().st_size < 2 * png.stat().st_size else png
    return f"data:{_TYPES[file.suffix]};base64,{base64.b64encode(file.read_bytes()).decode()}"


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
    page = environment.from_string(template).render(
        version=__version__,
        style=style,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        alerts=content.alerts(view, problems),
        findings=content.findings(view),
        figures=[(sheet, CAPTIONS[sheet.layout.family], _embedded(figures / sheet.name)) for sheet in sheets],
        figure_pixels=round(135 * view.selection.figure_width),
        paper_tables=tables,
        tables=content.suite_tables(view),
        provenance=content.provenance(view),
    )
    path.write_text(page, encoding="utf-8", errors="replace")
    return path
