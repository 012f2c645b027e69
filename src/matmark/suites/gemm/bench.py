"""Prepares a GEMM as the A5000 report called it, with alpha 1 and beta 0.5: the vendor's, or one of our routes."""

from functools import cached_property

import numpy as np

from matmark.devices.backend import Array
from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.in_blocks import each_block
from matmark.measure.trial import Facts, Trial
from matmark.measure.verify import ROUNDOFFS
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem
from matmark.suites.gemm import arithmetic
from matmark.suites.gemm.declaration import SUITE

# The unit roundoff of the format to which a mode may, or a route does, narrow its inputs.
_INPUT_ROUNDOFF = {
    "FAST_TF32": ROUNDOFFS["tf32"],
    **dict.fromkeys(("FAST_16F", "narrow_fp16"), ROUNDOFFS["fp16"]),
    **dict.fromkeys(("FAST_16BF", "narrow_bf16"), ROUNDOFFS["bf16"]),
    "split_fp16": ROUNDOFFS["fp16"] ** 2,
}


def _squared_distance(one: Array, other: Array) -> float:
    return float(np.square(np.subtract(one, other, dtype=np.float64)).sum())


class GemmBench:
    def __init__(self, device: Device, m: int, n: int, k: int, dtype: str) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, dtype, alpha=1, beta=0.5)

    @cached_property
    def _pedantic(self) -> Array:
        backend = self._device.backend("cuda")
        pedantic = self._problem.result(backend, SUITE.kernel("cublas").bind(backend, mode="PEDANTIC"))
        try:
            self._problem.check(pedantic)
        except Wrong as wrong:
            raise Wrong(f"the PEDANTIC product, which the MSE is taken against, is wrong: {wrong}") from None
        return pedantic

    def prepare(self, case: Case) -> Trial:
        backend, mode = self._device.backend(case.backend), str(case.problem["mode"])
        self._problem.require_room(backend, is_probed=True)
        _, bind, facts = SUITE.bind(self._device, case)

        def describe(result: Array) -> Facts:
            found = facts | {"arithmetic": arithmetic.probe(backend, self._problem, bind)}
            if case.backend == "host":
                return found
            squares = [0.0] if mode == "PEDANTIC" else each_block(_squared_distance, result, self._pedantic)
            return found | {"mse": sum(squares) / result.size}

        return self._problem.trial(backend, bind, _INPUT_ROUNDOFF.get(mode or case.kernel, 0), describe)
