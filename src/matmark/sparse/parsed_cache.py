"""Keeps large files' matrices in a form that loads quickly. The least recently used go when it is full."""

import contextlib
import os
import secrets
from collections.abc import Callable
from pathlib import Path
from typing import Any

from scipy import sparse

from matmark.errors import MatrixError
from matmark.sparse.reading import read_matrix

_VERSION = 1  # raise it when the reader's result for some file changes


def _make_room(folder: Path, room_bytes: int) -> None:
    for path in sorted(folder.iterdir(), key=lambda path: -path.stat().st_mtime):
        room_bytes -= path.stat().st_size
        if room_bytes < 0:
            path.unlink(missing_ok=True)


def cached(folder: Path, sha256: str, limit_bytes: int, parse: Callable[[], Any]) -> Any:
    """A cache that is damaged or cannot be written costs only time."""
    file = folder / f"{sha256}-{_VERSION}.npz"
    with contextlib.suppress(MatrixError, OSError):
        os.utime(file)
        return read_matrix(file)
    matrix = parse()
    size = matrix.data.nbytes + matrix.indices.nbytes + matrix.indptr.nbytes + 4096
    draft = folder / f"{secrets.token_hex(8)}.part.npz"
    with contextlib.suppress(OSError):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            _make_room(folder, limit_bytes - size * (size <= limit_bytes))
            if size <= limit_bytes:
                sparse.save_npz(draft, matrix, compressed=False)
                draft.replace(file)
        finally:
            draft.unlink(missing_ok=True)
    return matrix
