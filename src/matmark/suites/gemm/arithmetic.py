"""Finds out how a product rounds its inputs and its sums, by running it at its own size on operands that tell."""

from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from matmark.devices.backend import Array, Backend, Launch
from matmark.measure.checks import Checked
from matmark.measure.contents import Answer, contents_of
from matmark.measure.trial import Facts, Product
from matmark.measure.values import Values
from matmark.records.precision import SIGNIFICAND_BITS, row_of_dtype
from matmark.suites.dense import DenseProblem

_THIRDS = 4 / 3  # 1.0101…, which loses about half a unit in the last place of every format
_TINY = 2.0**-50  # beside 1, this is lost in FP16 at any scale, and kept by the others
_LARGEST_ERRORS = {"fp64": 2.0**-45, "fp32": 2.0**-17, "tf32": 2.0**-9.5, "bf16": 2.0**-6}
# For the sums. With these factors, fp8 reaches 2^28 times the small term, and every input is a normal number.
_LEAST_FACTOR, _LARGEST_FACTOR = 2.0**-6, 2.0**8
_DISTANT = 512  # steps of K: further than a kernel that widens its sums goes between doing so
_SMALL_PLACES = [2, 3, 4, 5, 8, 9, 16, 17, 32, 33, 64, 65, 128, 129, 130]  # some meet the large, however K is shared


class Probe:
    def __init__(self, problem: DenseProblem) -> None:
        self._problem, self._zeros = problem, Values.constant(0, problem.dtype)
        self._sums = lru_cache(2)(self._make_sums)  # for the next kernel

    def _tables(self) -> list[Array]:
        return [np.zeros(shape, self._problem.dtypes[0]) for shape in self._problem.table_shapes[:2]]

    @cached_property
    def _thirds(self) -> list[Values]:
        a, b = self._tables()
        a[:, 0] = b[0] = _THIRDS
        if len(b) > 2:  # these meet only zeros, and keep a scale from making the largest element exact
            a[:, 1] = b[2] = 2
        return [Values(a), Values(b), self._zeros]

    @cached_property
    def _tiny(self) -> tuple[list[Values], Answer]:
        """With the answer of a product that loses the tiny numbers, in which only the first element matters."""
        (a, b), bounds = self._tables(), np.full(self._problem.table_shapes[2], np.inf)
        (a if a.size > 1 else b)[-1, -1] = 1
        a[0, 0] = b[0, 0] = _TINY
        bounds[0, 0] = 0
        return [Values(a), Values(b), self._zeros], Answer(Values(np.zeros(bounds.shape)), Values(bounds))

    def _run(self, backend: Backend, launch: Launch, values: list[Values]) -> None:
        unchecked = Answer(self._zeros).whatever_the_launches
        Checked(backend, Product("", launch, *self._problem.operands(backend, values), unchecked)).run()

    def _make_sums(self, gaps: range, is_down: bool, distance: int) -> tuple[list[Values], float]:
        """Operands for large + small terms - large, with large = small·2^gap, and the sum of the small terms.

        The gaps go along C's first row, or with `is_down` its first column.
        """
        (a, b), k = self._tables(), self._problem.shapes[0][1]
        same, varied = (b.T, a) if is_down else (a, b.T)
        places = [distance + place for place in _SMALL_PLACES if distance + place < k - 2]
        places = places if len(places) % 2 else places[:-1]  # an odd sum needs its last bit
        same[:, places] = varied[:, places] = _LEAST_FACTOR
        same[:, [0, -2]], same[:, [1, -1]] = _LEAST_FACTOR, _LARGEST_FACTOR
        larges = _LEAST_FACTOR**2 * 2.0 ** np.array(gaps)
        lines, which = np.arange(len(gaps)), (larges > _LEAST_FACTOR * _LARGEST_FACTOR).astype(int)
        varied[lines, which] = larges / np.where(which, _LARGEST_FACTOR, _LEAST_FACTOR)
        varied[lines, k - 2 + which] = -varied[lines, which]
        return [Values(a), Values(b), self._zeros], len(places) * _LEAST_FACTOR**2

    def accumulator_bits(self, backend: Backend, launch: Launch, distance: int = 0) -> int:
        """How many bits a sum keeps, counted from its first: 24 for a float. 0 if no bit was seen to be lost."""
        problem, (rows, columns) = self._problem, self._problem.table_shapes[2]
        if problem.dtype.kind == "i" or problem.shapes[0][1] < distance + 5:
            return 0
        every, width = range(61 if problem.dtype == np.float64 else 29), max(rows, columns)
        is_down, result = columns < min(rows, len(every)), problem.buffers(backend)[2]
        for gaps in (every[first : first + width] for first in every[::width]):
            operands, wanted = self._sums(gaps, is_down, distance)
            self._run(backend, launch, operands)
            corner = backend.read(replace(result, shape=(len(gaps) if is_down else 1, result.shape[1])))
            found = (corner[:, 0] if is_down else corner[0, : len(gaps)]).astype(np.float64)
            if (is_lost := found != problem.alpha * wanted).any():
                return gaps[int(is_lost.argmax())]
        return 0

    def facts(self, backend: Backend, launch: Launch) -> Facts:
        bits = {"accumulator_bits": self.accumulator_bits(backend, launch)}
        if 0 < bits["accumulator_bits"] < SIGNIFICAND_BITS.get(row_of_dtype(self._problem.dtypes[0]).accumulator, 0):
            bits["promoted_bits"] = self.accumulator_bits(backend, launch, _DISTANT)
        return {
            "arithmetic": self.arithmetic(backend, launch),
            **{name: count for name, count in bits.items() if count},
        }

    def arithmetic(self, backend: Backend, launch: Launch) -> str:
        """Of the timed launch, since a library may choose its kernel by alpha and beta. Empty if no format fits."""
        problem, square = self._problem, Values.constant(self._problem.alpha * _THIRDS**2, np.float64)
        if (row := row_of_dtype(problem.dtypes[0])).widened:  # the exact checks needed every bit of these types
            return row.arithmetic

        def gave(answer: Answer) -> bool:
            return not contents_of(backend).compare(problem.buffers(backend)[2], answer, 0).beyond

        self._run(backend, launch, self._thirds)
        fits = (name for name, error in _LARGEST_ERRORS.items() if gave(Answer(square, error * abs(square.table[0]))))
        by_mantissa = next(fits, "")
        if not by_mantissa or problem.dtype == np.float16:  # which has no wider range to lose
            return by_mantissa if by_mantissa in ("", "bf16") else "fp16"

        self._run(backend, launch, self._tiny[0])
        if gave(self._tiny[1]):
            return "" if by_mantissa == "bf16" else "fp16"
        # A lone element can be scaled into FP16's range, so that FP16 and TF32 look alike.
        return "" if by_mantissa == "tf32" and set(problem.shapes) == {(1, 1)} else by_mantissa
