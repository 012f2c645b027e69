"""The bench on which candidates are tried. It makes the benchmarks' two checks, but on the device."""

import time
from dataclasses import replace

import numpy as np

from matmark.devices.backend import upload
from matmark.devices.device import Device
from matmark.errors import TooSlow, Wrong
from matmark.measure import verify
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import Bind, DenseProblem
from matmark.suites.xgemm.declaration import SUITE
from matmark.tuning.compare import Comparison

_TASTE = 16  # a candidate's first launch does this fraction of the work


class ScreeningBench:
    def __init__(self, device: Device, size: int, dtype: str, longest_ms: float) -> None:
        self.facts: Facts = {}
        self._device, self._size, self._longest_ms = device, size, longest_ms
        self._backend = backend = device.kernel_backend("opencl")
        self._problem = problem = DenseProblem(size, size, size, dtype, alpha=1, beta=0)
        problem.require_room(backend, copies=2)
        self._c = backend.empty(problem.shapes[2], dtype)
        self._comparison = Comparison(backend, self._c)
        wide = self._comparison.wide
        *signs, product = problem.signs_and_product
        self._signs = [upload(backend, each.astype(dtype)) for each in signs]
        self._operands = [upload(backend, each) for each in problem.operands[:2]]
        self._product, self._reference = (upload(backend, each.astype(wide)) for each in (product, problem.reference))
        self._norm = float(np.linalg.norm(problem.reference))

    def _require_speed(self, bind: Bind) -> None:
        """A bad set can be hundreds of times slower than a good one, and use up the time or freeze a display."""
        depth = max(self._size // _TASTE, 32)
        a = replace(self._operands[0], shape=(self._size, depth))
        launch = bind(a, replace(self._operands[1], shape=(depth, self._size)), self._c, 1, 0)
        for _ in range(3):  # the first may compile, and the host may be held up
            started = time.perf_counter()
            launch()
            self._backend.synchronize()
            if (predicted_ms := 1e3 * (time.perf_counter() - started) * self._size / depth) <= self._longest_ms:
                return
        raise TooSlow(f"a launch would take {predicted_ms:.3g} ms, far longer than a good set needs")

    def _relative_error(self) -> float:
        limit = self._problem.limit()
        bound = verify.WORST_ELEMENT_FACTOR * limit * self._norm / self._size
        error = self._comparison.error_norm(self._reference, bound) / self._norm
        if not error <= limit:  # the host has the last word, and says what is wrong
            return self._problem.check(self._backend.read(self._c).astype(self._comparison.wide))
        return error

    def prepare(self, case: Case) -> Trial:
        (_, bind, _), backend, comparison = SUITE.bind(self._device, case), self._backend, self._comparison
        self._require_speed(bind)
        launch = bind(self._operands[0], self._operands[1], self._c, 1, 0)

        def check_exact() -> None:
            comparison.poison()
            bind(self._signs[0], self._signs[1], self._c, 1, 0)()
            if comparison.error_norm(self._product, bound=0) != 0:
                verify.exact(backend.read(self._c), self._problem.signs_and_product[2])

        def check_close() -> Facts:
            comparison.poison()
            launch()
            return {"rel_error": self._relative_error()}

        def check_again() -> None:
            try:
                check_close()
            except Wrong as wrong:
                raise Wrong(f"right at first, but after it was timed, {wrong}") from None

        return Trial(backend, launch, check_exact, check_close, {"flops": 2 * self._size**3}, check_again)
