"""Prepares xgemm, or its peer, on one shape."""

from functools import partial

from matmark.devices.device import Device
from matmark.kernels.xgemm import bind_xgemm
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem
from matmark.suites.gemm.bench import vendor_trial


class XgemmBench:
    def __init__(self, device: Device, m: int, n: int, k: int, dtype: str, alpha: float, beta: float) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, dtype, alpha, beta)

    def prepare(self, case: Case) -> Trial:
        if case.kernel != "xgemm":
            return vendor_trial(self._device, self._problem, case)
        backend = self._device.kernel_backend(case.backend)
        return self._problem.trial(backend, partial(bind_xgemm, backend, case.parameters))
