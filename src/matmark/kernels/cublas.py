"""Launches cublasGemmEx on row-major buffers, with the compute type that a math mode names."""

import functools

import numpy as np
from cupy_backends.cuda.libs import cublas

from matmark.devices.backend import Buffer, Launch
from matmark.errors import Unsupported

# cudaDataType and cublasComputeType_t, from CUDA's headers.
_DATA_TYPES = {"float16": 2, "float32": 0, "float64": 1}
_COMPUTE_TYPES = {
    ("float16", "NORMAL"): 64,
    ("float16", "PEDANTIC"): 65,
    ("float32", "NORMAL"): 68,
    ("float32", "PEDANTIC"): 69,
    ("float64", "NORMAL"): 70,
    ("float64", "PEDANTIC"): 71,
    ("float32", "FAST_16F"): 74,
    ("float32", "FAST_16BF"): 75,
    ("float32", "FAST_TF32"): 77,
}
_NO_TRANSPOSE, _DEFAULT_ALGORITHM = 0, -1
_ARCHITECTURE_MISMATCH, _NOT_SUPPORTED, _ALLOCATION_FAILED = 8, 15, 3


@functools.cache
def _handle() -> int:
    """Our own, because CuPy changes the math mode of the one that it shares."""
    return int(cublas.create())


def version() -> str:
    number = cublas.getVersion(_handle())
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def bind_cublas(mode: str, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
    (m, k), n = a.shape, b.shape[1]
    data, compute = _DATA_TYPES[c.dtype.name], _COMPUTE_TYPES[c.dtype.name, mode]
    # Scalars have the compute type: read as half, a float 1.0 is zero.
    scalars = np.array([alpha, beta], c.dtype)
    # Row-major C = A B is column-major C' = B' A'.
    arguments = (
        *(_handle(), _NO_TRANSPOSE, _NO_TRANSPOSE, n, m, k, scalars.ctypes.data),
        *(b.handle.data.ptr, data, n, a.handle.data.ptr, data, k, scalars.ctypes.data + scalars.itemsize),
        *(c.handle.data.ptr, data, n, compute, _DEFAULT_ALGORITHM),
    )

    def launch(_keep_alive: object = (scalars, a, b, c)) -> None:
        try:
            cublas.gemmEx(*arguments)
        except cublas.CUBLASError as error:
            if error.status in (_ARCHITECTURE_MISMATCH, _NOT_SUPPORTED):
                raise Unsupported(f"cuBLAS has no {c.dtype.name} {mode} product on this card") from None
            if error.status == _ALLOCATION_FAILED:
                raise MemoryError("cuBLAS could not allocate its workspace") from None
            raise

    return launch
