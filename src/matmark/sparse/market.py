"""Reads a Matrix Market file into a SciPy CSR array, or says where and why it cannot."""

import os
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from matmark.errors import MatrixError
from matmark.host_limits import usable_memory_bytes
from matmark.sparse.formats import Array
from matmark.sparse.inputs import LARGEST_INDEX
from matmark.sparse.market_body import numbered_entries, read_entries
from matmark.sparse.market_header import Header, LineError, read_header
from matmark.sparse.opening import chunks, open_text

_READING_BYTES_PER_ENTRY = 48


def read_matrix(path: str | os.PathLike[str]) -> Any:
    """A `csr_array` of float64, or of complex128 for a complex file. Explicit zeros stay, and duplicates add up."""
    file = Path(path)
    try:
        with open_text(file) as text:
            header = read_header(text)
            _require_memory(header)
            table = read_entries(text, header)
        return _assemble(file, header, table)
    except MatrixError as error:
        raise MatrixError(f"{file.name}{',' if isinstance(error, LineError) else ':'} {error}") from None


def _require_memory(header: Header) -> None:
    stored = header.entries * (1 if header.symmetry == "general" else 2)
    needed, present = _READING_BYTES_PER_ENTRY * stored + 8 * header.rows, usable_memory_bytes()
    if needed > present:
        sizes = f"{header.rows:,} rows and {header.entries:,} entries"
        raise LineError(header.lines, f"{sizes} need {needed / 2**30:.1f} GiB; this machine has {present / 2**30:.1f}")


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


def _positions(header: Header, table: Array) -> tuple[Array, Array]:
    if header.coordinate:
        return table["index"][:, 0] - 1, table["index"][:, 1] - 1
    columns: Array
    rows: Array
    if header.symmetry == "general":
        columns, rows = np.indices((header.cols, header.rows), np.int32).reshape(2, header.entries)
    else:
        columns, rows = np.triu_indices(header.rows, header.symmetry == "skew-symmetric")
    return rows.astype(np.int32), columns.astype(np.int32)


def _check_triangle(file: Path, header: Header, rows: Array, columns: Array, values: Array) -> None:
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


def _assemble(file: Path, header: Header, table: Array) -> Any:
    rows, columns = _positions(header, table)
    parts = np.ascontiguousarray(table["value"])
    values = parts.view(np.complex128) if header.field == "complex" else parts
    values = values.ravel() if header.value_fields else np.ones(len(table))
    if header.symmetry != "general":
        _check_triangle(file, header, rows, columns, values)
        off = rows != columns
        mirrored = {"symmetric": np.positive, "skew-symmetric": np.negative, "hermitian": np.conjugate}
        rows, columns = np.concatenate([rows, columns[off]]), np.concatenate([columns, rows[off]])
        values = np.concatenate([values, mirrored[header.symmetry](values[off])])
    if len(values) > LARGEST_INDEX:
        raise LineError(header.lines, f"{len(values):,} entries, both triangles counted, exceed 32-bit indices")
    return sparse.coo_array((values, (rows, columns)), shape=(header.rows, header.cols)).tocsr()
