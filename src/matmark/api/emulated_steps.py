"""Runs the steps of one emulated product in turn, with the host reading the guard's verdict."""

import functools
from collections.abc import Callable
from dataclasses import dataclass

from matmark.devices.backend import Array, Buffer, Launch
from matmark.suites.gemm.emulated.steps import Emulation


@dataclass
class BoundProduct:
    """C = alpha A B + beta C by an emulation. Its launches are bound on the first run, and serve the later ones."""

    emulation: Emulation
    a: Buffer
    b: Buffer
    c: Buffer
    alpha: float
    beta: float

    @functools.cached_property
    def _guard(self) -> Launch:
        return self.emulation.bind_guard(self.a, self.b)

    @functools.cached_property
    def _product(self) -> Launch:
        return self.emulation.bind_product(self.a, self.b, self.c, self.alpha, self.beta)

    def run(self, read: Callable[[Buffer], Array]) -> str:
        """Computes the product into c and returns the algorithm's name, or leaves c alone and returns NATIVE.

        `read` must wait for the launches, and return a buffer's values.
        """
        self._guard()  # on the first run, the device starts on this while the host binds the rest
        self._product()
        verdict = self.emulation.verdict(read)
        if verdict.wants_second_bound:
            second_bound = self.emulation.bind_second_bound(self.a, self.b)
            second_bound()
            self._product()
            verdict = self.emulation.verdict(read)
        return verdict.algorithm
