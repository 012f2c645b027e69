"""Prepares the vendor's GEMM as the A5000 report called it, with alpha 1 and beta 0.5."""

from functools import partial

import numpy as np

from matmark.devices.backend import Array
from matmark.devices.device import Device
from matmark.errors import Wrong
from matmark.kernels import host
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem

# The unit roundoff of the format to which a mode may narrow its inputs.
_INPUT_ROUNDOFF = {"FAST_TF32": 2**-11, "FAST_16F": 2**-11, "FAST_16BF": 2**-8}


def vendor_trial(device: Device, problem: DenseProblem, case: Case) -> Trial:
    backend = device.backend(case.backend)
    if case.kernel == "numpy":
        return problem.trial(backend, host.bind_numpy, describe=lambda _: {"library": host.blas_description()})

    from matmark.kernels import cublas

    mode = str(case.problem.get("mode", "NORMAL"))

    def mean_squared_error(result: Array) -> float:
        if mode == "PEDANTIC":
            return 0.0
        pedantic = problem.result(backend, partial(cublas.bind_cublas, "PEDANTIC"))
        try:
            problem.check(pedantic)
        except Wrong as wrong:
            raise Wrong(f"the PEDANTIC product, which the MSE is taken against, is wrong: {wrong}") from None
        return float(np.mean(np.square(np.subtract(result, pedantic, dtype=np.float64))))

    def describe(result: Array) -> Facts:
        facts: Facts = {"library": f"cuBLAS {cublas.version()}"}
        return facts | {"mse": mean_squared_error(result)} if "mode" in case.problem else facts

    return problem.trial(backend, partial(cublas.bind_cublas, mode), _INPUT_ROUNDOFF.get(mode, 0), describe)


class GemmBench:
    def __init__(self, device: Device, m: int, n: int, k: int, dtype: str) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, dtype, alpha=1, beta=0.5)

    def prepare(self, case: Case) -> Trial:
        return vendor_trial(self._device, self._problem, case)
