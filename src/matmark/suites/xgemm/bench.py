"""Prepares xgemm, or one of its peers, on one shape."""

from functools import partial
from typing import TYPE_CHECKING, cast

from matmark.devices.backend import Array, Buffer, Launch
from matmark.devices.device import Device
from matmark.errors import Unsupported
from matmark.kernels.clblast import bind_clblast
from matmark.kernels.xgemm import bind_xgemm
from matmark.measure.trial import Facts, Trial
from matmark.measure.verify import ROUNDOFFS
from matmark.plugin.binding import Plugged
from matmark.records.case import Case
from matmark.suites.dense import Bind, DenseProblem
from matmark.suites.gemm import arithmetic
from matmark.suites.gemm.bench import vendor_product
from matmark.suites.xgemm import STOCK, TUNED_PEER

if TYPE_CHECKING:
    from matmark.devices.opencl import OpenclBackend


def binder(device: Device, case: Case) -> Bind:
    backend = cast("OpenclBackend", device.kernel_backend("opencl"))
    if case.kernel not in (STOCK, TUNED_PEER):
        return partial(bind_xgemm, backend, case.parameters)
    if device.info.clblast is None:
        raise Unsupported("CLBlast is not installed; install libclblast, or name its file in MATMARK_CLBLAST")
    return partial(bind_clblast, device.info.clblast.file, backend, case.parameters)


class XgemmBench:
    def __init__(
        self, device: Device, m: int, n: int, k: int, dtype: str, alpha: float, beta: float, plugins: str = ""
    ) -> None:
        self.facts: Facts = {}
        self._device, self._plugins = device, plugins
        self._problem = DenseProblem(m, n, k, dtype, alpha, beta)

    def _prepare_plugin(self, case: Case) -> Trial:
        backend = self._device.backend(case.backend)
        self._problem.require_room(backend, is_probed=True)
        plugged = Plugged(self._plugins, case, backend)

        def bind(a: Buffer, b: Buffer, c: Buffer, _alpha: float, _beta: float) -> Launch:
            return plugged.bind(a, b, c)

        def describe(_: Array) -> Facts:
            return {**plugged.facts, "arithmetic": arithmetic.probe(backend, self._problem, bind)}

        roundoff = ROUNDOFFS.get(plugged.kernel.narrows_to or "", 0)
        return self._problem.trial(backend, bind, roundoff, describe)

    def prepare(self, case: Case) -> Trial:
        if case.plugin:
            return self._prepare_plugin(case)
        if case.backend != "opencl":
            backend = self._device.backend(case.backend)
            bind, library = vendor_product(case)
            return self._problem.trial(backend, bind, describe=lambda _: library)
        clblast = self._device.info.clblast if case.kernel in (STOCK, TUNED_PEER) else None
        facts: Facts = {"library": f"CLBlast {clblast.version}"} if clblast else {}
        backend = self._device.kernel_backend("opencl")
        return self._problem.trial(backend, binder(self._device, case), describe=lambda _: facts)
