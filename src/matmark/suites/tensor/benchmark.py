"""Prepares the tensor suite's methods."""

import functools
from typing import Any, cast

from matmark.devices.device import Device
from matmark.measure.ahead import Steps
from matmark.measure.group import Group
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import DenseProblem
from matmark.suites.tensor.declaration import SUITE


class TensorBenchmark:
    def __init__(
        self, device: Device, m: int, n: int, k: int, dtype: str = "float16", operands: str = "report"
    ) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, "float32", alpha=1, beta=0, input_dtype=dtype, operands=operands)

    @classmethod
    def operands_ahead(cls, device: Device, group: Group) -> Steps:
        return cls(device, **cast(Any, group.operands))._problem.ahead()

    @classmethod
    def compilations(cls, device: Device, group: Group) -> Steps:
        bench = cls(device, **cast(Any, group.operands))
        own = (case for case in group.cases if not SUITE.kernel(case.kernel).is_peer)
        return {case.key: functools.partial(bench._compile, case) for case in own}

    def _compile(self, case: Case) -> None:
        backend = self._device.backend(case.backend)
        SUITE.bind(self._device, case)[1](*map(backend.empty, self._problem.shapes, self._problem.dtypes))

    def prepare(self, case: Case) -> Trial:
        backend, (_, bind, facts) = self._device.backend(case.backend), SUITE.bind(self._device, case)
        return self._problem.trial(backend, lambda a, b, c, _alpha, _beta: bind(a, b, c), describe=lambda _: facts)
