"""Launches the OpenCL xgemm on row-major buffers: two packing kernels, then the product."""

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.errors import MatmarkError, Unsupported
from matmark.kernels.program import build, ceil_div, in_sequence
from matmark.kernels.xgemm_parameters import Parameters, fault, shortage


def bind_xgemm(
    backend: KernelBackend, parameters: Parameters, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float
) -> Launch:
    if broken_rule := fault(parameters):
        raise MatmarkError(f"invalid xgemm parameters: {broken_rule}")
    traits, dtype = backend.traits, c.dtype
    if lack := shortage(parameters, dtype.itemsize, traits.largest_group, traits.local_memory_bytes):
        raise Unsupported(f"xgemm with these parameters {lack}")
    pack = 16 if traits.largest_group >= 256 else 8 if traits.largest_group >= 64 else 1
    program = build(backend, ("xgemm_pack.cl", "xgemm.cl"), dtype, PACK=pack, **parameters)

    # Row-major C = A B is column-major C' = B' A', so the kernel's A is our B, and its M our N.
    (n, k), m = a.shape, b.shape[1]
    if alpha == 0:
        k = 0  # as in BLAS, A and B are then not read
    tiles = ceil_div(m, parameters["MWG"]), ceil_div(n, parameters["NWG"])
    padded_k = max(1, ceil_div(k, parameters["KWG"])) * parameters["KWG"]

    def packing(kernel: str, operand: Buffer, extent: int, padded: int) -> tuple[Buffer, Launch]:
        panels = backend.empty((padded, padded_k), dtype)
        groups = ceil_div(padded, pack), ceil_div(padded_k, pack)
        return panels, program.bind(kernel, groups, (pack, pack), extent, k, padded, padded_k, operand, panels)

    panels_a, pack_a = packing("pack_a", b, m, tiles[0] * parameters["MWG"])
    panels_b, pack_b = packing("pack_b", a, n, tiles[1] * parameters["NWG"])
    group, scalars = (parameters["MDIMC"], parameters["NDIMC"]), (dtype.type(alpha), dtype.type(beta))
    product = program.bind("xgemm", tiles, group, m, n, padded_k, *scalars, panels_a, panels_b, c)
    return in_sequence(pack_a, pack_b, product)
