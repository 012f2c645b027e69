"""Our OpenCL GEMM with its tuned parameters, beside the vendor's and CLBlast's."""

import hashlib
import math
from collections.abc import Iterator, Mapping

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.kernels.xgemm_defaults import IRIS_PRO
from matmark.kernels.xgemm_parameters import shortage
from matmark.measure.group import Group
from matmark.records.case import DTYPE_NAMES, Case, Precision
from matmark.suites.gemm import vendor_case
from matmark.suites.request import Request, TunedSet

OWN, STOCK, TUNED_PEER = "xgemm", "clblast", "clblast_tuned"
KERNELS = (OWN, *IRIS_PRO, "cublas", "numpy", STOCK, TUNED_PEER)
BENCH = "matmark.suites.xgemm.bench:XgemmBench"
_SOURCES = (
    *BUILT,
    "xgemm_tile.h",
    "xgemm_stage.h",
    "xgemm.cl",
    "xgemm_pack.cl",
    "xgemm_tail.cl",
    "xgemm_serial.cl",
    "xgemm.py",
    "xgemm_tail.py",
)
_IRIS_PRO_WORK = 1024**3  # the size at which CLBlast tunes


def kernel_hash(device: DeviceInfo, kernel: str) -> str:
    if kernel in (STOCK, TUNED_PEER):
        version = device.clblast.version if device.clblast else ""
        return hashlib.sha256(f"{source_hash('clblast.py')} {version}".encode()).hexdigest()[:12]
    return source_hash(*_SOURCES)


def case_of(
    device: DeviceInfo, kernel: str, precision: Precision, shape: Mapping[str, int], tuned: TunedSet | None = None
) -> Case:
    return Case(
        suite="xgemm",
        backend="opencl",
        kernel=kernel,
        precision=precision,
        problem=dict(shape),
        source_hash=kernel_hash(device, kernel),
        parameters=tuned.parameters if tuned else {},
        parameters_from=tuned.level if tuned else None,
    )


def group_of(cases: list[Case], shape: Mapping[str, int], alpha: float = 1, beta: float = 0, **more: str) -> Group:
    operands = {"dtype": DTYPE_NAMES[cases[0].precision], "alpha": alpha, "beta": beta, **more}
    return Group.model_validate({"bench": BENCH, "operands": {**shape, **operands}, "cases": cases})


def tunable_kernels(request: Request) -> list[str]:
    return [kernel for kernel in (OWN, *[TUNED_PEER] * request.tune_clblast) if request.wants(kernel)]


def jobs(request: Request) -> dict[str, Request]:
    return {precision: request.narrowed(precisions=[precision]) for precision in request.precisions}


def _cases(request: Request, device: DeviceInfo, precision: Precision, shape: dict[str, int]) -> Iterator[Case]:
    for kernel in tunable_kernels(request):
        yield case_of(device, kernel, precision, shape, request.tuned[kernel, precision, shape["m"], shape["n"]])
    yield vendor_case("xgemm", device, precision, dict(shape))
    for plugged in request.plugins_for("xgemm", precision):
        yield plugged.case(device, request.backend, precision, dict(shape))
    modest = [each for each in request.shapes if math.prod(each.values()) <= _IRIS_PRO_WORK]
    if precision == "single" and shape == (modest or request.shapes[:1])[-1]:
        for kernel, parameters in IRIS_PRO.items():
            if not shortage(parameters, 4, device.largest_group, device.local_memory_bytes):
                yield case_of(device, kernel, precision, shape).model_copy(update={"parameters": parameters})


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    first, rest = [], []
    for precision in request.precisions:
        for shape in request.shapes:
            cases = list(_cases(request, device, precision, shape))
            stock = [case_of(device, STOCK, precision, shape)] * bool(device.clblast)
            if stock and TUNED_PEER in tunable_kernels(request):
                first.append(group_of(stock, shape))  # once CLBlast has other parameters, its own are lost
            else:
                cases += stock
            rest.append(group_of(cases, shape, 1, 0, **request.plugin_operands))
    return first + rest
