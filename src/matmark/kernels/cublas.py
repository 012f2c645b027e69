"""Launches cuBLAS's products on row-major buffers, for which C = A B is the column-major C' = B' A'."""

import functools
from collections.abc import Callable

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
_BFLOAT16 = 14
_NO_TRANSPOSES, _DEFAULT_ALGORITHM = (0, 0), -1
_ARCHITECTURE_MISMATCH, _NOT_SUPPORTED, _ALLOCATION_FAILED = 8, 15, 3


@functools.cache
def _handle(pointer_mode: int = cublas.CUBLAS_POINTER_MODE_HOST) -> int:
    """Our own, because CuPy changes the math mode of the one that it shares."""
    handle = int(cublas.create())
    cublas.setPointerMode(handle, pointer_mode)
    return handle


def version() -> str:
    number = cublas.getVersion(_handle())
    return f"{number // 10000}.{number // 100 % 100}.{number % 100}"


def _launch_of(call: Callable[..., None], arguments: tuple[int, ...], what: str, *in_use: object) -> Launch:
    def launch(_keep_alive: object = in_use) -> None:
        try:
            call(*arguments)
        except cublas.CUBLASError as error:
            if error.status in (_ARCHITECTURE_MISMATCH, _NOT_SUPPORTED):
                raise Unsupported(f"cuBLAS has no {what} product on this card") from None
            if error.status == _ALLOCATION_FAILED:
                raise MemoryError("cuBLAS could not allocate its workspace") from None
            raise

    return launch


def bind_cublas(mode: str, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
    """With the compute type that the math mode names for C's precision. A and B may be narrower than C."""
    (m, k), n = a.shape, b.shape[1]
    given, result = _DATA_TYPES[a.dtype.name], _DATA_TYPES[c.dtype.name]
    # Scalars have the compute type: read as half, a float 1.0 is zero.
    scalars = np.array([alpha, beta], c.dtype)
    arguments = (
        *(_handle(), *_NO_TRANSPOSES, n, m, k, scalars.ctypes.data),
        *(b.handle.data.ptr, given, n, a.handle.data.ptr, given, k, scalars.ctypes.data + scalars.itemsize),
        *(c.handle.data.ptr, result, n, _COMPUTE_TYPES[c.dtype.name, mode], _DEFAULT_ALGORITHM),
    )
    return _launch_of(cublas.gemmEx, arguments, f"{a.dtype.name} {mode}", scalars, a, b, c)


def bind_narrow(a: Buffer, b: Buffer, c: Buffer, is_bf16: bool, steps: range, factors: Buffer, adds: bool) -> Launch:
    """Some steps of K of 16-bit A and B, into a single C. `factors` are alpha, beta and the 1 that `adds` takes."""
    (m, k), n = a.shape, b.shape[1]
    given, at = _BFLOAT16 if is_bf16 else _DATA_TYPES["float16"], factors.handle.data.ptr
    arguments = (
        *(_handle(cublas.CUBLAS_POINTER_MODE_DEVICE), *_NO_TRANSPOSES, n, m, len(steps), at),
        *(b.handle.data.ptr + 2 * n * steps.start, given, n, a.handle.data.ptr + 2 * steps.start, given, k),
        *(at + (8 if adds else 4), c.handle.data.ptr, _DATA_TYPES["float32"], n),
        *(_COMPUTE_TYPES["float32", "NORMAL"], _DEFAULT_ALGORITHM),
    )
    return _launch_of(cublas.gemmEx, arguments, "BF16" if is_bf16 else "FP16", factors, a, b, c)


def bind_batched(a: Buffer, b: Buffer, c: Buffer) -> Launch:
    """For stacks of square matrices in single precision."""
    count, side, _ = c.shape
    scalars = np.array([1, 0], np.float32)
    in_a, in_b, in_c = ((each.handle.data.ptr, side, side * side) for each in (a, b, c))
    arguments = (
        *(_handle(), *_NO_TRANSPOSES, side, side, side, scalars.ctypes.data),
        *(*in_b, *in_a, scalars.ctypes.data + scalars.itemsize, *in_c, count),
    )
    return _launch_of(cublas.sgemmStridedBatched, arguments, "batched", scalars, a, b, c)
