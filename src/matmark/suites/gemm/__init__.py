"""The A5000 report's experiment: the vendor's GEMM in every precision and math mode, and our own routes."""

from matmark.devices.info import DeviceInfo
from matmark.kernels.sources import BUILT, source_hash
from matmark.measure.group import Group
from matmark.records.case import DTYPE_NAMES, Case, Precision
from matmark.suites.request import Request

# Our routes for single precision have no mode of their own. Each is measured beside the mode that it competes with.
ROUTES = {"narrow_fp16": "FAST_16F", "narrow_bf16": "FAST_16BF", "split_fp16": "NORMAL"}
_PROBE = "../suites/gemm/arithmetic.py"
KERNELS = ("cublas", "numpy", *ROUTES)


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
        source_hash=source_hash("host.py" if on_host else "cublas.py", *[_PROBE] * (suite == "gemm")),
    )


def jobs(request: Request) -> dict[str, Request]:
    return {f"{each}-{mode}": request.narrowed(precisions=[each], modes=[mode]) for each, mode in _pairs(request)}


def _cases(request: Request, device: DeviceInfo, precision: Precision, mode: str, shape: dict[str, int]) -> list[Case]:
    routes = [
        Case(
            suite="gemm",
            backend="cuda",
            kernel=route,
            precision=precision,
            problem={**shape, "mode": ""},
            source_hash=source_hash(*BUILT, "narrow.cu", "narrow.py", "cublas.py", _PROBE),
        )
        for route, rival in ROUTES.items()
        if (precision, mode) == ("single", rival)
    ]
    sustained = {"sustain_seconds": request.sustain_seconds or None} if shape == request.shapes[-1] else {}
    cases = [vendor_case("gemm", device, precision, {**shape, "mode": mode}), *routes]
    return [case.model_copy(update=sustained) for case in cases]


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    return [
        Group(
            bench="matmark.suites.gemm.bench:GemmBench",
            operands={**shape, "dtype": DTYPE_NAMES[precision]},
            cases=_cases(request, device, precision, mode, shape),
        )
        for precision, mode in _pairs(request)
        for shape in request.shapes
    ]
