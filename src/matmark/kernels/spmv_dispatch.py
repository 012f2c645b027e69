"""Finds any SpMV kernel's format and launcher, for the benchmark and for `matmark.spmv` alike."""

from typing import cast

from matmark.devices.backend import Backend, Buffer, KernelBackend, Launch
from matmark.errors import Unsupported
from matmark.kernels import host, spmv_names
from matmark.kernels.device_matrix import Stored
from matmark.kernels.spmv import bind_cusp
from matmark.kernels.spmv_auto import bind_sliced
from matmark.sparse.cusp import KERNEL_FORMATS
from matmark.sparse.formats import Layout
from matmark.sparse.slice_plan import LANES
from matmark.sparse.slices import Sliced


def format_of(kernel: str, backend: Backend) -> str:
    if kernel == "auto":
        return "csr" if backend.traits.is_cpu else "sliced"
    return "sell" if kernel == "cusparse_sell" else KERNEL_FORMATS.get(kernel, "csr")


def explain_auto(layout: Layout) -> str:
    return (
        layout.explain() if isinstance(layout, Sliced) else "CSR, a row at a time, since a CPU streams best along rows"
    )


def bind_spmv(backend: Backend, kernel: str, matrix: Stored, x: Buffer, y: Buffer) -> Launch:
    """`matrix` is stored in the kernel's format. The launch writes all of y."""
    if kernel == spmv_names.SCIPY:
        return host.bind_scipy(matrix.buffers, x, y)
    if kernel in spmv_names.CUSPARSE:
        from matmark.kernels.cusparse import bind_cusparse

        return bind_cusparse(backend, kernel, matrix.buffers, matrix.entries, x, y)
    if backend.traits.largest_group < LANES:
        raise Unsupported(f"needs work-groups of {LANES}; the device runs {backend.traits.largest_group}")
    device = cast(KernelBackend, backend)
    if isinstance(matrix.layout, Sliced):
        return bind_sliced(device, matrix.layout, matrix.buffers, x, y)
    return bind_cusp(device, "csr_scalar" if kernel == "auto" else kernel, matrix, x, y)
