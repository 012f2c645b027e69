"""The tensor-core sample's ladder of four methods, and two more of our own: halves in, floats out."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.measure.group import Group
from matmark.suites.request import Request
from matmark.suites.suite import Suite
from matmark.suites.vendor import CUBLAS

_SIZES = {"gpu": (4096,), "cpu": (512, 4096)}  # the sample's size takes a CPU minutes
_METHODS = (
    Kernel(name="tiled", launcher="matmark.suites.tensor.launchers:bind_tiled"),
    Kernel(name="naive", launcher="matmark.suites.tensor.launchers:bind_naive", backend="cuda"),
    CUBLAS.model_copy(update={"name": "cublas_pedantic", "options": {"mode": "PEDANTIC"}}),
    CUBLAS,
    Kernel(name="tuned", launcher="matmark.suites.tensor.launchers:bind_tuned", backend="cuda"),
    Kernel(name="mma", launcher="matmark.suites.tensor.launchers:bind_mma", backend="cuda"),
)


class Tensor(Suite):
    name, position = "tensor", 30
    columns, count_columns = ("m", "n", "k", "method"), ("method",)
    kernels = [
        kernel.model_copy(update={"precisions": ["half"], "problem": {"method": number}})
        for number, kernel in enumerate(_METHODS, 1)
    ]

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        return [
            Group(
                bench="matmark.suites.tensor.bench:TensorBench",
                operands=dict.fromkeys("mnk", size),
                cases=self.cases(request, device, "half", dict.fromkeys("mnk", size)),
            )
            for size in _SIZES[device.kind]
        ]


SUITE = Tensor()
