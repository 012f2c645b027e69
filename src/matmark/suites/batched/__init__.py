"""Brook's matmult8: size² independent 8×8 products, in one pass or split into several."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.measure.group import Group
from matmark.records.case import Case
from matmark.suites.gemm import vendor_case
from matmark.suites.request import Request

KERNELS = ("fused", "split", "cublas", "numpy")
_PASSES = (1, 4, 16)
_SIZES = {"gpu": (64, 256, 1024), "cpu": (64, 256)}


def jobs(request: Request) -> dict[str, Request]:
    return {"single": request.narrowed(precisions=["single"])} if "single" in request.precisions else {}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    def case(batch: int, passes: int) -> Case:
        return Case(
            suite="batched",
            backend=device.backend_for(request.backend),
            kernel="fused" if passes == 1 else "split",
            precision="single",
            problem={"batch": batch, "passes": passes},
            source_hash=source_hash(*BUILT, "batched.cl", "batched.py"),
        )

    return [
        Group(
            bench="matmark.suites.batched.bench:BatchedBench",
            operands={"batch": size**2},
            cases=[
                *(case(size**2, passes) for passes in _PASSES),
                vendor_case("batched", device, "single", {"batch": size**2, "passes": 1}),
            ],
        )
        for size in _SIZES[device.kind]
    ]
