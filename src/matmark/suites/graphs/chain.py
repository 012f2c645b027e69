"""A chain of small products, X W W … W, launched one by one or as a CUDA graph."""

from typing import TYPE_CHECKING, cast

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, build, group_size, in_sequence

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaProgram
    from matmark.devices.cuda_graph import BuiltGraph, Pinned

SIDE = 32
_KERNEL = "link_product"


class Chain:
    def __init__(self, backend: KernelBackend, length: int) -> None:
        group = group_size(backend)
        self._program = build(backend, beside(__file__, "chain.cl"), np.float32, SIDE=SIDE)
        self._grid = (SIDE * SIDE // group,), (group,)
        self.x, self.w, self.result, *self.scratch = (backend.empty((SIDE, SIDE), np.float32) for _ in range(5))
        stations = [self.x, *(self.scratch[index % 2] for index in range(length - 1)), self.result]
        self._links: list[tuple[Buffer, Buffer, Buffer]] = [
            (stations[index], self.w, stations[index + 1]) for index in range(length)
        ]

    def bind_launches(self) -> Launch:
        return in_sequence(*(self._program.bind(_KERNEL, *self._grid, 0, *link) for link in self._links))

    def add_to(self, graph: "BuiltGraph", given: "Pinned", returned: "Pinned") -> None:
        """From the host to the host. The last product adds to the result, which is cleared beside the others."""
        kernel = cast("CudaProgram", self._program).module.get_function(_KERNEL)
        last = graph.add_copy([], self.x, given)
        for link in self._links[:-1]:
            last = graph.add_kernel([last], kernel, *self._grid, 0, *link)
        last = graph.add_kernel([last, graph.add_clearing([], self.result)], kernel, *self._grid, 1, *self._links[-1])
        graph.add_host_signal([graph.add_copy([last], returned, self.result)])
