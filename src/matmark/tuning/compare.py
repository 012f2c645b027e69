"""Checks a result on an OpenCL device, which for a large one is far quicker than reading it back."""

import math

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend
from matmark.kernels.program import beside, build, ceil_div, group_size

_ELEMENTS_PER_THREAD = 64


class Comparison:
    def __init__(self, backend: KernelBackend, result: Buffer) -> None:
        self._backend, self._result, self._count = backend, result, math.prod(result.shape)
        self.wide = np.promote_types(result.dtype, np.float32)
        group = group_size(backend)
        chunk = group * _ELEMENTS_PER_THREAD
        self._grid = (ceil_div(self._count, chunk),), (group,)
        self._program = build(backend, beside(__file__, "compare.cl"), result.dtype, GROUP=group, CHUNK=chunk)
        self._squares = backend.empty((self._grid[0][0] * group,), self.wide)
        self.poison = self._program.bind("poison", *self._grid, self._count, result)

    def error_norm(self, expected: Buffer, bound: float) -> float:
        """NaN if any element is further than `bound` from what is expected."""
        arguments = self._count, self.wide.type(bound), self._result, expected, self._squares
        self._backend.write(self._squares, np.full(self._squares.shape, np.nan, self.wide))
        self._program.bind("compare", *self._grid, *arguments)()
        return math.sqrt(self._backend.read(self._squares).sum(dtype=np.float64))
