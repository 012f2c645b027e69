"""A matrix file's size, from its header alone, and whether this machine can hold it."""

import contextlib
import zipfile
from pathlib import Path

from matmark.errors import MatrixError
from matmark.host_limits import usable_memory_bytes
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.sparse.market_header import read_header
from matmark.sparse.opening import open_text

_READING_BYTES_PER_ENTRY = 40
_BYTES_PER_ROW = 8


def is_npz(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        return file.read(4) == b"PK\x03\x04"
    return False


def npz_size(path: Path) -> tuple[int, int, int]:
    """Rows, columns and entries."""
    import numpy as np

    with zipfile.ZipFile(path) as archive, archive.open("data.npy") as data, archive.open("shape.npy") as shape:
        rows, cols = map(int, np.lib.format.read_array(shape))
        is_first_version = np.lib.format.read_magic(data) == (1, 0)
        header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        return rows, cols, int(np.prod(header(data)[0], dtype=object))


def stored_size(path: Path) -> tuple[int, int, int]:
    """Rows, columns and at most how many entries, both triangles counted. Zeros if the file cannot say."""
    with contextlib.suppress(Exception):  # whatever is wrong with it, its job will say
        if is_npz(path):
            return npz_size(path)
        with open_text(path) as text:
            header = read_header(text)
        return header.rows, header.cols, header.most_stored
    return 0, 0, 0


def require_room(rows: int, cols: int, entries: int) -> None:
    if max(rows, cols) > LARGEST_INDEX:
        raise MatrixError(f"{rows:,} rows and {cols:,} columns exceed 32-bit indices (at most {LARGEST_INDEX:,})")
    needed, present = _READING_BYTES_PER_ENTRY * entries + _BYTES_PER_ROW * rows, usable_memory_bytes()
    if needed > present:
        sizes = f"{rows:,} rows and {entries:,} entries"
        raise MatrixError(f"{sizes} need {needed / 2**30:.1f} GiB of memory; this machine has {present / 2**30:.1f}")
