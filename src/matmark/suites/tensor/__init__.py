"""The tensor-core sample's ladder of four methods, and two more of our own: halves in, floats out."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.measure.group import Group
from matmark.records.case import Case
from matmark.suites.request import Request

# In the order of the methods' numbers.
_SOURCES = {
    "tiled": (*BUILT, "tensor_tiled.cl", "tensor.py"),
    "naive": (*BUILT, "tensor_naive.cu", "tensor.py"),
    "cublas_pedantic": ("cublas.py",),
    "cublas": ("cublas.py",),
    "tuned": (*BUILT, "tensor_tiles.h", "tensor_wgmma.cu", "../devices/tensor_map.py", "tensor.py"),
    "mma": (*BUILT, "tensor_tiles.h", "tensor_mma.cu", "tensor.py"),
}
KERNELS = tuple(_SOURCES)
SIZE = 4096
_SIZES = {"gpu": (SIZE,), "cpu": (512, SIZE)}  # the sample's size takes a CPU minutes


def jobs(request: Request) -> dict[str, Request]:
    return {"half": request.narrowed(precisions=["half"])} if "half" in request.precisions else {}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    def case(method: int, kernel: str, size: int) -> Case:
        return Case(
            suite="tensor",
            backend=device.backend_for(request.backend) if kernel == "tiled" else "cuda",
            kernel=kernel,
            precision="half",
            problem={**dict.fromkeys("mnk", size), "method": method},
            source_hash=source_hash(*_SOURCES[kernel]),
        )

    return [
        Group(
            bench="matmark.suites.tensor.bench:TensorBench",
            operands=dict.fromkeys("mnk", size),
            cases=[case(method, kernel, size) for method, kernel in enumerate(KERNELS, 1)],
        )
        for size in _SIZES[device.kind]
    ]
