"""Tells the type of a PETSc file's values, of which the file shows only the width.

Eight bytes are a real double or a complex single. Sixteen are a real quadruple or a complex double. The evidence for
the real and for the complex reading is counted in decimal digits:

- Round numbers speak for their reading. The doubles 4 and -1 would be the complex singles 2.25 and -1.875.
- Lower halves that are random bits speak for real values, and those that could be imaginary parts for complex ones.
- Real values that would all be absurdly large or small speak for complex ones.

Double precision is read if it leads by a margin, and all else is refused. A precision in the file's name overrides
the rule.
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
_WEIGHED_VALUES = 200  # different ones, whose digits are counted one by one
_MARGIN_DIGITS = 2
_VALUES_PER_CHANCE_DIGIT = 4  # the margin grows, as some of many values are round by chance

# The evidence of one value, in digits, by its width.
_LONG_DIGITS = {8: 8, 16: 9}  # a round number counts for as many digits as it has fewer
_RANDOM_DIGITS = {8: 5, 16: 10}
_IMAGINARY_DIGITS = {8: 0, 16: 1.25}  # most random singles could be imaginary parts, but only one double in ten
_FULL_HALF_DIGITS = {8: 1, 16: 0.75}
_ABSURD_DIGITS = 5

_ABSURD_FACTOR = 1e40
_HUGE_FACTOR = 1e12  # of a lower half over its upper half and over 1
_TINY_FACTOR = 1e-50  # below any single, since rounding residue may be as small as a single can be
_LARGEST_RATIO = 30  # of a stencil's entries; misread small integers have round ratios beyond it
_MOST_STEPS = 10**6  # that a round number counts; any singles have a common step, but more of them
_GRID_SCALES = frozenset(cells**2 for cells in range(1, 1025))  # 1/h^2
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
    is_double = _NAMED_DOUBLE.search(file_name) or _is_clearly_double(content, width)
    if not is_double or _NAMED_OTHERWISE.search(file_name):
        raise MatrixError(f"the PETSc matrix's values may be {readings}; {_NAME_OR_CONVERT}")
    return double_type


def _is_clearly_double(content: bytearray, width: int) -> bool:
    """Returns whether the reading in double precision leads the other by the margin."""
    halves = _thinned(_halves(content, width // 2))
    reals = np.abs(_as_reals(halves))
    upper, lower = np.abs(halves).T
    if np.array_equal(reals, upper) and not lower.any():  # 0 and 2 are the same in every type
        return True

    lead_of_real = _lead_of_lower_halves(halves, reals, width)
    lead_of_real += _roundness(reals, _LONG_DIGITS[width]) - _roundness(upper, _LONG_DIGITS[width])
    if not _are_near_one(reals, _ABSURD_FACTOR).any():
        lead_of_real -= _ABSURD_DIGITS * len(halves)

    lead_of_double = lead_of_real if width == 8 else -lead_of_real
    return lead_of_double >= _MARGIN_DIGITS + len(halves) // _VALUES_PER_CHANCE_DIGIT


def _halves(content: bytearray, half_bytes: int) -> Array:
    """Returns a row for each different value in a sample of the content: its two halves, as floating-point numbers."""
    count = len(content) // (2 * half_bytes)
    values = np.frombuffer(content, f"V{2 * half_bytes}", count)
    if count > _SAMPLE_VALUES:  # at random, since a stride could meet the same entry of a stencil in every row
        values = values[np.random.default_rng(0).integers(count, size=_SAMPLE_VALUES)]
    return np.unique(values).view(f">f{half_bytes}").reshape(-1, 2)


def _thinned(halves: Array) -> Array:
    """Returns few enough rows to weigh, and one of those that differ only in their last bytes, as by rounding."""
    halves = halves[:: 1 + len(halves) // _WEIGHED_VALUES]
    leading_bytes = halves.view(np.uint8)[:, : halves.itemsize + 2]
    _, places = np.unique(leading_bytes, axis=0, return_index=True)
    return halves[places]


def _as_reals(halves: Array) -> Array:
    """Returns each row read as one real number. NumPy has no type for a quadruple, so that is rounded to a double."""
    if halves.itemsize == 4:
        return halves.view(">f8")[:, 0]
    upper, lower = halves.view(">u8").T  # IEEE 754's binary128: a sign, 15 bits of exponent and 112 of significand
    exponents = ((upper >> 48) & 0x7FFF).astype(int) - 16383
    significands = 1 + (upper % 2**48) / 2.0**48 + lower / 2.0**112
    quadruples: Array = np.copysign(np.ldexp(significands, exponents), halves[:, 0])
    return quadruples


def _lead_of_lower_halves(halves: Array, reals: Array, width: int) -> float:
    """Returns by how many digits the lower halves speak more for real values than for complex ones."""
    upper, lower = np.abs(halves).T
    is_telling = (lower != 0) & (lower != 2)  # a real number of few bits often ends in these
    is_in_range = (lower < _HUGE_FACTOR * np.maximum(upper, 1)) & (lower > _TINY_FACTOR * np.minimum(upper, 1))
    last_bytes = halves.view(np.uint8)[:, halves.itemsize - 1]
    is_whole = (reals % 1 == 0) & _are_near_one(reals, _MOST_STEPS)
    is_full_half = (lower == 0) & (last_bytes != 0) & ~is_whole  # other real numbers' bits seldom end just there

    lead = _RANDOM_DIGITS[width] * _count_random(lower[is_telling & ~is_in_range])
    lead -= _IMAGINARY_DIGITS[width] * np.sum(is_telling & is_in_range)
    lead -= _FULL_HALF_DIGITS[width] * np.sum(is_full_half)
    return float(lead)


def _count_random(sizes: Array) -> int:
    """Returns how many of the sizes pass for random bits, which neither cluster nor are round, like a penalty."""
    different = np.unique(sizes)
    if len(different) > 2 and different[-1] / different[0] < _LIKE_FACTOR:
        return 0
    return sum(not _saved_digits(size, _LONG_DIGITS[2 * sizes.itemsize]) for size in sizes)


def _roundness(sizes: Array, long_digits: int) -> int:
    """Returns by how many digits, in all, the different sizes and their roundest ratio are shorter than long numbers.

    The ratio, which is of the largest size to another, makes a stencil round at any scale.
    """
    by_sizes = 0
    for size in _rounded(sizes):
        if float(size) in _GRID_SCALES:
            by_sizes += long_digits - 1
        else:
            by_sizes += _saved_digits(size, long_digits)

    by_ratio = 0
    for ratio in _rounded(sizes.max() / sizes):
        if 1 < ratio < _LARGEST_RATIO:
            by_ratio = max(by_ratio, _saved_digits(ratio, long_digits), _saved_digits(1 / ratio, long_digits))
    return max(by_sizes, _roundness_in_steps(sizes, long_digits)) + by_ratio


def _roundness_in_steps(sizes: Array, long_digits: int) -> int:
    """Returns how many digits, in all, are saved by counting in a common step, as fixed-point numbers have one."""
    finite = sizes[np.isfinite(sizes)]
    _, exponent = np.frexp(finite.max(initial=0))
    integers = np.unique(np.ldexp(finite, 62 - exponent).astype(np.int64))
    if len(integers) <= 2:  # any two sizes have a common step
        return 0
    steps = int(integers[-1] // np.gcd.reduce(integers))
    if steps >= _MOST_STEPS:
        return 0
    return (len(integers) - 2) * (long_digits - len(str(steps)))


def _rounded(sizes: Array) -> Array:
    """Returns the different normal numbers among the sizes, without the noise in a double's last digits."""
    is_normal = np.isfinite(sizes) & (sizes >= np.finfo(sizes.dtype).smallest_normal)
    return np.unique(np.array([f"{size:.10e}" for size in sizes[is_normal]], sizes.dtype))


def _saved_digits(size: np.floating, long_digits: int) -> int:
    """Returns by how many significant digits the size is shorter than a long number."""
    significand, _, _ = np.format_float_scientific(size).partition("e")
    digits = len(significand.replace(".", ""))
    if not np.isfinite(size) or digits >= np.finfo(size.dtype).precision:  # many singles have six digits by chance
        return 0
    return max(0, long_digits - digits)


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
