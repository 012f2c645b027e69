"""The A5000 report's experiment: the vendor's GEMM in every precision and math mode, and our own routes."""

from typing import Any

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.records.precision import PRECISIONS
from matmark.suites.request import Request
from matmark.suites.suite import DenseSuite, Jobs
from matmark.suites.vendor import vendor_kernels

_PROBE = ["matmark.suites.gemm.arithmetic"]


def _route(name: str, rival: str, narrows_to: Any) -> Kernel:
    """A route of ours has no mode of its own, and is measured beside the mode that it competes with."""
    return Kernel(
        name=name,
        launcher="matmark.suites.gemm.narrow:bind_route",
        backend="cuda",
        precisions=["single"],
        needs=lambda _device, _precision, problem: problem["mode"] == rival,
        sources=_PROBE,
        problem={"mode": ""},
        narrows_to=narrows_to,
    )


class Gemm(DenseSuite):
    name, position = "gemm", 20
    columns = (
        *("mode", "m", "n", "k", "mse", "mse_printed", "arithmetic"),
        *("sustained_gflops", "sustained_clock_mhz", "sustained_power_w", "gflop_per_joule", "sustained_throttling"),
    )
    count_columns = ("sustained_clock_mhz",)
    kernels = (
        *vendor_kernels(sources=_PROBE),
        _route("narrow_fp16", "FAST_16F", "fp16"),
        _route("narrow_bf16", "FAST_16BF", "bf16"),
        _route("split_fp16", "NORMAL", "fp16"),
    )

    def jobs(self, request: Request) -> Jobs:
        return {
            (precision, mode): request.narrowed(precisions=[precision], modes=[mode])
            for precision in request.precisions
            for mode in request.modes
            if mode in ("NORMAL", *PRECISIONS[precision].cublas_modes)
        }

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        groups = []
        for precision, mode in self.jobs(request):
            for shape in request.shapes:
                cases = self.cases(request, device, precision, {**shape, "mode": mode})
                if shape == request.shapes[-1] and request.sustain_seconds:
                    cases = [case.model_copy(update={"sustain_seconds": request.sustain_seconds}) for case in cases]
                operands = {**shape, "dtype": PRECISIONS[precision].dtype}
                groups.append(Group(bench="matmark.suites.gemm.bench:GemmBench", operands=operands, cases=cases))
        return groups


SUITE = Gemm()
ROUTES = [kernel.name for kernel in SUITE.kernels if not kernel.is_peer]
