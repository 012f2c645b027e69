"""Brook's matmult8: size² independent 8×8 products, in one pass or split into several."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.suites.request import Request
from matmark.suites.suite import Suite
from matmark.suites.vendor import CUBLAS, vendor_kernels

_SIZES = {"gpu": (64, 256, 1024), "cpu": (64, 256)}
_FUSED = Kernel(name="fused", launcher="matmark.suites.batched.matmult8:bind_matmult8", precisions=["single"])
_CUBLAS = CUBLAS.model_copy(update={"launcher": "matmark.libraries.cublas:bind_batched"})


class Batched(Suite):
    name, position = "batched", 70
    columns, count_columns = ("batch", "passes", "gbps", "with_readback_ms"), ("batch", "passes")
    kernels = (
        _FUSED,
        *(_FUSED.model_copy(update={"name": "split", "problem": {"passes": passes}}) for passes in (4, 16)),
        *vendor_kernels(_CUBLAS, precisions=["single"]),
    )

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        return [
            Group(
                bench="matmark.suites.batched.benchmark:BatchedBenchmark",
                operands={"batch": size**2},
                cases=self.cases(request, device, "single", {"batch": size**2, "passes": 1}),
            )
            for size in _SIZES[device.kind]
        ]


SUITE = Batched()
