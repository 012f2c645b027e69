"""What the hardware can do at best: copy and read bandwidth, and the rate of fused multiply-adds."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.suites.request import Request
from matmark.suites.suite import Jobs, Suite


class Limits(Suite):
    name, position = "limits", 10
    columns = ("gbps",)
    kernels = (
        Kernel(name="copy", launcher="matmark.suites.limits.launchers:Streaming.of", precisions=["single"]),
        Kernel(name="read", launcher="matmark.suites.limits.launchers:Streaming.of", precisions=["single"]),
        Kernel(name="fma", launcher="matmark.suites.limits.launchers:FmaChains.of"),
    )

    def jobs(self, request: Request) -> Jobs:
        return {(): request.narrowed()}

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        """Bandwidth is measured whatever the precisions are."""
        cases = [
            kernel.case(self.name, device, request.backend, precision, {})
            for kernel in self.wanted_kernels(request)
            for precision in (request.precisions if kernel.name == "fma" else kernel.precisions)
        ]
        return [Group(bench="matmark.suites.limits.bench:LimitsBench", cases=[case]) for case in cases]


SUITE = Limits()
