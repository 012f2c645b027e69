"""Launches cuBLAS's products on row-major buffers, for which C = A B is the column-major C' = B' A'."""

import functools
from collections.abc import Callable

import numpy as np
from nvmath.bindings import cublas

from matmark.devices.backend import Backend, Buffer, Launch, require_dtype, upload
from matmark.devices.info import DeviceInfo
from matmark.devices.launches import Facts, Reporting
from matmark.errors import Unsupported
from matmark.records.precision import CUDA_TYPES, PRECISION_OF_DTYPE, PRECISIONS, PrecisionRow, row_of_dtype

WORKSPACE_BYTES = 32 << 20
# The compute type, the first version that has it, and the compute capabilities on which NVIDIA documents it.
_EMULATIONS = {"float32": (78, 120900, range(100, 110)), "float64": (79, 130100, range(80, 1000))}
_FIXED_BITS, _EMULATED_BITS = 1, 55  # cudaEmulationMantissaControl_t, and the fewest whole bytes that hold a double
_NO_TRANSPOSES, _DEFAULT_ALGORITHM = (cublas.Operation.N,) * 2, cublas.GemmAlgo.DFALT


@functools.cache
def _handle(pointer_mode: int = cublas.PointerMode.HOST, purpose: str = "") -> int:
    """Our own, because CuPy changes the math mode of the one that it shares. Each purpose has its own settings."""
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
                raise Unsupported(f"cuBLAS has no {what} product of this shape on this card") from None
            if error.status == cublas.Status.ALLOC_FAILED:
                raise MemoryError("cuBLAS could not allocate its workspace") from None
            raise

    return launch


def computing_row(a: Buffer, c: Buffer) -> PrecisionRow:
    """The precision that has a product's compute types: that of A, unless C has a wider one."""
    given = row_of_dtype(a.dtype)
    return given if given.result_dtype == c.dtype.name else row_of_dtype(c.dtype)


def operation_of(matrix: Buffer) -> int:
    return int(cublas.Operation.T if matrix.is_transposed else cublas.Operation.N)


def _operand(matrix: Buffer) -> tuple[int, int, int]:
    return matrix.handle.data.ptr, CUDA_TYPES[matrix.dtype.name], matrix.stored_shape[1]


def bind_gemm_ex(handle: int, compute_type: int, what: str, a: Buffer, b: Buffer, c: Buffer, *factors: float) -> Launch:
    (m, k), n = a.shape, b.shape[1]
    # Scalars have the compute type: read as half, a float 1.0 is zero.
    scalars = np.array(factors, computing_row(a, c).accumulator)
    arguments = (
        *(handle, operation_of(b), operation_of(a), n, m, k, scalars.ctypes.data, *_operand(b), *_operand(a)),
        *(scalars.ctypes.data + scalars.itemsize, *_operand(c), compute_type, _DEFAULT_ALGORITHM),
    )
    return _launch_of(cublas.gemm_ex, arguments, what, scalars, a, b, c)


def bind_cublas(
    backend: Backend, mode: str, a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0
) -> Launch:
    """With the compute type that the math mode names. A and B may be narrower than C."""
    require_dtype(backend, a.dtype)
    compute_type = computing_row(a, c).cublas_modes[mode]
    return bind_gemm_ex(_handle(), compute_type, f"{a.dtype.name} {mode}", a, b, c, alpha, beta)


def bind_capturable(
    backend: Backend, stream: int, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float
) -> Launch:
    """The NORMAL product on a stream, with a workspace of its own: a graph's conditional part may not allocate."""
    handle, workspace = _handle(purpose="capture"), backend.empty((WORKSPACE_BYTES,), np.uint8)
    product = bind_gemm_ex(handle, computing_row(a, c).cublas_modes["NORMAL"], a.dtype.name, a, b, c, alpha, beta)

    def launch() -> None:
        cublas.set_stream(handle, stream)
        cublas.set_workspace(handle, workspace.handle.data.ptr, workspace.nbytes)
        product()

    return launch


def bind_own_emulation(backend: Backend, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float) -> Launch:
    """cuBLAS's emulation of single or double, forced on.

    Left to choose its bits, it runs the native product as soon as an operand holds zeros. With a fixed number it has
    no guard, and is at its fastest.
    """
    compute_type, least_version, architectures = _EMULATIONS[c.dtype.name]
    if cublas.get_version(_handle()) < least_version or backend.traits.ptx not in architectures:
        raise Unsupported(f"this cuBLAS does not emulate {PRECISION_OF_DTYPE[c.dtype.name]} on this card")
    handle, bits = _handle(purpose="emulation"), upload(backend, np.array([-1], np.int32))
    cublas.set_emulation_strategy(handle, cublas.EmulationStrategy.EAGER)
    product = bind_gemm_ex(handle, compute_type, "emulated", a, b, c, alpha, beta)
    if c.dtype == np.float32:
        return Reporting(product, lambda: {"algorithm": "BF16x9"})

    cublas.set_fixed_point_emulation_mantissa_control(handle, _FIXED_BITS)
    cublas.set_fixed_point_emulation_max_mantissa_bit_count(handle, _EMULATED_BITS)

    def launch() -> None:
        cublas.set_fixed_point_emulation_mantissa_bit_count_pointer(handle, bits.handle.data.ptr)
        product()

    def facts() -> Facts:
        if (count := int(backend.read(bits)[0])) != _EMULATED_BITS:
            raise Unsupported("cuBLAS ran its native product, although emulation was asked for")
        return {"algorithm": f"fixed point, {count} bits"}

    return Reporting(launch, facts)


def bind_narrow(a: Buffer, b: Buffer, c: Buffer, is_bf16: bool, steps: range, factors: Buffer, adds: bool) -> Launch:
    """Some steps of K of 16-bit A and B, into a single C. `factors` are alpha, beta and the 1 that `adds` takes."""
    (m, k), n = a.shape, b.shape[1]
    given, at = PRECISIONS["bf16" if is_bf16 else "half"].cuda_type, factors.handle.data.ptr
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
