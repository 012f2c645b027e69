"""Every suite, by name."""

from collections.abc import Sequence
from typing import Protocol

from matmark.devices.info import DeviceInfo
from matmark.measure.group import Group
from matmark.suites import batched, gemm, graphs, limits, spmv, tensor, xgemm
from matmark.suites.request import Request


class Suite(Protocol):
    @property
    def KERNELS(self) -> Sequence[str]: ...

    def jobs(self, request: Request) -> dict[str, Request]:
        """How the work fans out. The names go into paths, so they hold nothing that a user wrote."""

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]: ...


SUITES: dict[str, Suite] = {
    "limits": limits,
    "gemm": gemm,
    "tensor": tensor,
    "xgemm": xgemm,
    "spmv": spmv,
    "batched": batched,
    "graphs": graphs,
}
KERNELS = list(dict.fromkeys(kernel for suite in SUITES.values() for kernel in suite.KERNELS))


def wanted_kernels(suite: str, request: Request) -> list[str]:
    plugged = (each.name for each in request.plugins if each.suite == suite)
    return list(filter(request.wants, (*SUITES[suite].KERNELS, *plugged)))


def wanted_groups(suite: str, request: Request, device: DeviceInfo) -> list[Group]:
    groups = SUITES[suite].groups(request, device)
    narrowed = (group.only([case for case in group.cases if request.wants(case.kernel)]) for group in groups)
    return [group for group in narrowed if group.cases]
