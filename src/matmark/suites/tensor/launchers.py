"""Launches the tensor suite's own kernels: C = A B, with row-major halves in and floats out."""

from typing import TYPE_CHECKING

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.errors import Unsupported
from matmark.kernels.program import beside, build
from matmark.kernels.tensor_cores import ALIGNMENT_BYTES, TILES, require_architecture

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

# The first whose buffers the card has room for.
_MMA = [
    {"TILE_M": 128, "TILE_N": 256, "DEPTH": depth, "STAGES": stages, "BAND": 8} for depth, stages in ((64, 3), (32, 4))
]


def _shape(a: Buffer, b: Buffer, multiples: tuple[int, int, int]) -> tuple[int, int, int]:
    (m, k), n = a.shape, b.shape[1]
    if any(side % multiple for side, multiple in zip((m, n, k), multiples, strict=True)):
        raise Unsupported("this kernel needs M, N and K to be multiples of {}, {} and {}".format(*multiples))
    return m, n, k


def bind_tiled(backend: KernelBackend, a: Buffer, b: Buffer, c: Buffer) -> Launch:
    side = 16 if backend.traits.largest_group >= 256 else 8
    m, n, k = _shape(a, b, (side,) * 3)
    program = build(backend, beside(__file__, "tensor_tiled.cl"), np.float32, SIDE=side)
    return program.bind("tiled", (m * n // side**2,), (side**2,), n, k, a, b, c)


def bind_naive(backend: "CudaBackend", a: Buffer, b: Buffer, c: Buffer) -> Launch:
    require_architecture(backend, backend.architecture >= 70, "7.0 or later")
    m, n, k = _shape(a, b, (64, 64, 16))
    return build(backend, beside(__file__, "tensor_naive.cu"), np.float32).bind(
        "naive", (n // 64, m // 64), (128, 4), n, k, a, b, c
    )


def bind_mma(backend: "CudaBackend", a: Buffer, b: Buffer, c: Buffer) -> Launch:
    require_architecture(backend, backend.architecture >= 80, "8.0 or later")
    for plan in _MMA:
        rows, columns, depth = plan["TILE_M"], plan["TILE_N"], plan["DEPTH"]
        shared_bytes = 2 * plan["STAGES"] * depth * (rows + columns) + ALIGNMENT_BYTES
        if shared_bytes <= backend.largest_shared_bytes:
            break
    m, n, k = _shape(a, b, (rows, columns, depth))
    program = build(backend, (TILES, *beside(__file__, "tensor_mma.cu")), np.float32, SHARED_BYTES=shared_bytes, **plan)
    return program.bind("mma", (m // rows * (n // columns),), (rows * columns // 128,), m, n, k, a, b, c)
