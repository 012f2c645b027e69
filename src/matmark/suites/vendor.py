"""The vendor's product, which the dense suites have as their peer: cuBLAS and cuBLASLt, or without CUDA NumPy."""

from typing import Any

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel
from matmark.records.case import Problem
from matmark.records.precision import PRECISIONS, TRANSPOSES, Precision

CUBLAS = Kernel(
    name="cublas",
    launcher="matmark.libraries.cublas:bind_cublas",
    backend="cuda",
    precisions=[name for name, row in PRECISIONS.items() if row.in_gemm_ex],
    transposes=list(TRANSPOSES),
    is_peer=True,
    options={"mode": "NORMAL"},
    version=lambda _: str([(row.cuda_type, row.cublas_modes) for row in PRECISIONS.values()]),
)
_NUMPY = Kernel(
    name="numpy",
    launcher="matmark.libraries.numpy_blas:bind_numpy",
    backend="host",
    precisions=list(PRECISIONS),
    transposes=list(TRANSPOSES),
    is_peer=True,
)


def _numpy_stands_in(device: DeviceInfo, precision: Precision, problem: Problem) -> bool:
    return not device.has("cuda") and PRECISIONS[precision].in_numpy and problem.get("mode", "NORMAL") == "NORMAL"


def _is_for_cublaslt(device: DeviceInfo, precision: Precision, problem: Problem) -> bool:
    """Without CUDA, one case is enough to say so."""
    return device.has("cuda") or not (PRECISIONS[precision].in_gemm_ex or _numpy_stands_in(device, precision, problem))


CUBLASLT = CUBLAS.model_copy(
    update={
        "name": "cublaslt",
        "launcher": "matmark.libraries.cublaslt:bind_cublaslt",
        "precisions": list(PRECISIONS),
        "needs": _is_for_cublaslt,
    }
)


def vendor_kernels(cublas: Kernel = CUBLAS, **fields: Any) -> list[Kernel]:
    """What NumPy cannot do stays cuBLAS's, and comes out as unsupported."""
    return [
        cublas.model_copy(update={"needs": lambda *case: not _numpy_stands_in(*case), **fields}),
        _NUMPY.model_copy(update={"needs": _numpy_stands_in, **fields}),
    ]
