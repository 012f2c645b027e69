"""A chain of small products, X·W·W·…·W, whose links can be launched one by one or added to a CUDA graph."""

import itertools
from typing import TYPE_CHECKING, NamedTuple, cast

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.devices.moving import allocate_moving
from matmark.kernels.program import beside, build, group_size, in_sequence

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaProgram
    from matmark.devices.cuda_graph import BuiltGraph, Pinned

SIDE = 32  # of every matrix: so small that a product costs less than launching it
_KERNEL = "link_product"
# The kernel's first argument: what it does with its target.
_OVERWRITES = 0
_ADDS = 1


class _Link(NamedTuple):
    """The buffers of target = source·W, in the kernel's order."""

    source: Buffer
    w: Buffer
    target: Buffer


class Chain:
    """The kernel and the buffers of `length` products in a row, from `x` and `w` into `result`."""

    def __init__(self, backend: KernelBackend, length: int) -> None:
        group = group_size(backend)
        self._program = build(backend, beside(__file__, "chain.cl"), np.float32, SIDE=SIDE)
        self._groups = (SIDE * SIDE // group,)
        self._group = (group,)

        matrix = ((SIDE, SIDE), np.float32)
        self.memory = allocate_moving(backend, matrix, matrix, matrix, matrix, matrix)
        self.x, self.w, self.result, *scratch = self.memory.buffers
        intermediates = [scratch[index % 2] for index in range(length - 1)]
        path = [self.x, *intermediates, self.result]
        self._links = [_Link(source, self.w, target) for source, target in itertools.pairwise(path)]

    def bind_launches(self) -> Launch:
        """Returns a launch that queues the products one by one."""
        launches = [self._program.bind(_KERNEL, self._groups, self._group, _OVERWRITES, *link) for link in self._links]
        return in_sequence(*launches)

    def add_to(self, graph: "BuiltGraph", host_x: "Pinned", host_result: "Pinned") -> None:
        """Adds nodes that copy X from the host, multiply, copy the result back, and then signal the host.

        The last product adds to the result, which a branch beside the other products clears.
        """
        kernel = cast("CudaProgram", self._program).module.get_function(_KERNEL)
        previous = graph.add_copy([], self.x, host_x)
        for link in self._links[:-1]:
            previous = graph.add_kernel([previous], kernel, self._groups, self._group, _OVERWRITES, *link)
        clearing = graph.add_clearing([], self.result)
        last = graph.add_kernel([previous, clearing], kernel, self._groups, self._group, _ADDS, *self._links[-1])
        copy_back = graph.add_copy([last], host_result, self.result)
        graph.add_host_signal([copy_back])
