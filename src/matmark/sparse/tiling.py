"""Repeats a small real matrix along the diagonal, until it is too large for any cache."""

from typing import Any

import numpy as np
from scipy import sparse

from matmark.errors import MatrixError
from matmark.sparse.inputs import TILED_ENTRIES
from matmark.sparse.sizes import require_room


def tile(matrix: Any, entries: int = TILED_ENTRIES) -> Any:
    """Whole copies, as few as reach `entries`."""
    if not matrix.nnz:
        raise MatrixError("a matrix without entries cannot be tiled")
    copies = -(-entries // matrix.nnz)
    rows, cols = (copies * size for size in matrix.shape)
    require_room(rows, cols, copies * matrix.nnz)
    copy = np.arange(copies, dtype=np.int32)[:, None]
    starts = np.append(matrix.indptr[:-1] + copy * matrix.nnz, np.int32(copies * matrix.nnz))
    columns = (matrix.indices + copy * matrix.shape[1]).ravel()
    return sparse.csr_array((np.tile(matrix.data, copies), columns, starts), shape=(rows, cols))
