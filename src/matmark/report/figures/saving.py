"""Draws and saves figures, several at a time."""

import multiprocessing
import sys
from collections.abc import Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from matmark.host_limits import usable_cores
from matmark.report.figures.sheet import Sheet
from matmark.report.tables import write_csv

_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_MOST_PROCESSES = 8
_waiting: dict[Path, Sheet] = {}  # a sheet cannot be pickled, so the processes inherit it


def _save(stem: Path) -> list[Path]:
    sheet = _waiting[stem]
    figure, files = sheet.draw(), [write_csv(sheet.data, stem.with_suffix(".csv"))]
    for extension, metadata in _UNDATED.items():
        files.append(stem.with_suffix(f".{extension}"))
        figure.savefig(files[-1], dpi=300, metadata=metadata)
    return files


def save_all(sheets: Sequence[Sheet], folder: Path) -> list[Path]:
    """Each in every format, with its data."""
    folder.mkdir(parents=True, exist_ok=True)
    try:
        _waiting.update((folder / sheet.name, sheet) for sheet in sheets)
        if sys.platform != "linux":  # elsewhere a fork is not safe
            return [path for stem in _waiting for path in _save(stem)]
        with ProcessPoolExecutor(min(_MOST_PROCESSES, usable_cores()), multiprocessing.get_context("fork")) as pool:
            return [path for files in pool.map(_save, _waiting) for path in files]
    finally:
        _waiting.clear()
