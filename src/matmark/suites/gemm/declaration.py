"""Declares the suite `gemm`: the vendor's GEMM in every precision and math mode, and our own ways to the same product.

It measures the A5000 report's sizes, or a model's shapes.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel, Oldest
from matmark.measure.group import Group
from matmark.records.case import Case, Problem, Scalar
from matmark.records.layers import Pass
from matmark.records.precision import BLOCK_SCALED, MODES, PRECISIONS, TRANSPOSES, Precision
from matmark.records.record import Record
from matmark.suites.gemm.health import HEALTH_FIGURES
from matmark.suites.gemm.layers.passes import padded_sizes, passes_of
from matmark.suites.request import Request
from matmark.suites.suite import SHAPE_FIELDS, DenseSuite, Jobs, batch_of, shape_of
from matmark.suites.tensor.declaration import TUNED
from matmark.suites.vendor import CUBLASLT, vendor_kernels

_BENCH = "matmark.suites.gemm.benchmark:GemmBenchmark"
_PROBE = ["matmark.suites.dense.arithmetic"]
_EMULATED = "matmark.suites.gemm.emulated.launcher:bind_emulated"
_AUTO_MODES = [mode for mode in MODES if mode != BLOCK_SCALED]  # which is measured only if it is asked for
_MODES_OF_MODELS = ("NORMAL", "FAST_ACCUM")  # what `modes=auto` measures of a set or a file
_NO_MODE: Problem = {"mode": ""}
# These scan their operands for a scale, convert them and multiply, in four to seven launches.
_SCALING_KERNELS = ("narrow_fp16", "split_fp16", "emulated_single", "emulated_double")
_SCALING_JITTER_MS = 0.0022  # on one H100, their times differ by up to 2.1 µs from one process to the next
_THIN_SIDE = 128  # a product with so short a side waits for memory
_THIN_NOISE = 0.075  # as a log ratio. Two healthy H100s differ by up to 7% on such a product


def beta_of(operands: str) -> float:
    """Returns the beta of C = A·B + beta·C. The A5000 report's is 0.5, and most other benchmarks' 0."""
    return 0.5 if operands == "report" else 0


def _is_normal_on_cuda(device: DeviceInfo, _precision: Precision, problem: Problem) -> bool:
    return device.has("cuda") and problem["mode"] == "NORMAL"


def _route(name: str, rival: str, narrows_to: Literal["fp16", "bf16"]) -> Kernel:
    """Returns a kernel of ours that multiplies singles in 16 bits.

    It has no mode of its own, and is measured beside `rival`, the mode that it competes with.
    """

    def is_beside_its_rival(_device: DeviceInfo, _precision: Precision, problem: Problem) -> bool:
        return problem["mode"] == rival

    return Kernel(
        name=name,
        launcher="matmark.suites.gemm.narrow:bind_route",
        backend="cuda",
        precisions=["single"],
        needs=is_beside_its_rival,
        sources=_PROBE,
        problem=_NO_MODE,
        narrows_to=narrows_to,
    )


def _emulation(name: str, launcher: str, precisions: list[Precision], **fields: Any) -> Kernel:
    """Returns a kernel that reaches a precision with narrower tensor cores. It is measured beside NORMAL."""
    return Kernel(
        name=name,
        launcher=launcher,
        backend="cuda",
        precisions=precisions,
        transposes=list(TRANSPOSES),
        needs=_is_normal_on_cuda,
        problem=_NO_MODE,
        **fields,
    )


class Gemm(DenseSuite):
    """The suite `gemm`: a job for each precision and mode, with a group of cases for each problem."""

    name = "gemm"
    position = 20
    kernels = (
        *vendor_kernels(sources=_PROBE),
        CUBLASLT.model_copy(update={"sources": _PROBE}),
        _route("narrow_fp16", "FAST_16F", "fp16"),
        _route("narrow_bf16", "FAST_16BF", "bf16"),
        _route("split_fp16", "NORMAL", "fp16"),
        TUNED.model_copy(update={"needs": _is_normal_on_cuda, "sources": _PROBE, "problem": _NO_MODE}),
        _emulation("emulated_single", _EMULATED, ["single"]),
        _emulation("emulated_double", _EMULATED, ["double"]),
        _emulation(
            "cublas_emulated",
            "matmark.libraries.cublas:bind_own_emulation",
            ["single", "double"],
            is_peer=True,
            oldest=[
                Oldest(software="cuBLAS", version="12.9", precision="single"),
                Oldest(software="cuBLAS", version="13.1", precision="double"),
            ],
        ),
    )
    problem_fields = {**SHAPE_FIELDS, "mode": str}
    named_by = ("mode",)
    columns = (
        "mode",
        "batch",
        "m",
        "n",
        "k",
        "total_error",
        "mse",
        "mse_printed",
        "arithmetic",
        "sustained_gflops",
        "sustained_clock_mhz",
        "sustained_power_w",
        "gflop_per_joule",
        "sustained_throttling",
        "transposes",
        "operands",
        "beta",
        "accumulator_bits",
        "peak_share",
        "limited_by",
        "gbps",
        "algorithm",
        "workspace_bytes",
        "promoted_bits",
    )
    count_columns = ("batch", "sustained_clock_mhz", "accumulator_bits", "promoted_bits", "workspace_bytes")
    health_figures = HEALTH_FIGURES
    report = "matmark.suites.gemm.report:GemmReport"

    def jobs(self, request: Request) -> Jobs:
        jobs = Jobs()
        for precision in request.precisions:
            for mode in request.modes or _AUTO_MODES:
                if mode != "NORMAL" and mode not in PRECISIONS[precision].cublas_modes:
                    continue
                sizes = request.sizes_in(precision)
                if not request.modes and mode not in _MODES_OF_MODELS:
                    sizes = [size for size in sizes if not size.is_listed]
                if not sizes:
                    continue
                job = request.narrowed(precisions=[precision], modes=[mode], sizes=sizes)
                with_padded = dict.fromkeys([*sizes, *padded_sizes(job, precision, mode)])
                jobs[precision, mode] = job.narrowed(sizes=list(with_padded))
        return jobs

    def passes(self, request: Request) -> list[Pass]:
        passes = []
        for (precision, mode), job in self.jobs(request).items():
            passes += passes_of(job, precision, mode)
        return passes

    def also_needs(self, request: Request) -> Sequence[str]:
        """The shapes of a set or a file are judged by the roofline."""
        if any(size.is_listed for size in request.sizes):
            return ["limits"]
        return []

    def extra_noise(self, base: Record, new: Record) -> float:
        """Allows for a row of short launches, and for two cards' memories, which differ more than their arithmetic."""
        noise = 0.0
        if base.case.kernel in _SCALING_KERNELS and base.timing:
            noise = math.log1p(_SCALING_JITTER_MS / base.timing.median_ms)
        if base.card.id != new.card.id and min(shape_of(base.case.problem)) <= _THIN_SIDE:
            noise = max(noise, _THIN_NOISE)
        return noise

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        groups = []
        for (precision, mode), job in self.jobs(request).items():
            plain_shapes = {(size.batch, size.m, size.n, size.k) for size in job.sizes if not size.is_listed}
            problems = job.problems(precision)
            for problem in problems:
                cases = self.cases(job, device, precision, {**problem, "mode": mode})
                cases = [case for case in cases if not _would_change_the_report(case, request)]
                if request.kernels == ["*"] and (batch_of(problem), *shape_of(problem)) not in plain_shapes:
                    cases = [case for case in cases if case.problem["mode"]]  # a list of shapes asks for the libraries
                if problem == problems[-1] and request.sustain_seconds:
                    cases = [case.model_copy(update={"sustain_seconds": request.sustain_seconds}) for case in cases]
                operands: dict[str, Scalar] = {**problem, "dtype": PRECISIONS[precision].dtype}
                if mode == BLOCK_SCALED:
                    operands["has_block_scales"] = True
                groups.append(Group(bench=_BENCH, operands=operands, cases=cases))
        return groups


def _would_change_the_report(case: Case, request: Request) -> bool:
    """Returns whether a case is left out, so that the A5000 report's experiment stays as it was."""
    if case.operands != "report" or PRECISIONS[case.precision].operands != "report":
        return False
    if case.kernel == CUBLASLT.name:
        return CUBLASLT.name not in request.kernels  # unless it is asked for by name
    return case.kernel == TUNED.name


SUITE = Gemm()
ROUTES = [kernel.name for kernel in SUITE.kernels if kernel.problem == _NO_MODE]  # the kernels that have no mode
