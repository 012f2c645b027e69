"""Prepares xgemm, one of its peers or a plugin's kernel on one shape."""

from matmark.devices.backend import Array
from matmark.devices.device import Device
from matmark.measure.trial import Facts, Trial
from matmark.measure.verify import ROUNDOFFS
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem
from matmark.suites.gemm import arithmetic
from matmark.suites.xgemm.declaration import SUITE


class XgemmBench:
    def __init__(
        self, device: Device, m: int, n: int, k: int, dtype: str, alpha: float, beta: float, plugins: str = ""
    ) -> None:
        self.facts: Facts = {}
        self._device, self._plugins = device, plugins
        self._problem = DenseProblem(m, n, k, dtype, alpha, beta)

    def prepare(self, case: Case) -> Trial:
        backend, is_probed = self._device.backend(case.backend), bool(case.plugin)
        self._problem.require_room(backend, is_probed=is_probed)
        kernel, bind, facts = SUITE.bind(self._device, case, self._plugins)

        def describe(_: Array) -> Facts:
            return facts | {"arithmetic": arithmetic.probe(backend, self._problem, bind)} if is_probed else facts

        return self._problem.trial(backend, bind, ROUNDOFFS.get(kernel.narrows_to or "", 0), describe)
