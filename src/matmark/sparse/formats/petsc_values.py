"""Tells the type of a PETSc file's values, of which the file shows only the width.

Eight bytes are a real double or a complex single. Sixteen are a real quadruple or a complex double. For both:

    The values are real if their imaginary parts would be random bits. Otherwise the rounder reading holds.

The doubles 4 and -1, for example, would be the complex singles 2.25 and -1.875, so they are real.

Double precision is read. The other types, and values that are as round either way, are refused. A precision in the
file's name overrides the rule.
"""

import re

import numpy as np

from matmark.errors import MatrixError
from matmark.sparse.formats.assembly import Array

WIDTHS = (4, 8, 16, 32)

# PETSc names its own files so, as in spd-real-int32-float64.
_NAMED_DOUBLE = re.compile("(?i)float64")
_NAMED_OTHERWISE = re.compile("(?i)float(32|128)")
CONVERT = "save it from the type AIJ in Matrix Market's format, with -mat_view :A.mtx:ascii_matrixmarket"
_NAME_OR_CONVERT = f"if PETSc was built for double precision, put 'float64' into the file's name; if not, {CONVERT}"

_SAMPLE_VALUES = 100_000  # spread over the matrix; plenty to tell by
_COUNTED_VALUES = 200  # different ones, whose digits are counted one by one
_LONG_DIGITS = {8: 7, 16: 12}  # by a value's width; misread bytes seldom make a number with fewer
_RANDOM_FACTOR = {8: 1e18, 16: 1e40}  # by a value's width; beyond rounding noise, but random bits are often so far off
_RANDOM_SHARE = 0.25
_LIKE_FACTOR = 1e6  # random bits come within this factor of a single one time in six
_LIKE_SHARE = 1 / 3


def decode(content: bytearray, width: int, file_name: str, may_be_cut_off: bool) -> Array:
    """Returns the values as float64 or complex128. `may_be_cut_off` says that the file ends with them."""
    with np.errstate(all="ignore"):  # numbers of the wrong type may be anything
        stored = np.frombuffer(content, _type_of(content, width, file_name, may_be_cut_off))
        values = stored.astype(complex if stored.dtype.kind == "c" else float)
    faulty = np.flatnonzero(~np.isfinite(values))
    if faulty.size:
        raise MatrixError(f"entry {faulty[0] + 1:,}: the value is NaN or infinite")
    return values


def _type_of(content: bytearray, width: int, file_name: str, may_be_cut_off: bool) -> str:
    """Returns NumPy's name for the values' type, or refuses them."""
    if width == 4:
        if may_be_cut_off and _may_be_halved_doubles(_halves(content, 4)):
            raise MatrixError(f"the PETSc file is in single precision, or cut off in the middle; if whole, {CONVERT}")
        return ">f4"
    if width == 32:
        raise MatrixError(f"the PETSc matrix is in quadruple precision, which matmark does not read; {CONVERT}")

    if width == 8:
        double_type = ">f8"
        readings = "real doubles or complex singles"
    else:
        double_type = ">c16"
        readings = "complex doubles or in quadruple precision"
    is_double = _NAMED_DOUBLE.search(file_name) or _apparent_type(content, width) == double_type
    if not is_double or _NAMED_OTHERWISE.search(file_name):
        raise MatrixError(f"the PETSc matrix's values may be {readings}; {_NAME_OR_CONVERT}")
    return double_type


def _apparent_type(content: bytearray, width: int) -> str | None:
    """Returns the real or the complex type of this width, by the module's rule, or None if either fits as well."""
    real_type = f">f{width}"
    complex_type = f">c{width}"
    halves = _halves(content, width // 2)
    if _have_random_lower_halves(halves, _RANDOM_FACTOR[width]):
        return real_type

    reals = _as_reals(halves)
    real_parts = halves[:, 0]
    if np.array_equal(reals, real_parts):  # 0 and 2 are the same in every type
        return ">f8" if width == 8 else ">c16"

    as_real = _roundness(reals, _LONG_DIGITS[width])
    as_complex = _roundness(real_parts, _LONG_DIGITS[width])
    if as_real > as_complex:
        return real_type
    if as_complex > as_real or as_real == 0:  # real numbers with many digits would have had random lower halves
        return complex_type
    return None


def _halves(content: bytearray, half_bytes: int) -> Array:
    """Returns a row for each different value in a sample of the content: its two halves, as floating-point numbers."""
    count = len(content) // (2 * half_bytes)
    values = np.frombuffer(content, f"V{2 * half_bytes}", count)
    if count > _SAMPLE_VALUES:  # at random, since a stride could meet the same entry of a stencil in every row
        values = values[np.random.default_rng(0).integers(count, size=_SAMPLE_VALUES)]
    return np.unique(values).view(f">f{half_bytes}").reshape(-1, 2)


def _as_reals(halves: Array) -> Array:
    """Returns each row read as one real number. NumPy has no type for a quadruple, so that is rounded to a double."""
    if halves.itemsize == 4:
        return halves.view(">f8")[:, 0]
    upper, lower = halves.view(">u8").T  # IEEE 754's binary128: a sign, 15 bits of exponent and 112 of significand
    exponents = ((upper >> 48) & 0x7FFF).astype(int) - 16383
    significands = 1 + (upper % 2**48) / 2.0**48 + lower / 2.0**112
    quadruples: Array = np.copysign(np.ldexp(significands, exponents), halves[:, 0])
    return quadruples


def _have_random_lower_halves(halves: Array, factor: float) -> bool:
    """Returns whether many lower halves are no imaginary parts: off by the factor from their upper half and from 1."""
    sizes = np.abs(halves[halves.all(axis=1)])
    if not sizes.size:
        return False
    _, places = np.unique(sizes[:, 1], return_index=True)  # x and 4x share their lower half, which counts once
    upper, lower = sizes[places].T
    is_far_off = ~_are_near_one(lower / upper, factor) & ~_are_near_one(lower, factor)
    return bool(is_far_off.mean() >= _RANDOM_SHARE)


def _roundness(numbers: Array, long_digits: int) -> int:
    """Returns by how many significant digits, in all, the numbers and their ratios are shorter than long numbers.

    The ratios, which are of the largest number to the others, make a stencil round at any scale.
    """
    sample = np.abs(numbers[:: 1 + len(numbers) // _COUNTED_VALUES])
    sizes = np.unique(sample[sample >= np.finfo(sample.dtype).smallest_normal])
    ratios = sizes[-1:] / sizes[:-1]
    saved_digits = 0
    for number in (*sizes, *ratios):
        if np.isfinite(number):
            significand, _ = np.format_float_scientific(number).split("e")
            digits = significand.replace(".", "")
            saved_digits += max(0, long_digits - len(digits))
    return saved_digits


def _may_be_halved_doubles(halves: Array) -> bool:
    """Returns whether every second single is zero or random, as the lower half of a double is."""
    telling = halves[halves[:, 1] != 0]
    if not telling.size:
        return bool(halves.any())
    upper, lower = np.where(telling == 0, 1, np.abs(telling)).T  # or a stored zero would be like nothing
    return bool(_are_near_one(upper / lower, _LIKE_FACTOR).mean() < _LIKE_SHARE)


def _are_near_one(sizes: Array, factor: float) -> Array:
    """Returns, for each size, whether it differs from 1 by less than the factor."""
    return (sizes < factor) & (sizes > 1 / factor)
