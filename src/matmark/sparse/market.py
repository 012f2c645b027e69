"""Reads a Matrix Market file: checks its header and its symmetry, and assembles a SciPy CSR array."""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from matmark.errors import MatrixError
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.sparse.market_body import Entries, numbered_entries, read_entries
from matmark.sparse.market_header import Header, LineError, read_header
from matmark.sparse.opening import chunks, most_text_bytes, open_text
from matmark.sparse.sizes import require_room

_LEAST_BYTES_PER_FIELD = 2


def read_market(file: Path) -> Any:
    with open_text(file, check_whole=True) as text:
        header = read_header(text)
        _require_plausible(header, most_text_bytes(file))
        entries = read_entries(text, header)
    return _assemble(file, header, entries)


def _require_plausible(header: Header, file_bytes: float) -> None:
    """A header that is only a little off is left to the reader, which can give the true count."""
    if header.entries * (header.index_fields + header.value_fields) * _LEAST_BYTES_PER_FIELD > 2 * file_bytes:
        raise LineError(
            header.lines, f"the header promises {header.entries:,} entries, far more than the file can hold"
        )
    try:
        require_room(header.rows, header.cols, header.most_stored)
    except MatrixError as error:
        raise LineError(header.lines, str(error)) from None


def _fault_at_entry(file: Path, entry: int, cause: str) -> MatrixError:
    with open_text(file) as text:
        lines = read_header(text).lines
        for chunk in chunks(text):
            for number, _ in numbered_entries(chunk, lines):
                if entry == 0:
                    return LineError(number, cause)
                entry -= 1
            lines += chunk.count("\n")
    return MatrixError(cause)


def _positions(header: Header, entries: Entries) -> tuple[NDArray[Any], NDArray[Any]]:
    if header.coordinate:
        return entries.rows, entries.columns
    columns: NDArray[Any]
    rows: NDArray[Any]
    if header.symmetry == "general":
        columns, rows = np.indices((header.cols, header.rows), np.int32).reshape(2, header.entries)
    else:
        columns, rows = np.triu_indices(header.rows, header.symmetry == "skew-symmetric")
    return rows.astype(np.int32), columns.astype(np.int32)


def _check_triangle(
    file: Path, header: Header, rows: NDArray[Any], columns: NDArray[Any], values: NDArray[Any]
) -> None:
    on_diagonal = rows == columns
    if header.symmetry == "skew-symmetric" and (faulty := np.flatnonzero(on_diagonal & (values != 0))).size:
        raise _fault_at_entry(file, int(faulty[0]), "nonzero diagonal entry in a skew-symmetric file")
    if header.symmetry == "hermitian" and (faulty := np.flatnonzero(on_diagonal & (values.imag != 0))).size:
        raise _fault_at_entry(file, int(faulty[0]), "diagonal entry that is not real in a hermitian file")
    upper, lower = np.flatnonzero(rows < columns), np.flatnonzero(rows > columns)
    if upper.size and lower.size:
        pairs = np.maximum(rows, columns).astype(np.int64) * header.rows + np.minimum(rows, columns)
        if (faulty := upper[np.isin(pairs[upper], pairs[lower])]).size:
            cause = f"this {header.symmetry} file holds both triangles; if it lists every entry, call it general"
            raise _fault_at_entry(file, int(faulty[0]), cause)


def _assemble(file: Path, header: Header, entries: Entries) -> Any:
    rows, columns = _positions(header, entries)
    values = entries.values
    if header.symmetry != "general":
        _check_triangle(file, header, rows, columns, values)
        off = rows != columns
        mirrored = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conjugate}
        rows, columns = np.concatenate([rows, columns[off]]), np.concatenate([columns, rows[off]])
        values = np.concatenate([values, mirrored[header.symmetry](values[off])])
    if len(values) > LARGEST_INDEX:
        raise LineError(header.lines, f"{len(values):,} entries, both triangles counted, exceed 32-bit indices")
    matrix = sparse.coo_array((values, (rows, columns)), shape=(header.rows, header.cols)).tocsr()
    if matrix.nnz < len(values) and not np.isfinite(matrix.data).all():
        raise MatrixError("duplicate entries add up to more than double precision can hold")
    return matrix
