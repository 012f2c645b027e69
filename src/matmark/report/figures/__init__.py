"""Every figure that the records have something for, drawn with seaborn and saved in every format."""

import gc
import io
import multiprocessing
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from matmark.host_limits import usable_cores
from matmark.report.captions import CAPTIONS
from matmark.report.figures import dense, relative, reproductions, roofline, samples, shapes, spmv, style, tuning
from matmark.report.figures.chart import Sheet
from matmark.report.tables import write_csv
from matmark.report.view import View

_CHARTS = (
    *(reproductions.a5000, reproductions.pwtk, dense.gemm, dense.gemm_error, shapes.shapes, dense.xgemm),
    *(spmv.spmv, relative.profile, relative.speedups, roofline.roofline, samples.samples),
    *(tuning.progress, tuning.effects),
)
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_MOST_PROCESSES = 16
_waiting: dict[Path, Sheet] = {}  # a sheet cannot be pickled, so the processes inherit it


def sheets_of(view: View) -> list[Sheet]:
    """In the order of the captions."""
    sheets = [sheet for charts in _CHARTS for chart in charts(view) for sheet in chart.sheets(view)]
    return sorted(sheets, key=lambda sheet: list(CAPTIONS).index(sheet.chart.family))


def load_fonts_and_formats() -> None:
    """Once, for all the processes that draw."""
    with style.drawing():
        figure = Figure(figsize=(1, 1))
        figure.add_subplot().set_title("0")
        for extension in _UNDATED:
            figure.savefig(io.BytesIO(), format=extension)


def _save(stem: Path) -> list[Path]:
    gc.collect()  # the figure before; with the collector left on, drawing takes a tenth longer
    gc.disable()
    with style.drawing():
        figure, files = _waiting[stem].draw(), [write_csv(_waiting[stem].data, stem.with_suffix(".csv"))]
        for extension, metadata in _UNDATED.items():
            files.append(stem.with_suffix(f".{extension}"))
            figure.savefig(files[-1], dpi=300, metadata=metadata)
    gc.enable()
    return files


def write_figures(sheets: list[Sheet], folder: Path, meanwhile: Callable[[], object] = lambda: None) -> list[Path]:
    """Several at a time, each with its data."""
    folder.mkdir(parents=True, exist_ok=True)
    _waiting.clear()
    gc.freeze()
    _waiting.update((folder / sheet.name, sheet) for sheet in sheets)
    if sys.platform != "linux":  # elsewhere a fork is not safe
        meanwhile()
        return [path for stem in _waiting for path in _save(stem)]
    with ProcessPoolExecutor(
        max(1, min(_MOST_PROCESSES, usable_cores(), len(sheets))), multiprocessing.get_context("fork")
    ) as pool:
        saved = pool.map(_save, _waiting)
        meanwhile()
        return [path for files in saved for path in files]
