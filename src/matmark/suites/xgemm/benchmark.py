"""Prepares xgemm, one of its peers or a plugin's kernel on one shape."""

import functools
from typing import Any, cast

from matmark.devices.backend import Launch
from matmark.devices.device import Device
from matmark.measure.ahead import Steps
from matmark.measure.group import Group
from matmark.measure.trial import Facts, Trial
from matmark.measure.verify import ROUNDOFFS
from matmark.records.case import Case
from matmark.records.precision import row_of_dtype
from matmark.suites.dense import DenseProblem
from matmark.suites.gemm.arithmetic import Probe
from matmark.suites.xgemm.declaration import SUITE, TUNED_PEER


class XgemmBenchmark:
    def __init__(
        self,
        device: Device,
        m: int,
        n: int,
        k: int,
        dtype: str,
        alpha: float,
        beta: float,
        plugins: str = "",
        **problem: str,
    ) -> None:
        self.facts: Facts = {}
        self._device, self._plugins = device, plugins
        self._problem = DenseProblem(m, n, k, row_of_dtype(dtype).result_dtype, alpha, beta, dtype, **problem)
        self._probe = Probe(self._problem)

    @classmethod
    def operands_ahead(cls, device: Device, group: Group) -> Steps:
        return cls(device, **cast(Any, group.operands))._problem.ahead()

    @classmethod
    def compilations(cls, device: Device, group: Group) -> Steps:
        bench = cls(device, **cast(Any, group.operands))
        # CLBlast's tuned parameters would replace its own.
        own = (
            case for case in group.cases if case.backend == "opencl" and case.kernel != TUNED_PEER and not case.plugin
        )
        return {(case.precision, *case.parameters.items()): functools.partial(bench._compile, case) for case in own}

    def _compile(self, case: Case) -> None:
        """By a small product whose sides have the same remainders, and so take the same build."""
        backend, (m, n, k) = self._device.backend(case.backend), (144 + side % 16 for side in case.shape or ())
        buffers = [backend.empty(shape, self._problem.dtype) for shape in ((m, k), (k, n), (m, n))]
        SUITE.bind(self._device, case)[1](*buffers, 1, 0)()
        backend.synchronize()

    def prepare(self, case: Case) -> Trial:
        backend = self._device.backend(case.backend)
        self._problem.require_room(backend)
        kernel, bind, facts = SUITE.bind(self._device, case, self._plugins)

        def describe(launch: Launch) -> Facts:
            return facts | self._probe.facts(backend, launch) if case.plugin else facts

        return self._problem.trial(backend, bind, ROUNDOFFS.get(kernel.narrows_to or "", 0), describe)
