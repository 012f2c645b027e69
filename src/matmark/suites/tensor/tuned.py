"""Launches `tuned`, our product of 16-bit matrices for Hopper, at any shape and with any transposes."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from matmark.devices.backend import Buffer, Launch
from matmark.errors import Unsupported
from matmark.kernels import tensor_cores
from matmark.kernels.program import beside, build, ceil_div, in_sequence

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

_FILES = tensor_cores.TILES, tensor_cores.WGMMA, tensor_cores.RING, *beside(__file__, "tensor_wgmma.cu")
# By the bytes of C's type. tensor_wgmma.cu and tiles.h explain them.
_PLANS = {2: {"HELD": 3, "GAP": 10, "BAND": 8}, 4: {"HELD": 5, "GAP": 10, "BAND": 8}}
_RESULT_BUFFER_BYTES = 32 << 10
_ROW_ALIGNMENT_BYTES = 16
_COPY_GROUP, _COPY_ITEMS, _MOST_COPY_ROWS = 256, 8, 65535


def bind_tuned(backend: "CudaBackend", a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0) -> Launch:
    tensor_cores.require_architecture(backend, backend.architecture == tensor_cores.HOPPER, "9.0 (Hopper)")
    if (alpha, beta) != (1, 0):
        raise Unsupported("it has no beta, which the report's operands need; use operands=normal")
    (m, k), n, across = a.shape, b.shape[1], (a.is_transposed, not b.is_transposed)
    cluster = 2 if m > 128 else 1
    defines = tensor_cores.wgmma_defines(a.dtype.name, across=across) | tensor_cores.ring_defines(
        cluster, _RESULT_BUFFER_BYTES
    )
    defines |= {"ACROSS_A": int(across[0]), "ACROSS_B": int(across[1]), **_PLANS[c.dtype.itemsize]}
    defines |= {"RESULT_BYTES": c.dtype.itemsize, "RESULT": f'"{tensor_cores.PTX_TYPES[c.dtype.name][0]}"'}
    program = build(backend, _FILES, np.float32, **defines)

    def mapped(matrix: Buffer, box_rows: int) -> tuple[bytes, list[Launch]]:
        """Its tensor map, and the copy that it needs, if any."""
        (rows, columns), size = matrix.stored_shape, matrix.dtype.itemsize
        pitch, box = (
            ceil_div(columns * size, _ROW_ALIGNMENT_BYTES) * _ROW_ALIGNMENT_BYTES // size,
            (box_rows, 128 // size),
        )
        if pitch == columns:
            return backend.tensor_map(matrix, box), []
        padded, length = backend.empty((rows, pitch), matrix.dtype), columns * size // 2
        source, target = (padded, matrix) if matrix is c else (matrix, padded)
        pitches = (np.uint64(each.stored_shape[1] * size // 2) for each in (source, target))
        grid = ceil_div(length, _COPY_GROUP * _COPY_ITEMS), min(rows, _MOST_COPY_ROWS)
        copy = program.bind("copy_rows", grid, (_COPY_GROUP,), rows, np.uint64(length), *pitches, source, target)
        return backend.tensor_map(replace(padded, shape=(rows, columns)), box, pitch), [copy]

    (map_a, copy_a), (map_b, copy_b), (map_c, copy_c) = mapped(a, 64), mapped(b, 64), mapped(c, 16)
    grid = (tensor_cores.ring_blocks(backend, cluster, m, n),), (tensor_cores.RING_THREADS,)
    product = program.bind("tuned", *grid, tensor_cores.as_argument([map_a, map_b, map_c]), m, n, ceil_div(k, 64))
    steps = in_sequence(*copy_a, *copy_b, product, *copy_c)

    def launch(_keep_alive: object = (a, b, c)) -> None:
        steps()

    return launch
