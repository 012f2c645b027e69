"""What the hardware can do at best: copy and read bandwidth, and the rate of fused multiply-adds."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.measure.group import Group
from matmark.records.case import Case, Precision
from matmark.suites.request import Request

KERNELS = ("copy", "read", "fma")


def jobs(request: Request) -> dict[str, Request]:
    return {"all": request.narrowed()}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    def group(kernel: str, precision: Precision, file: str) -> Group:
        case = Case(
            suite="limits",
            backend=device.backend_for(request.backend),
            kernel=kernel,
            precision=precision,
            source_hash=source_hash(*BUILT, file, "limits.py"),
        )
        return Group(bench="matmark.suites.limits.bench:LimitsBench", cases=[case])

    bandwidths = [group(kernel, "single", "bandwidth.cl") for kernel in ("copy", "read")]
    return bandwidths + [group("fma", precision, "fma.cl") for precision in request.precisions]
