"""The benchmarks' kernels as plain functions on NumPy and SciPy objects. They run in the caller's process."""

import functools
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from matmark.devices import discovery
from matmark.devices.backend import Array, Backend, upload
from matmark.devices.device import Device
from matmark.errors import MatrixError
from matmark.kernels import spmv_names
from matmark.kernels.device_matrix import DeviceMatrix
from matmark.kernels.spmv_dispatch import bind_spmv, format_of
from matmark.measure import readiness
from matmark.records.case import BackendName
from matmark.settings import forms, parse_settings
from matmark.sparse.formats import Pattern
from matmark.sparse.reading import canonical


@functools.cache
def _opened(device: str, backend: BackendName | Literal["auto"]) -> Backend:
    info = discovery.select(discovery.discover(), parse_settings({"device": device}).device)[0]
    name = info.backend_for(backend)
    return Device(readiness.checked(info, [name])).backend(name)  # a broken PoCL would abort the caller


def _real_product(backend: Backend, kernel: str, pattern: Pattern, values: Array, x: Array) -> Array:
    matrix = DeviceMatrix(backend, pattern, values, x.dtype).stored(format_of(kernel, backend))
    y = backend.empty((pattern.rows,), x.dtype)
    launch = bind_spmv(backend, kernel, matrix, upload(backend, x), y)
    launch()
    return backend.read(y)


def spmv(a: Any, x: ArrayLike, kernel: str = "auto", device: int | str = 0, backend: str = "auto") -> Array:
    """`a @ x`, for any SciPy sparse matrix: in single if both operands fit that, else in double.

    `device` is a number from `matmark devices`, or "cpu". Each call converts and uploads the matrix anew.
    """
    kernel, backend = forms.one_of(kernel, spmv_names.ALL), forms.one_of(backend, ("auto", "cuda", "opencl"))
    vector, given = np.asarray(x), a if sparse.issparse(a) else np.asarray(a)
    if vector.shape != given.shape[-1:] or vector.dtype.kind not in "biufc":
        raise MatrixError(
            f"x must be {given.shape[-1]:,} numbers, one for each column, not {vector.dtype}{vector.shape}"
        )
    common = np.result_type(given.dtype, vector.dtype)
    real = np.dtype(np.float32 if common in (np.float16, np.float32, np.complex64) else np.float64)
    matrix = canonical(given, np.result_type(real, np.complex64) if given.dtype.kind == "c" else real)
    place = "host" if kernel == spmv_names.SCIPY else "cuda" if kernel in spmv_names.CUSPARSE else backend
    opened, pattern = _opened(str(device), place), Pattern(matrix)

    def product(values: Array, part: Array) -> Array:
        if not matrix.nnz:
            return np.zeros(pattern.rows, real)
        return _real_product(opened, kernel, pattern, np.ascontiguousarray(values), part.astype(real))

    y = product(matrix.data.real, vector.real)
    if common.kind != "c":
        return y
    imaginary = product(matrix.data.real, vector.imag) + product(matrix.data.imag, vector.real)
    complex_y: Array = y - product(matrix.data.imag, vector.imag) + 1j * imaginary
    return complex_y
