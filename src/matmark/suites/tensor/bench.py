"""Prepares the tensor suite's methods."""

from collections.abc import Callable
from typing import Any

from matmark.devices.backend import Buffer, Launch
from matmark.devices.device import Device
from matmark.kernels import tensor
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem
from matmark.suites.gemm.bench import vendor_product

_BINDERS: dict[str, Callable[[Any, Buffer, Buffer, Buffer], Launch]] = {
    "tiled": tensor.bind_tiled,
    "naive": tensor.bind_naive,
    "tuned": tensor.bind_tuned,
    "mma": tensor.bind_mma,
}


class TensorBench:
    def __init__(self, device: Device, m: int, n: int, k: int) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, "float32", alpha=1, beta=0, input_dtype="float16")

    def prepare(self, case: Case) -> Trial:
        backend = self._device.kernel_backend(case.backend)
        if own := _BINDERS.get(case.kernel):
            return self._problem.trial(backend, lambda a, b, c, _alpha, _beta: own(backend, a, b, c))
        bind, facts = vendor_product(case, "PEDANTIC" if case.kernel == "cublas_pedantic" else "NORMAL")
        return self._problem.trial(backend, bind, describe=lambda _: facts)
