"""Generated matrices: a fixed pattern with seeded random values. A scale multiplies the number of rows."""

import math
from typing import Any

import numpy as np
from scipy import sparse

SEED = 2016
_RMAT_QUADRANTS = (0.57, 0.19, 0.19, 0.05)


def _band(size: int) -> Any:
    """Each point of a line with its two neighbours."""
    ones = np.ones((3, size), np.int8)
    return sparse.dia_array((ones, (-1, 0, 1)), shape=(size, size)).tocsr()


def _side(points: int, scale: float, dimensions: int) -> int:
    return max(1, round(points * math.pow(scale, 1 / dimensions)))


def _kron(outer: Any, inner: Any) -> Any:
    """Through COO, since SciPy's block route would store the zeros of a fairly dense `inner`."""
    return sparse.kron(outer, inner, format="coo").tocsr()


def poisson5pt(side: int) -> Any:
    band, identity = _band(side), sparse.eye_array(side, dtype=np.int8, format="csr")
    return _kron(identity, band) + _kron(band, identity)


def _fem(scale: float) -> Any:
    """Six unknowns for each node of a nine-point grid: the size and row length of pwtk, but not its structure."""
    nodes = _kron(_band(_side(227, scale, 2)), _band(_side(160, scale, 2)))
    blocks = np.ones((nodes.nnz, 6, 6), np.int8)
    return sparse.bsr_array((blocks, nodes.indices, nodes.indptr), shape=(6 * nodes.shape[0],) * 2).tocsr()


def _stencil27(scale: float) -> Any:
    band = _band(_side(128, scale, 3))
    return _kron(band, _kron(band, band))


def _powerlaw(scale: float) -> Any:
    """R-MAT: each edge picks a quadrant for every bit of its row and column."""
    bits = max(1, math.floor(20 + math.log2(scale)))
    edges = 16 << bits
    random = np.random.default_rng(SEED)
    first, second, third = np.round(np.cumsum(_RMAT_QUADRANTS)[:3] * 2**16).astype(np.uint16)
    rows, columns = np.zeros(edges, np.int32), np.zeros(edges, np.int32)
    for _ in range(bits):
        draw = random.integers(0, 2**16, edges, np.uint16)
        lower = draw >= second
        rows <<= 1
        rows |= lower
        columns <<= 1
        columns |= (draw >= first) ^ lower ^ (draw >= third)
    return sparse.coo_array((np.ones(edges, bool), (rows, columns)), shape=(1 << bits,) * 2).tocsr()


def with_random_values(pattern: Any) -> Any:
    pattern.sort_indices()
    values = np.random.default_rng(SEED).uniform(-1, 1, pattern.nnz)
    indices = pattern.indices.astype(np.int32, copy=False), pattern.indptr.astype(np.int32, copy=False)
    return sparse.csr_array((values, *indices), shape=pattern.shape)


def generate(kind: str, scale: float = 1) -> Any:
    if kind == "poisson5pt":
        return with_random_values(poisson5pt(_side(2000, scale, 2)))
    return with_random_values({"fem": _fem, "stencil27": _stencil27, "powerlaw": _powerlaw}[kind](scale))
