"""Saves figures, several at a time: laying one out and rendering it takes far longer than making it."""

import multiprocessing
import sys
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

from matplotlib.figure import Figure

from matmark.host_limits import usable_cores

_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}, "png": {}}
_MOST_PROCESSES = 4
_waiting: dict[Path, Figure] = {}  # a figure cannot be pickled, so the processes inherit it


def _save(stem: Path) -> list[Path]:
    figure, files = _waiting[stem], []
    for extension, metadata in _UNDATED.items():
        files.append(stem.with_name(f"{stem.name}.{extension}"))
        figure.savefig(files[-1], dpi=200, metadata=metadata)
        figure.set_layout_engine("none")  # laying out is slow, and once is enough
    return files


def save_all(figures: Iterable[tuple[Path, Figure]]) -> list[Path]:
    """Each in every format, under its path with the format's extension."""
    try:
        _waiting.update(figures)
        if sys.platform != "linux":  # elsewhere a fork is not safe
            return [path for stem in _waiting for path in _save(stem)]
        with ProcessPoolExecutor(min(_MOST_PROCESSES, usable_cores()), multiprocessing.get_context("fork")) as pool:
            return [path for files in pool.map(_save, _waiting) for path in files]
    finally:
        _waiting.clear()
