"""What launching costs: a chain of N = 32 products, one by one and as CUDA graphs."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.measure.group import Group
from matmark.records.case import Case
from matmark.suites.request import Request

KERNELS = ("launches", "captured", "built")
_CHAINS = (4, 32, 256)


def jobs(request: Request) -> dict[str, Request]:
    return {"single": request.narrowed(precisions=["single"])} if "single" in request.precisions else {}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    def case(kernel: str, chain: int) -> Case:
        return Case(
            suite="graphs",
            backend=device.backend_for(request.backend) if kernel == "launches" else "cuda",
            kernel=kernel,
            precision="single",
            problem={"chain": chain},
            source_hash=source_hash(*BUILT, "chain.cl", "chain.py", "../devices/cuda_graph.py"),
        )

    return [
        Group(
            bench="matmark.suites.graphs.bench:GraphsBench",
            operands={"chain": chain},
            cases=[case(kernel, chain) for kernel in KERNELS],
        )
        for chain in _CHAINS
    ]
