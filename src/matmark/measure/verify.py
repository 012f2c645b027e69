"""Judges answers. Every comparison is written so that NaN fails it."""

import math

import numpy as np

from matmark.devices.backend import Array
from matmark.errors import Wrong
from matmark.in_blocks import each_block

ROUNDOFFS = {"tf32": 2**-11, "fp16": 2**-11, "bf16": 2**-8}  # of the formats to which inputs are narrowed
_FEW_ELEMENTS = 64
WORST_ELEMENT_FACTOR = 8  # rounding errors are about normal, and none of 10¹⁰ strays seven deviations


def random_signs(random: np.random.Generator, shape: int | tuple[int, ...]) -> Array:
    signs: Array = 2 * random.integers(0, 2, shape, np.int8) - 1
    return signs


def _reject(operands: str, acceptable: Array, result: Array, expected: Array) -> None:
    if acceptable.all():
        return
    first = np.unravel_index(np.argmin(acceptable), acceptable.shape)
    unwritten = np.count_nonzero(np.isnan(result))
    raise Wrong(
        f"on {operands}, {acceptable.size - np.count_nonzero(acceptable):,} of {acceptable.size:,} elements are wrong"
        + (f" ({unwritten:,} are NaN or were not written)" if unwritten else "")
        + f"; the first, at {list(map(int, first))}, is {float(result[first]):.9g}, not {float(expected[first]):.9g}"
    )


def exact(result: Array, expected: Array, operands: str = "±1 operands") -> None:
    if result.shape != expected.shape or not all(each_block(np.array_equal, result, expected)):
        _reject(operands, result == expected, result, expected)


def relative_error(result: Array, reference: Array) -> float:
    # Scaled first: the squares of a matrix's own values may overflow or vanish.
    scale = float(np.abs(reference).max(initial=0))
    if scale == 0:
        return float(np.any(result))
    return float(np.linalg.norm((result - reference) / scale) / np.linalg.norm(reference / scale))


def within(result: Array, reference: Array, bounds: Array | float) -> float:
    """Element by element. Returns the relative error."""
    _reject("the timed operands", np.abs(result - reference) <= bounds, result, reference)
    return relative_error(result, reference)


def dense_limit(k: int, accumulator_roundoff: float, input_roundoff: float = 0) -> float:
    return 4 * math.sqrt(k) * accumulator_roundoff + 4 * input_roundoff


def _sizes(result: Array, reference: Array) -> tuple[float, float, float]:
    """The sums of the squares of the reference and of the errors, and the largest error."""
    errors = np.abs(np.subtract(result, reference, dtype=np.float64))
    return np.square(reference, dtype=np.float64).sum(), np.square(errors).sum(), errors.max()


def dense(result: Array, reference: Array, limit: float, typical_element: float) -> float:
    """By the norm, and by each element: one bad element among millions hardly moves the norm."""
    squares, error_squares, worst = np.transpose(each_block(_sizes, result, reference))
    norm, error, root_size = (math.sqrt(each) for each in (squares.sum(), error_squares.sum(), reference.size))
    # A few elements can all be near zero by chance, while their rounding errors are not.
    scale = max(norm, typical_element * root_size) if reference.size < _FEW_ELEMENTS else norm
    if not worst.max() <= (bound := WORST_ELEMENT_FACTOR * limit * scale / root_size):
        _reject("the timed operands", np.abs(result - reference) <= bound, result, reference)
    if not error <= limit * scale:
        raise Wrong(f"on the timed operands, the relative error is {error / scale:.3g}; the limit is {limit:.3g}")
    return error / (norm or scale or 1)


def sparse_bounds(lengths: Array, magnitudes: Array, dtype: np.dtype[np.floating]) -> Array:
    """(length + 2)·ε·|A||x| for each row, and room for products that underflow."""
    limits = np.finfo(dtype)
    bounds: Array = (lengths + 2) * float(limits.eps) * magnitudes + 2 * lengths * float(limits.tiny)
    return bounds
