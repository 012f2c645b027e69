"""Every figure that the records have something for."""

from pathlib import Path

from matmark.report.captions import CAPTIONS
from matmark.report.figures import style
from matmark.report.figures.dense import gemm_sheets, xgemm_sheets
from matmark.report.figures.errors import error_sheets
from matmark.report.figures.profile import profile_sheets
from matmark.report.figures.roofline import roofline_sheets
from matmark.report.figures.samples import batched_sheets, graphs_sheets, tensor_sheets
from matmark.report.figures.saving import save_all
from matmark.report.figures.sheet import Sheet
from matmark.report.figures.spmv import spmv_sheets
from matmark.report.figures.tuning import tuning_sheets
from matmark.report.view import View

_FAMILIES = (
    *(gemm_sheets, error_sheets, xgemm_sheets, spmv_sheets, profile_sheets, roofline_sheets),
    *(tensor_sheets, batched_sheets, graphs_sheets, tuning_sheets),
)


def sheets_of(view: View) -> list[Sheet]:
    """In the order of the captions."""
    looks = style.Looks(view)
    with style.drawing():
        sheets = [sheet for family in _FAMILIES for sheet in family(view, looks)]
    return sorted(sheets, key=lambda sheet: list(CAPTIONS).index(sheet.layout.family))


def write_figures(sheets: list[Sheet], folder: Path) -> list[Path]:
    with style.drawing():
        return save_all(sheets, folder)
