"""Our OpenCL GEMM with its tuned parameters, beside the vendor's."""

from collections.abc import Mapping

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import source_hash
from matmark.kernels.xgemm_defaults import starting_points
from matmark.measure.group import Group
from matmark.records.case import DTYPE_NAMES, Case, Precision
from matmark.suites.gemm import vendor_case
from matmark.suites.request import Request

KERNELS = ("xgemm", "cublas", "numpy")


def kernel_hash() -> str:
    return source_hash("portable.h", "xgemm_pack.cl", "xgemm.cl", "xgemm.py")


def own_case(precision: Precision, shape: Mapping[str, int], parameters: Mapping[str, int]) -> Case:
    return Case(
        suite="xgemm",
        backend="opencl",
        kernel="xgemm",
        precision=precision,
        problem=dict(shape),
        source_hash=kernel_hash(),
        parameters=dict(parameters),
    )


def group_of(cases: list[Case], shape: Mapping[str, int], alpha: float = 1, beta: float = 0) -> Group:
    operands = {"dtype": DTYPE_NAMES[cases[0].precision], "alpha": alpha, "beta": beta}
    return Group.model_validate(
        {"bench": "matmark.suites.xgemm.bench:XgemmBench", "operands": {**shape, **operands}, "cases": cases}
    )


def jobs(request: Request) -> dict[str, Request]:
    return {precision: request.narrowed(precisions=[precision]) for precision in request.full_precisions}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    return [
        group_of(
            [
                own_case(precision, shape, request.tuned.get(precision) or starting_points(device, precision)[0]),
                vendor_case("xgemm", device, precision, dict(shape)),
            ],
            shape,
        )
        for precision in request.full_precisions
        for shape in request.shapes
    ]
