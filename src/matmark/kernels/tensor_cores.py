"""Builds the kernels that use tensor cores, with the headers that they share."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from matmark.devices.backend import Array
from matmark.errors import Unsupported
from matmark.kernels.program import beside, ceil_div

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

TILES, WGMMA, RING = beside(__file__, "tiles.h", "wgmma.h", "ring.h")
ALIGNMENT_BYTES = 1024
HOPPER, RING_THREADS = 90, 384
_STAGES, _STAGE_BYTES = 4, (48 << 10) + 16
# By the inputs' type: PTX's name for it, and how many of them are 32 bytes deep.
PTX_TYPES = {
    "float16": ("f16", 16),
    "bfloat16": ("bf16", 16),
    "float32": ("tf32", 8),
    "float8_e4m3fn": ("e4m3", 32),
    "int8": ("s8", 32),
}


def require_architecture(backend: "CudaBackend", is_enough: bool, needed: str) -> None:
    if not is_enough:
        raise Unsupported(f"needs compute capability {needed}; this card has {backend.architecture / 10}")


def wgmma_defines(dtype: str, sums: int = 128, across: tuple[bool, bool] = (False, False)) -> dict[str, int | str]:
    """`across` says of A and of B that its rows in memory run across K, which only 16-bit types allow."""
    (given, depth), is_whole = PTX_TYPES[dtype], dtype == "int8"
    flags = ", 1, 1" * (not is_whole) + ", {:d}, {:d}".format(*across) * (depth == 16)
    return {
        "SUMS": sums,
        "SUM": "int" if is_whole else "float",
        "SUM_IS": '"+r"' if is_whole else '"+f"',
        "FORMAT": f'"m64n{2 * sums}k{depth}.{"s32" if is_whole else "f32"}.{given}.{given}"',
        "FLAGS": f'"{flags}"',
    }


def ring_defines(cluster: int, spare_bytes: int = 0) -> dict[str, int | str]:
    shared_bytes = _STAGES * _STAGE_BYTES + spare_bytes + ALIGNMENT_BYTES
    return {"STAGES": _STAGES, "CLUSTER": cluster, "SPARE_BYTES": spare_bytes, "SHARED_BYTES": shared_bytes}


def ring_blocks(backend: "CudaBackend", cluster: int, m: int, n: int, products: int = 1) -> int:
    """The fewest that need no more turns than all would. Tensor cores are limited by power, which idle ones leave."""
    tiles = products * ceil_div(m, 128 * cluster) * ceil_div(n, 256)
    turns = ceil_div(tiles, max(1, backend.traits.compute_units // cluster))
    return cluster * ceil_div(tiles, turns)


def as_argument(maps: Sequence[bytes]) -> Array:
    """CuPy passes an array of one element by value."""
    return np.frombuffer(b"".join(maps).ljust(384), [("bytes", np.uint8, 384)])
