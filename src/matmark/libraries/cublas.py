"""Launches cuBLAS's products on row-major buffers, for which C = A B is the column-major C' = B' A'."""

import functools
from collections.abc import Callable

import numpy as np
from nvmath.bindings import cublas

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.devices.info import DeviceInfo
from matmark.errors import Unsupported
from matmark.records.precision import PRECISIONS, row_of_dtype

_BFLOAT16 = 14  # cudaDataType
_NO_TRANSPOSES, _DEFAULT_ALGORITHM = (cublas.Operation.N,) * 2, cublas.GemmAlgo.DFALT


@functools.cache
def _handle(pointer_mode: int = cublas.PointerMode.HOST) -> int:
    """Our own, because CuPy changes the math mode of the one that it shares."""
    handle = int(cublas.create())
    cublas.set_pointer_mode(handle, pointer_mode)
    return handle


def library(_device: DeviceInfo) -> str:
    number = cublas.get_version(_handle())
    return f"cuBLAS {number // 10000}.{number // 100 % 100}.{number % 100}"


def _launch_of(call: Callable[..., None], arguments: tuple[int, ...], what: str, *in_use: object) -> Launch:
    def launch(_keep_alive: object = in_use) -> None:
        try:
            call(*arguments)
        except cublas.cuBLASError as error:
            if error.status in (cublas.Status.ARCH_MISMATCH, cublas.Status.NOT_SUPPORTED):
                raise Unsupported(f"cuBLAS has no {what} product on this card") from None
            if error.status == cublas.Status.ALLOC_FAILED:
                raise MemoryError("cuBLAS could not allocate its workspace") from None
            raise

    return launch


def bind_cublas(
    _backend: Backend, mode: str, a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0
) -> Launch:
    """With the compute type that the math mode names for C's precision. A and B may be narrower than C."""
    (m, k), n = a.shape, b.shape[1]
    given, result = row_of_dtype(a.dtype).cuda_type, row_of_dtype(c.dtype)
    # Scalars have the compute type: read as half, a float 1.0 is zero.
    scalars = np.array([alpha, beta], result.accumulator)
    arguments = (
        *(_handle(), *_NO_TRANSPOSES, n, m, k, scalars.ctypes.data),
        *(b.handle.data.ptr, given, n, a.handle.data.ptr, given, k, scalars.ctypes.data + scalars.itemsize),
        *(c.handle.data.ptr, result.cuda_type, n, result.cublas_modes[mode], _DEFAULT_ALGORITHM),
    )
    return _launch_of(cublas.gemm_ex, arguments, f"{a.dtype.name} {mode}", scalars, a, b, c)


def bind_narrow(a: Buffer, b: Buffer, c: Buffer, is_bf16: bool, steps: range, factors: Buffer, adds: bool) -> Launch:
    """Some steps of K of 16-bit A and B, into a single C. `factors` are alpha, beta and the 1 that `adds` takes."""
    (m, k), n = a.shape, b.shape[1]
    given, at = _BFLOAT16 if is_bf16 else PRECISIONS["half"].cuda_type, factors.handle.data.ptr
    arguments = (
        *(_handle(cublas.PointerMode.DEVICE), *_NO_TRANSPOSES, n, m, len(steps), at),
        *(b.handle.data.ptr + 2 * n * steps.start, given, n, a.handle.data.ptr + 2 * steps.start, given, k),
        *(at + (8 if adds else 4), c.handle.data.ptr, PRECISIONS["single"].cuda_type, n),
        *(PRECISIONS["single"].cublas_modes["NORMAL"], _DEFAULT_ALGORITHM),
    )
    return _launch_of(cublas.gemm_ex, arguments, "BF16" if is_bf16 else "FP16", factors, a, b, c)


def bind_batched(_backend: Backend, a: Buffer, b: Buffer, c: Buffer) -> Launch:
    """For stacks of square matrices in single precision."""
    count, side, _ = c.shape
    scalars = np.array([1, 0], np.float32)
    in_a, in_b, in_c = ((each.handle.data.ptr, side, side * side) for each in (a, b, c))
    arguments = (
        *(_handle(), *_NO_TRANSPOSES, side, side, side, scalars.ctypes.data),
        *(*in_b, *in_a, scalars.ctypes.data + scalars.itemsize, *in_c, count),
    )
    return _launch_of(cublas.sgemm_strided_batched, arguments, "batched", scalars, a, b, c)
