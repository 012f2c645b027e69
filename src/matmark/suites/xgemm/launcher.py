"""Launches the OpenCL xgemm on row-major buffers."""

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.errors import MatmarkError, Unsupported
from matmark.kernels.program import beside, build, ceil_div, in_sequence
from matmark.suites.xgemm.parameters import Parameters, completed, fault, group_threads, shortage
from matmark.suites.xgemm.tail import bind_with_tail


def _packing_square(largest_group: int) -> tuple[int, int]:
    """Its side, and how many of its rows the work-group has threads for."""
    return (32, 8) if largest_group >= 256 else (8, 8) if largest_group >= 64 else (1, 1)


def bind_xgemm(
    backend: KernelBackend, parameters: Parameters, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float
) -> Launch:
    if broken_rule := fault(parameters):
        raise MatmarkError(f"invalid xgemm parameters: {broken_rule}")
    p, traits, dtype = completed(parameters), backend.traits, c.dtype
    if lack := shortage(p, dtype.itemsize, traits.largest_group, traits.local_memory_bytes):
        raise Unsupported(f"xgemm with these parameters {lack}")

    # Row-major C = A B is column-major C' = B' A', so the kernel's A is our B, and its M our N.
    (n, k), m = a.shape, b.shape[1]
    a, b = b, a
    if alpha == 0:
        k = 0  # as in BLAS, A and B are then not read
    if p["KWG"] * m >= 1 << 31 and not p["SERIAL"]:
        p["PACK"] = 1  # read in place, a slice's indices would pass 32 bits
        p["APART"] = 0  # its test, which must never hold, could overflow into holding
    if p["PACK"] or p["SERIAL"]:
        p["VWK"] = 1
    # There are two builds of a set, so that the tuner can verify both: with whole vectors, and for any shape.
    if not (is_aligned := m % p["VWM"] == k % p["VWK"] == 0):
        p["VWK"] = 1
    for_gpus = "xgemm_stage.h", "xgemm.cl", *["xgemm_pack.cl"] * p["PACK"], *["xgemm_tail.cl"] * p["TAIL"]
    files = ("xgemm_serial.cl",) if p["SERIAL"] else for_gpus
    side, rows = _packing_square(traits.largest_group)
    defines = {**p, "ALIGNED_M": int(is_aligned), "SQUARE": side, "SQUARE_ROWS": rows}
    program = build(backend, beside(__file__, "xgemm_tile.h", *files), dtype, **defines)

    tiles, steps = (ceil_div(m, p["MWG"]), ceil_div(n, p["NWG"])), []
    if p["PACK"]:
        padded = tiles[0] * p["MWG"], tiles[1] * p["NWG"], max(1, ceil_div(k, p["KWG"])) * p["KWG"]
        panels = [backend.empty((width, padded[2]), dtype) for width in padded[:2]]
        squares = ceil_div(padded[0], side) + ceil_div(padded[1], side), ceil_div(padded[2], side)
        steps.append(program.bind("pack", squares, (side, rows), m, n, k, *padded, a, b, *panels))
        (a, b), k = panels, padded[2]
    factor = np.promote_types(dtype, np.float32).type
    scales = factor(alpha), factor(beta)
    if p["TAIL"]:
        return in_sequence(*steps, *bind_with_tail(backend, program, p, (m, n, k), scales, (a, b, c)))
    return in_sequence(*steps, program.bind("xgemm", tiles, (group_threads(p), 1), m, n, k, *scales, a, b, c))
