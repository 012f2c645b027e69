"""Checks the operands of the Python functions: their shapes and types, and that converting them changes no value."""

import numbers
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike
from scipy import sparse

from matmark.errors import MatrixError
from matmark.sparse.inputs import LARGEST_INDEX

REAL_KINDS = "biuf"  # NumPy's letters for booleans, signed and unsigned integers, and floats
NUMBER_KINDS = REAL_KINDS + "c"
_EXACT_IN_DOUBLE = 2**53  # every integer up to this is a double


def as_array(name: str, values: Any, arrays: Any = np) -> Any:
    """Returns an array of `arrays`, which is NumPy or CuPy. Raises a MatrixError if making it would round a value.

    NumPy makes doubles of a list that mixes floats and integers, however large those are.
    """
    array = arrays.asarray(values)
    if isinstance(values, list | tuple) and array.dtype.kind in "fc" and (abs(array) >= _EXACT_IN_DOUBLE).any():
        for value in np.asarray(values, dtype=object).flat:
            if isinstance(value, numbers.Integral) and int(float(value)) != int(value):
                raise _inexact(name, value, np.dtype(np.float64))
    return array


def require_exact(name: str, values: Any, dtype: DTypeLike) -> None:
    """Raises a MatrixError if a value would change on becoming the float `dtype`, or a complex number of two such.

    `values` is an array of NumPy or CuPy, or a sparse matrix of SciPy.
    """
    target = np.dtype(dtype)
    if _holds_every_value(target, values.dtype):
        return
    if sparse.issparse(values):
        has_plain_data = values.format in ("csr", "csc", "coo", "bsr")
        values = values.data if has_plain_data else values.tocoo().data
    if values.dtype.kind == "c":
        require_exact(name, values.real, target)
        require_exact(name, values.imag, target)
        return

    with np.errstate(all="ignore"):
        converted = values.astype(target)
        is_changed = converted.astype(values.dtype) != values
    if values.dtype.kind == "f":
        is_changed &= ~np.isnan(values)
    else:
        # The largest integers round up and out of their type, and some processors convert that back to the largest.
        is_changed |= converted >= float(np.iinfo(values.dtype).max + 1)
    if is_changed.any():
        raise _inexact(name, values[is_changed][0], target)


def _holds_every_value(target: np.dtype[Any], source: np.dtype[Any]) -> bool:
    """Whether a float type holds all of another type's values. `np.can_cast` says so of int64 and double too."""
    if source == target:
        return True
    if source.kind in "fc":
        return bool(np.finfo(source).bits <= np.finfo(target).bits)
    if source.kind in "iu":
        return bool(np.iinfo(source).bits <= np.finfo(target).nmant + 1)
    return True


def _inexact(name: str, value: object, dtype: np.dtype[Any]) -> MatrixError:
    return MatrixError(
        f"{name} holds {value!s}, which {dtype} cannot hold exactly; if rounding is meant, convert {name} with astype"
    )


def require_factors(alpha: float, beta: float, dtype: DTypeLike) -> None:
    """Raises a MatrixError if `dtype` would round an integer factor, or turn any factor into zero or infinity.

    A float such as 0.1 is rounded to the product's type, as in BLAS and NumPy.
    """
    target = np.dtype(dtype)
    for name, factor in (("alpha", alpha), ("beta", beta)):
        if factor in (0, 1):  # the usual ones, on which the test below would take longer than a launch
            continue
        given = np.asarray(factor)
        with np.errstate(all="ignore"):
            converted = given.astype(target)
        is_lost = np.isinf(converted) != np.isinf(given) or (converted == 0) != (given == 0)
        if is_lost or (given.dtype.kind in "iu" and int(converted) != int(given)):
            raise MatrixError(f"{name} is {factor}, which {target} cannot hold; give the matrices in a wider type")


@dataclass(frozen=True)
class DenseOperands:
    """The matrices of `alpha * a @ b + beta * c`, as arrays of NumPy or CuPy whose shapes fit."""

    a: Any
    b: Any
    c: Any  # None if its values are not read
    common_dtype: np.dtype[Any]  # of all that were given

    @property
    def sides(self) -> tuple[int, int, int]:
        """M, N and K."""
        return self.a.shape[0], self.b.shape[1], self.a.shape[1]

    def require_exact(self, dtype: DTypeLike) -> None:
        """Raises a MatrixError if a value that is read would change on becoming `dtype`."""
        require_exact("a", self.a, dtype)
        require_exact("b", self.b, dtype)
        if self.c is not None:
            require_exact("c", self.c, dtype)


def dense_operands(a: Any, b: Any, c: Any, alpha: float, beta: float, arrays: Any = np) -> DenseOperands:
    """Returns a dense product's matrices as arrays of `arrays`, or raises a MatrixError that says what is wrong."""
    a = _real_matrix("a", a, arrays)
    b = _real_matrix("b", b, arrays)
    dtypes = [a.dtype, b.dtype]
    if c is not None:
        c = _real_matrix("c", c, arrays)
        dtypes.append(c.dtype)

    m, k = a.shape
    rows_of_b, n = b.shape
    if k != rows_of_b:
        raise MatrixError(f"a has {k:,} columns, but b has {rows_of_b:,} rows")
    if c is not None and c.shape != (m, n):
        raise MatrixError(f"c must have the product's shape {(m, n)}, not {c.shape}")
    if max(m * n, m * k, k * n) > LARGEST_INDEX:
        raise MatrixError(f"a matrix can have at most {LARGEST_INDEX:,} elements")

    if not (_is_real_number(alpha) and _is_real_number(beta)):
        raise MatrixError(f"alpha and beta must be real numbers, not {alpha!r} and {beta!r}")
    if beta != 0 and c is None:
        raise MatrixError("a beta other than 0 needs c")
    return DenseOperands(a, b, c if beta != 0 else None, np.result_type(*dtypes))


def _real_matrix(name: str, values: Any, arrays: Any) -> Any:
    matrix = as_array(name, values, arrays)
    if matrix.ndim != 2 or matrix.dtype.kind not in REAL_KINDS:
        raise MatrixError(f"{name} must be a dense matrix of real numbers, not {matrix.dtype}{matrix.shape}")
    return matrix


def _is_real_number(value: Any) -> bool:
    return np.ndim(value) == 0 and np.asarray(value).dtype.kind in REAL_KINDS


def single_or_double(dtype: np.dtype[Any]) -> np.dtype[Any]:
    """Returns the real type in which to work on values of `dtype`: single for half and single, and else double."""
    if dtype in (np.float16, np.float32, np.complex64):
        return np.dtype(np.float32)
    return np.dtype(np.float64)
