"""Every SpMV kernel by name, with the files that make it up."""

from matmark.kernels.sources import BUILT, source_hash
from matmark.sparse.cusp import KERNEL_FORMATS

OWN = (*KERNEL_FORMATS, "auto")
CUSPARSE = ("cusparse_csr", "cusparse_csr_alg2", "cusparse_sell")
SCIPY = "scipy_csr"
ALL = (*OWN, *CUSPARSE, SCIPY)

_LAYOUTS = ("../sparse/cusp.py", "../sparse/formats.py")  # they decide threads, slots and byte counts
_PORTABLE = (*BUILT, "spmv_x.h", "spmv.py")
_FORMAT_FILES = {
    "coo": ("spmv_coo.cl",),
    "csr": ("spmv_csr.cl",),
    "dia": ("spmv_padded.cl",),
    "ell": ("spmv_padded.cl",),
    "hyb": ("spmv_padded.cl", "spmv_coo.cl"),
}
_FILES = {
    **{kernel: (*_PORTABLE, *_FORMAT_FILES[name]) for kernel, name in KERNEL_FORMATS.items()},
    "auto": (
        *_PORTABLE,
        "spmv_csr.cl",
        "spmv_sliced.cl",
        "spmv_auto.py",
        "spmv_dispatch.py",
        "../sparse/slices.py",
        "../sparse/slice_plan.py",
    ),
    **dict.fromkeys(CUSPARSE, ("cusparse.py", "../sparse/sell.py")),
    SCIPY: ("host.py",),
}


def hash_of(kernel: str) -> str:
    return source_hash(*_FILES[kernel], *_LAYOUTS)
