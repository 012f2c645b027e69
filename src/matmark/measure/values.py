"""What a buffer holds in a check: a small table, repeated to the buffer's size and changed for every launch."""

import math
import zlib
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from matmark.devices.backend import Array
from matmark.in_blocks import converted

RUN_LENGTH = 4096  # adjacent elements that one work-group takes; a narrower table is slower to repeat


def as_matrix(shape: tuple[int, ...]) -> tuple[int, int]:
    """A vector is one row. Of an array with more axes, the first gives the rows."""
    return (shape[0], math.prod(shape[1:])) if len(shape) > 1 else (1, shape[0])


def _signs(indices: Array, seed: int) -> Array:
    """The same as sign_of in values.cl."""
    bits = (indices.astype(np.uint32) + np.uint32(seed)) * np.uint32(0x9E3779B1)
    bits = (bits ^ bits >> 15) * np.uint32(0x85EBCA6B)
    bits = (bits ^ bits >> 13) * np.uint32(0xC2B2AE35)
    signs: Array = 1 - 2 * (bits >> 31).astype(np.int8)
    return signs


@dataclass(frozen=True, eq=False)
class Values:
    """Each variant gives the operands of a product new values, whose answer follows from the first one.

    With A, B and C on the axes "mk", "kn" and "mn", a variant draws a sign for each index of m, n and k.
    With `power` 1 for x and y, it multiplies both by a factor of its own. Variant 0 has the factor 1.
    """

    table: Array
    axes: str = ".."  # of the rows and the columns; a dot for no signs
    power: int = 0

    @classmethod
    def constant(cls, value: float, dtype: DTypeLike) -> "Values":
        return cls(np.full(RUN_LENGTH, value, dtype))

    @classmethod
    def unwritten(cls, dtype: np.dtype[Any]) -> "Values":
        """What no product gives."""
        return cls.constant(np.iinfo(dtype).min if dtype.kind == "i" else np.nan, dtype)

    @cached_property
    def transposed(self) -> "Values":
        return Values(converted(self.table.T, self.table.dtype), self.axes[::-1], self.power)

    def seeds(self, variant: int) -> list[int]:
        """Of the rows' and the columns' signs; 0 for none."""
        return [0 if axis == "." else zlib.crc32(f"{axis} {variant}".encode()) | 1 for axis in self.axes]

    def factor(self, variant: int) -> float:
        """Between 1/2 and 1 in size, and of 12 bits, so that it and its square are exact in single."""
        return float(((-1) ** variant * (1 - variant * 1267 % 2048 / 4096)) ** self.power)

    def at(self, rows: Array, columns: int, variant: int) -> Array:
        """These rows of a buffer, in the table's type."""
        table = self.table.reshape(as_matrix(self.table.shape))
        block = table[rows % len(table), :columns]
        block = np.tile(block, -(-columns // block.shape[1]))[:, :columns] if block.shape[1] != columns else block
        row_seed, column_seed = self.seeds(variant)
        if row_seed:
            block *= _signs(rows, row_seed).astype(block.dtype)[:, None]
        if column_seed:
            block *= _signs(np.arange(columns), column_seed).astype(block.dtype)
        if self.power:
            block *= self.factor(variant)
        return block
