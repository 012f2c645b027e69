"""What launching costs: a chain of N = 32 products, one by one and as CUDA graphs."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.suites.request import Request
from matmark.suites.suite import Suite

_LAUNCHES = Kernel(name="launches", launcher="matmark.suites.graphs.chain:Chain", precisions=["single"])


class Graphs(Suite):
    name, position = "graphs", 80
    columns = count_columns = ("chain", "nodes")
    kernels = (
        _LAUNCHES,
        *(_LAUNCHES.model_copy(update={"name": name, "backend": "cuda"}) for name in ("captured", "built")),
    )

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        return [
            Group(
                bench="matmark.suites.graphs.benchmark:GraphsBenchmark",
                operands={"chain": chain},
                cases=self.cases(request, device, "single", {"chain": chain}),
            )
            for chain in (4, 32, 256)
        ]


SUITE = Graphs()
