"""`matmark.emulated_gemm`: a double or single product from tensor cores' narrower ones, on NumPy or CuPy arrays."""

import contextlib
import functools
import sys
from typing import Any, cast

import numpy as np

from matmark.api.devices import chosen_device, claim_drivers, open_device
from matmark.api.emulated_steps import BoundProduct
from matmark.api.operands import DenseOperands, dense_operands, require_factors, single_or_double
from matmark.devices.backend import Array, Buffer, KernelBackend, upload
from matmark.errors import MatrixError
from matmark.kernels.tensor_cores import require_architecture
from matmark.suites.gemm.emulated.options import options_for
from matmark.suites.gemm.emulated.steps import NATIVE, Emulation
from matmark.suites.gemm.emulated.workspace import Layout

_OLDEST_ARCHITECTURE = 80  # the first with the tensor-core instructions that the kernels use


def emulated_gemm(
    a: Any,
    b: Any,
    c: Any = None,
    alpha: float = 1,
    beta: float = 0,
    device: int | str = 0,
    return_algorithm: bool = False,
) -> Any:
    """Returns `alpha * a @ b + beta * c` as a new array, from INT8 products for doubles and FP16 products for floats.

    On operands for which that would be inaccurate, the native product runs. With `return_algorithm`, the
    result comes with "14 moduli", "2 halves", "native" or the like. CuPy arrays stay on their own card, and others
    go to `device`. With beta 0, c's values are not read.
    """
    card = _card_of(a, b, c)
    if card is None:
        arrays: Any = np
        on_the_card = contextlib.nullcontext()
    else:
        claim_drivers()
        arrays = sys.modules["cupy"]
        on_the_card = card

    with on_the_card:
        operands = _converted(dense_operands(a, b, c, alpha, beta, arrays), arrays)
        dtype = operands.common_dtype
        require_factors(alpha, beta, dtype)
        if card is None:
            chosen_device(str(device))  # a wrong one is an error even where it is not needed

        algorithm = NATIVE
        m, n, k = operands.sides
        layout = _layout_to_emulate(m, n, k, dtype, _is_column_major(operands.a), _is_column_major(operands.b))
        if layout is not None:
            result = arrays.empty((m, n), dtype) if operands.c is None else operands.c.copy(order="C")
            with contextlib.suppress(MemoryError):  # the native product needs no workspace
                if card is None:
                    algorithm = _emulate_from_host(str(device), layout, operands, result, alpha, beta)
                else:
                    algorithm = _emulate_on_card(card.id, layout, operands, result, alpha, beta)
        if algorithm == NATIVE:
            result = _native_product(operands, alpha, beta)
    return (result, algorithm) if return_algorithm else result


def _card_of(*matrices: Any) -> Any:
    """Returns CuPy's device on which the CuPy arrays among these lie, or None if there are none."""
    cupy = sys.modules.get("cupy")  # a caller with such arrays has imported it
    if cupy is None:
        return None
    cards = [matrix.device for matrix in matrices if isinstance(matrix, cupy.ndarray)]
    if len({card.id for card in cards}) > 1:
        raise MatrixError("the CuPy arrays must be on one card")
    return cards[0] if cards else None


def _converted(given: DenseOperands, arrays: Any) -> DenseOperands:
    """Returns the matrices as the kernels take them: row-major or column-major, and all in single or all in double."""
    dtype = single_or_double(given.common_dtype)
    given.require_exact(dtype)
    a = arrays.asarray(given.a, dtype, order="F" if _is_column_major(given.a) else "C")
    b = arrays.asarray(given.b, dtype, order="F" if _is_column_major(given.b) else "C")
    c = None if given.c is None else arrays.asarray(given.c, dtype)
    return DenseOperands(a, b, c, dtype)


def _is_column_major(matrix: Any) -> bool:
    return bool(matrix.flags.f_contiguous and not matrix.flags.c_contiguous)


@functools.lru_cache
def _layout_to_emulate(
    m: int, n: int, k: int, dtype: np.dtype[Any], is_a_transposed: bool, is_b_transposed: bool
) -> Layout | None:
    """Returns a product's layout, or None if that shape always gets the native product."""
    a = Buffer(None, (m, k), dtype, is_transposed=is_a_transposed)
    b = Buffer(None, (k, n), dtype, is_transposed=is_b_transposed)
    layout = Layout.of(a, b)
    if min(m, n, k) == 0 or options_for(layout).size == 0:
        return None
    return layout


def _uploaded(backend: KernelBackend, matrix: Array) -> Buffer:
    """Returns a copy of a matrix on the device, in the same order."""
    if _is_column_major(matrix):
        return upload(backend, matrix.T).transposed()
    return upload(backend, matrix)


def _native_product(operands: DenseOperands, alpha: float, beta: float) -> Any:
    scalar = operands.common_dtype.type
    result = operands.a @ operands.b
    if alpha != 1:
        result *= scalar(alpha)
    if operands.c is not None:
        result += scalar(beta) * operands.c
    return result


def _require_tensor_cores(backend: KernelBackend) -> None:
    if backend.name == "cuda":
        require_architecture(cast(Any, backend), backend.traits.ptx >= _OLDEST_ARCHITECTURE, "8.0 or later")


def _emulate_from_host(
    device: str, layout: Layout, operands: DenseOperands, result: Array, alpha: float, beta: float
) -> str:
    """Does as `BoundProduct.run` for NumPy arrays, which it copies to the device and back."""
    backend = cast(KernelBackend, open_device(device, "auto").backend)
    _require_tensor_cores(backend)
    a = _uploaded(backend, operands.a)
    b = _uploaded(backend, operands.b)
    c = backend.empty(result.shape, result.dtype) if operands.c is None else upload(backend, result)
    emulation = Emulation(backend, layout)

    # CUDA copies on its default stream, and runs kernels on the caller's. Neither need wait for the other.
    def read(buffer: Buffer) -> Array:
        backend.synchronize()
        return backend.read(buffer)

    backend.synchronize()
    algorithm = BoundProduct(emulation, a, b, c, alpha, beta).run(read)
    if algorithm != NATIVE:
        backend.read(c, result)
    return algorithm


def _emulate_on_card(
    card_number: int, layout: Layout, operands: DenseOperands, result: Any, alpha: float, beta: float
) -> str:
    """Does as `BoundProduct.run` for CuPy arrays, with no copy and on the current stream."""
    from matmark.api.card_workspace import bound_product, lent_emulation
    from matmark.devices.cuda import backend_of_card

    backend = backend_of_card(card_number)
    _require_tensor_cores(backend)
    addresses = operands.a.data.ptr, operands.b.data.ptr, result.data.ptr
    with lent_emulation(backend, layout) as emulation:
        product = bound_product(emulation, *addresses, float(alpha), float(beta))
        return product.run(_read_on_current_stream)


def _read_on_current_stream(buffer: Buffer) -> Array:
    values: Array = buffer.handle.get()
    return values
