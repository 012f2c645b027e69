"""The A5000 report's experiment: the vendor's GEMM in every precision and math mode."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import source_hash
from matmark.measure.group import Group
from matmark.records.case import DTYPE_NAMES, Case, Precision
from matmark.suites.request import Request

KERNELS = ("cublas", "numpy")


def _pairs(request: Request) -> list[tuple[Precision, str]]:
    """The FAST modes exist in single precision only."""
    pairs = [(precision, mode) for precision in request.precisions for mode in request.modes]
    return [(precision, mode) for precision, mode in pairs if precision == "single" or not mode.startswith("FAST")]


def vendor_case(suite: str, device: DeviceInfo, precision: Precision, problem: dict[str, int | str]) -> Case:
    """cuBLAS, or without CUDA NumPy for what it can do. The rest stays cuBLAS's, and comes out as unsupported."""
    on_host = not device.has("cuda") and precision != "half" and problem.get("mode", "NORMAL") == "NORMAL"
    return Case(
        suite=suite,
        backend="host" if on_host else "cuda",
        kernel="numpy" if on_host else "cublas",
        precision=precision,
        problem=problem,
        source_hash=source_hash("host.py" if on_host else "cublas.py"),
    )


def jobs(request: Request) -> dict[str, Request]:
    return {f"{each}-{mode}": request.narrowed(precisions=[each], modes=[mode]) for each, mode in _pairs(request)}


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    return [
        Group(
            bench="matmark.suites.gemm.bench:GemmBench",
            operands={**shape, "dtype": DTYPE_NAMES[precision]},
            cases=[vendor_case("gemm", device, precision, {**shape, "mode": mode})],
        )
        for precision, mode in _pairs(request)
        for shape in request.shapes
    ]
