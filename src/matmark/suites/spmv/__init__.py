"""CUSP's twelve SpMV kernels, beside cuSPARSE or SciPy."""

import hashlib
import os

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import source_hash
from matmark.measure.group import Group
from matmark.records.case import BackendName, Case
from matmark.sparse.cusp import KERNEL_FORMATS
from matmark.suites.request import Request

_CUSPARSE = ("cusparse_csr", "cusparse_csr_alg2")
KERNELS = (*KERNEL_FORMATS, *_CUSPARSE, "scipy_csr")
_LAYOUT_FILES = (
    "program.py",
    "../sparse/cusp.py",
    "../sparse/formats.py",
)  # they decide threads, slots and byte counts
_FORMAT_FILES = {
    "coo": ("spmv_coo.cl",),
    "csr": ("spmv_csr.cl",),
    "dia": ("spmv_padded.cl",),
    "ell": ("spmv_padded.cl",),
    "hyb": ("spmv_padded.cl", "spmv_coo.cl"),
}


def _kernels(request: Request, device: DeviceInfo) -> list[tuple[str, BackendName, str]]:
    """Each one's name, back end and source hash."""
    backend = request.portable_backend(device)
    own = [
        (kernel, backend, source_hash("portable.h", "spmv_x.h", *_FORMAT_FILES[format_name], "spmv.py", *_LAYOUT_FILES))
        for kernel, format_name in KERNEL_FORMATS.items()
    ]
    if device.has("cuda"):
        return [*own, *((kernel, "cuda", source_hash("cusparse.py", *_LAYOUT_FILES)) for kernel in _CUSPARSE)]
    return [*own, ("scipy_csr", "host", source_hash("host.py", *_LAYOUT_FILES))]


def jobs(request: Request) -> dict[str, Request]:
    return {
        hashlib.sha256(f"{matrix.name} {matrix.sha256}".encode()).hexdigest()[:12]: request.narrowed(matrices=[matrix])
        for matrix in request.matrices
    }


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    return [
        Group(
            bench="matmark.suites.spmv.bench:SpmvBench",
            operands={"source": matrix.source, "sha256": matrix.sha256},
            input_bytes=matrix.size_bytes,
            cases=[
                Case(
                    suite="spmv",
                    backend=backend,
                    kernel=kernel,
                    precision=precision,
                    problem={"matrix": matrix.name, "sha256": matrix.sha256},
                    source_hash=kernel_hash,
                    origin=hashlib.sha256(os.fsencode(matrix.source)).hexdigest()[:8],
                )
                for kernel, backend, kernel_hash in _kernels(request, device)
            ],
        )
        for matrix in request.matrices
        for precision in request.full_precisions
    ]
