"""Fills buffers with `Values` and compares them with `Values`, where they lie: by kernels, or on the host by NumPy."""

import functools
import math
from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, cast
from weakref import WeakKeyDictionary

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer, KernelBackend, Launch, Program, upload
from matmark.errors import MatmarkError
from matmark.in_blocks import each_block
from matmark.kernels.program import beside, build, ceil_div, group_size
from matmark.measure.values import RUN_LENGTH, Values, as_matrix
from matmark.records.precision import PRECISIONS, Precision

_GROUPS_PER_UNIT = 16


@dataclass(frozen=True, eq=False)
class Answer:
    """What a buffer should hold. By default it must hold exactly that."""

    values: Values
    bounds: Values | float = 0  # of each element's error
    limit: float = math.inf  # of the errors' root mean square, over `size`
    size: float = 1  # of a typical or the largest element; it keeps squares from overflowing

    def whatever_the_launches(self, _launches: int) -> "Answer":
        return self


class Errors(NamedTuple):
    """The squares are those of values divided by the answer's size."""

    squares: float
    error_squares: float
    beyond: float  # how many elements are outside their bounds


class Contents(Protocol):
    def bind_fill(self, buffer: Buffer, values: Values, variant: int) -> Launch: ...

    def compare(self, buffer: Buffer, answer: Answer, variant: int) -> Errors: ...


def _real_for(*dtypes: np.dtype[Any]) -> np.dtype[Any]:
    return np.result_type(*(np.promote_types(dtype, np.float32) for dtype in dtypes))


def _rows_of(array: Array) -> tuple[Array, Array]:
    """As a matrix, and beside it each element's row."""
    matrix = array.reshape(as_matrix(array.shape))
    return matrix, np.broadcast_to(np.arange(len(matrix))[:, None], matrix.shape)


def _judged(block: Array, rows: Array, answer: Answer, variant: int) -> tuple[Array, Array, Array]:
    """What is wanted, the errors, and which are too large. NaN is."""
    place = rows[:, 0], block.shape[1]
    wanted = answer.values.at(*place, variant)
    bounds = answer.bounds.at(*place, 0) if isinstance(answer.bounds, Values) else answer.bounds
    with np.errstate(invalid="ignore", over="ignore"):
        errors = np.abs(np.subtract(block, wanted, dtype=_real_for(block.dtype, wanted.dtype)))
    return wanted, errors, ~(errors <= bounds * abs(answer.values.factor(variant)))


def describe_faults(array: Array, answer: Answer, variant: int) -> str:
    """Empty if every element is within its bound."""

    def faults(block: Array, rows: Array) -> tuple[Any, Any, str]:
        wanted, _, beyond = _judged(block, rows, answer, variant)
        first = int(np.argmax(beyond))
        place = list(map(int, np.unravel_index(rows[0, 0] * block.shape[1] + first, array.shape)))
        example = f"the first, at {place}, is {float(block.flat[first]):.9g}, not {float(wanted.flat[first]):.9g}"
        return np.count_nonzero(beyond), np.count_nonzero(np.isnan(block)), example * bool(beyond.any())

    counts, nans, examples = zip(*each_block(faults, *_rows_of(array)), strict=True)
    unwritten = f" ({sum(nans):,} are NaN or were not written)" * any(nans)
    example = next(filter(None, examples), "")
    return example and f"{sum(counts):,} of {array.size:,} elements are wrong{unwritten}; {example}"


class _OnHost:
    def bind_fill(self, buffer: Buffer, values: Values, variant: int) -> Launch:
        def fill(block: Array, rows: Array) -> None:
            block[:] = values.at(rows[:, 0], block.shape[1], variant)

        return lambda: each_block(fill, *_rows_of(buffer.handle))

    def compare(self, buffer: Buffer, answer: Answer, variant: int) -> Errors:
        def sums(block: Array, rows: Array) -> tuple[Any, ...]:
            *parts, beyond = _judged(block, rows, answer, variant)
            with np.errstate(over="ignore"):  # and no BLAS, whose threads would go on spinning
                scaled = (np.divide(part, answer.size, dtype=np.float64) for part in parts)
                return *(np.einsum("ij,ij", part, part) for part in scaled), np.count_nonzero(beyond)

        return Errors(*map(float, np.sum(each_block(sums, *_rows_of(buffer.handle)), axis=0)))


class _OnDevice:
    def __init__(self, backend: KernelBackend) -> None:
        self._backend = backend
        self._widest = np.dtype(np.float64 if "float64" in backend.traits.dtypes else np.float32)
        self._group = 1 if backend.traits.is_cpu else group_size(backend, 128)
        self._most_groups = _GROUPS_PER_UNIT * backend.traits.compute_units
        self._sums = backend.empty((self._most_groups, 4), np.float64)
        self._tables: WeakKeyDictionary[Values, Buffer] = WeakKeyDictionary()
        self._token = 0

    def _table(self, values: Values) -> Buffer:
        if values not in self._tables:
            dtype = min(values.table.dtype, self._widest, key=lambda each: each.itemsize)
            self._tables[values] = upload(self._backend, values.table.astype(dtype, copy=False))
        return self._tables[values]

    def _program(self, buffer: Buffer, table: Buffer) -> tuple[Program, np.dtype[Any]]:
        real = _real_for(buffer.dtype, table.dtype)
        types = {"VALUE_TYPE": buffer.dtype.name, "TABLE_TYPE": table.dtype.name}
        return build(
            self._backend, beside(__file__, "values.cl"), real, GROUP=self._group, RUN=RUN_LENGTH, **types
        ), real

    def compilations(self, precision: Precision) -> dict[Hashable, Callable[[], object]]:
        """Of the programs that this precision's checks need."""
        row = PRECISIONS[precision]
        given, result, wide = (Buffer(None, (), np.dtype(each)) for each in (row.dtype, row.result_dtype, self._widest))
        kinds = (given, given), (result, result), (result, wide)
        return {(self, a.dtype, b.dtype): functools.partial(self._program, a, b) for a, b in kinds}

    def _groups(self, buffer: Buffer) -> int:
        return min(self._most_groups, ceil_div(math.prod(buffer.shape), 256))

    def _leading(self, buffer: Buffer, table: Buffer, values: Values, variant: int, real: np.dtype[Any]) -> list[Any]:
        """The arguments that values.cl calls VALUES, and the buffer."""
        sides = map(np.uint64, (*as_matrix(buffer.shape), *as_matrix(table.shape)))
        return [*sides, *map(np.uint32, values.seeds(variant)), real.type(values.factor(variant)), table, buffer]

    def bind_fill(self, buffer: Buffer, values: Values, variant: int) -> Launch:
        program, real = self._program(buffer, table := self._table(values))
        grid = (self._groups(buffer),), (self._group,)
        return program.bind("fill", *grid, *self._leading(buffer, table, values, variant, real))

    def _compare(self, buffer: Buffer, table: Buffer, answer: Answer, variant: int) -> Errors:
        own_bounds = self._table(answer.bounds) if isinstance(answer.bounds, Values) else None
        bound = abs(answer.values.factor(variant)) * (1 if isinstance(answer.bounds, Values) else answer.bounds)
        program, real = self._program(buffer, table)
        sums, self._token = replace(self._sums, shape=(self._groups(buffer), 4), dtype=real), self._token % 9999 + 1
        arguments = (
            *self._leading(buffer, table, answer.values, variant, real),
            own_bounds or table,
            int(own_bounds is not None),
        )
        scalars = map(real.type, (bound, min(1 / answer.size, float(np.finfo(real).max)), self._token))
        program.bind("compare", sums.shape[:1], (self._group,), *arguments, *scalars, sums)()
        found = self._backend.read(sums)
        if not (found[:, 3] == self._token).all():
            raise MatmarkError("the device did not run the kernel that checks results")
        return Errors(*map(float, found[:, :3].sum(axis=0, dtype=np.float64)))

    def compare(self, buffer: Buffer, answer: Answer, variant: int) -> Errors:
        return self._compare(buffer, self._table(answer.values), answer, variant)

    def squared_distance(self, one: Buffer, other: Buffer) -> float:
        return self._compare(one, other, Answer(Values(np.empty(0))), 0).error_squares


on_device = functools.cache(_OnDevice)


def contents_of(backend: Backend) -> Contents:
    return _OnHost() if backend.name == "host" else on_device(cast(KernelBackend, backend))
