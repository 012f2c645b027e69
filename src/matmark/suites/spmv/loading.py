"""Loads the matrix that an SpMV case names: generates it, reads its file, or takes it from the cache of parsed ones."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from matmark.errors import MatrixError, Skipped
from matmark.host_limits import usable_memory_bytes
from matmark.sparse import generate, inputs, parsed_cache
from matmark.sparse.phases import with_random_phases
from matmark.sparse.reading import read_matrix
from matmark.sparse.rearranging import in_rcm_order, transposed
from matmark.sparse.tiling import tile
from matmark.suites.spmv.scalars import parts_of

_TRANSFORMS: dict[str, Callable[[Any], Any]] = {
    inputs.TILED: tile,
    inputs.TRANSPOSED: transposed,
    inputs.RCM: in_rcm_order,
    inputs.COMPLEX: with_random_phases,
}
_SMALLEST_CACHED_BYTES = 4 << 20  # smaller files parse in a moment
_SMALLEST_CACHED_COMPRESSED_BYTES = 200 << 10  # a pattern shrinks to a twentieth, or less
# The host's memory that measuring takes, with both sets of operands and their answers.
_WORKING_BYTES_PER_ENTRY = 60
_WORKING_BYTES_PER_ROW_OR_COLUMN = 48


def require_host_memory(needed: int) -> None:
    """Raises Skipped if the host has fewer than so many bytes."""
    usable = usable_memory_bytes()
    if needed > usable:
        raise Skipped(f"needs {needed / 2**30:.1f} GiB of the host's {usable / 2**30:.1f}; choose a smaller matrix")


def _require_room(entries: int, rows_and_columns: int = 0, parts: int = 1) -> None:
    """Raises Skipped if the host has too little memory to measure a matrix of this size, with `parts` in a value."""
    real_bytes = _WORKING_BYTES_PER_ENTRY * entries + _WORKING_BYTES_PER_ROW_OR_COLUMN * rows_and_columns
    require_host_memory(parts * real_bytes)


def _is_worth_caching(path: Path) -> bool:
    if not path.exists() or path.suffix == ".npz":  # the reader names a missing file, and .npz needs no parsing
        return False
    if re.fullmatch(inputs.COMPRESSED, path.suffix.lower()):
        return path.stat().st_size >= _SMALLEST_CACHED_COMPRESSED_BYTES
    return path.stat().st_size >= _SMALLEST_CACHED_BYTES


def _from_file(path: Path, sha256: str, cache: Path, cache_bytes: int) -> Any:
    def parse() -> Any:
        matrix = read_matrix(path)
        if inputs.file_input(path).sha256 != sha256:
            raise MatrixError(f"{path.name} changed after the run began; run again")
        return matrix

    if sha256 and _is_worth_caching(path):
        return parsed_cache.cached(cache, sha256, cache_bytes, parse)
    return parse()


def _generated(source: str) -> Any:
    kind, scale = inputs.parse_generated(source)
    _require_room(int(scale * inputs.GENERATOR_ENTRIES[kind]))
    return generate.generate(kind, scale)


def load(source: str, sha256: str, transforms: str, cache: Path, cache_bytes: int) -> Any:
    """Returns the matrix of `source`, a file or a generator, as a SciPy CSR array.

    A file must still have the `sha256` under which its cases are recorded. `transforms` are the prefixes of its name,
    such as `tiled:`. Large files are kept, once parsed, in the folder `cache`, which holds up to `cache_bytes`.
    """
    file = inputs.file_of(source)
    matrix = _from_file(file, sha256, cache, cache_bytes) if file else _generated(source)
    for word in reversed(transforms.split(":")[:-1]):
        matrix = _TRANSFORMS[f"{word}:"](matrix)
    _require_room(matrix.nnz, rows_and_columns=sum(matrix.shape), parts=parts_of(matrix.dtype))
    return matrix
