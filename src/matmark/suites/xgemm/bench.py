"""Prepares xgemm, or one of its peers, on one shape."""

from functools import partial
from typing import TYPE_CHECKING, cast

from matmark.devices.device import Device
from matmark.errors import Unsupported
from matmark.kernels.clblast import bind_clblast
from matmark.kernels.xgemm import bind_xgemm
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.suites.dense import Bind, DenseProblem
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
    def __init__(self, device: Device, m: int, n: int, k: int, dtype: str, alpha: float, beta: float) -> None:
        self.facts: Facts = {}
        self._device = device
        self._problem = DenseProblem(m, n, k, dtype, alpha, beta)

    def prepare(self, case: Case) -> Trial:
        if case.backend != "opencl":
            backend = self._device.backend(case.backend)
            bind, library = vendor_product(case)
            return self._problem.trial(backend, bind, describe=lambda _: library)
        clblast = self._device.info.clblast if case.kernel in (STOCK, TUNED_PEER) else None
        facts: Facts = {"library": f"CLBlast {clblast.version}"} if clblast else {}
        backend = self._device.kernel_backend("opencl")
        return self._problem.trial(backend, binder(self._device, case), describe=lambda _: facts)
