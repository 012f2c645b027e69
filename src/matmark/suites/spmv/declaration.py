"""Declares the suite `spmv`: CUSP's twelve SpMV kernels and our own `auto`, beside cuSPARSE or SciPy."""

import hashlib
import os
import re
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any

from matmark.devices.info import DeviceInfo
from matmark.kernels.declaration import Kernel, Oldest
from matmark.measure.group import Group
from matmark.records.case import Case, Problem, Scalar
from matmark.records.precision import Precision
from matmark.records.record import Record
from matmark.report.matrix_names import contents_of, plain_matrix_name, sizes_of
from matmark.sparse import inputs
from matmark.sparse.inputs import MatrixInput
from matmark.suites.request import Request
from matmark.suites.spmv.layouts.cusp import KERNEL_FORMATS
from matmark.suites.suite import BASE_BYTES, START_SECONDS, Jobs, Suite

_CUSP_LAUNCHER = "suites.spmv.cusp_kernels:bind_cusp"
_PRECISIONS = ["single", "double"]
BOTH_FIELDS = ("real", "complex")

_SMALL_BYTES = 4 << 20
_SMALL_MATRICES_PER_JOB = 50  # starting a job takes longer than measuring a small matrix
_MOST_NAME_LETTERS = 40

# What a job asks of a cluster.
_BYTES_PER_ENTRY = 130
_ENTRIES_PER_SECOND = 3e6
_MOST_ENTRIES_PER_FILE_BYTE = 200  # a header that lies must not make the job unschedulable

_PLACEMENT_NOISE = 0.035  # how far a time moves with an operand's place in memory, as a log ratio
_MANY_PLACEMENTS = 16  # of x, over which that averages out
_MANY_COPIES = 4  # of the matrix, likewise

# cuSPARSE has version numbers of its own. These came with CUDA 12.4, 13.0 Update 1, and a later CUDA 13.
_SPMV_PREPROCESS = Oldest(software="cuSPARSE", version="12.3")
_SPMV_ON_BSR = Oldest(software="cuSPARSE", version="12.6.3")
_SPMV_OP = Oldest(software="cuSPARSE", version="12.9")

# The functions, that build each format from CSR.
_FORMATS = {
    "csr": "suites.spmv.layouts.csr:as_csr",
    "coo": "suites.spmv.layouts.classic:Coo",
    "dia": "suites.spmv.layouts.classic:Dia",
    "ell": "suites.spmv.layouts.classic:as_ell",
    "hyb": "suites.spmv.layouts.classic:Hyb",
    "sell": "suites.spmv.layouts.classic:Sell",
    "bsr": "suites.spmv.layouts.blocks:Bsr",
}


def sparse_kernel(name: str, launcher: str, builder: str, algorithm: str = "", **others: Any) -> Kernel:
    """Returns a kernel whose option `format` is `builder`, the function that builds its format."""
    builder = f"matmark.{builder}"
    return Kernel(
        name=name,
        launcher=f"matmark.{launcher}",
        precisions=_PRECISIONS,
        options={"format": builder, "algorithm": algorithm},
        sources=[builder.partition(":")[0]],
        **others,
    )


def _has_cuda(device: DeviceInfo, *_: object) -> bool:
    return device.has("cuda")


def _lacks_cuda(device: DeviceInfo, *_: object) -> bool:
    return not device.has("cuda")


def _has_spmv_op(device: DeviceInfo, *_: object) -> bool:
    """Returns whether cuSPARSE may have cusparseSpMVOp. Where it is no pip package, only the worker can tell."""
    for package, version in device.stacks["cuda"].libraries.items():
        if "cusparse" in package and not _SPMV_OP.is_met_by(version):
            return False
    return device.has("cuda")


def cusparse_kernel(
    name: str,
    format_name: str,
    algorithm: str,
    oldest: Oldest = _SPMV_PREPROCESS,
    needs: Callable[..., bool] = _has_cuda,
    fields: Sequence[str] = BOTH_FIELDS,
) -> Kernel:
    """Returns one of cuSPARSE's algorithms as a kernel."""
    launcher = "libraries.cusparse:bind_cusparse"
    builder = _FORMATS[format_name]
    return sparse_kernel(
        name, launcher, builder, algorithm, backend="cuda", is_peer=True, needs=needs, oldest=[oldest], fields=fields
    )


def scipy_kernel(function: str) -> Kernel:
    """Returns the peer of a device that has no cuSPARSE, given its launcher's name."""
    launcher = f"libraries.scipy_csr:{function}"
    return sparse_kernel(
        "scipy_csr", launcher, _FORMATS["csr"], backend="host", is_peer=True, needs=_lacks_cuda, fields=BOTH_FIELDS
    )


def _batches(matrices: list[MatrixInput]) -> list[list[MatrixInput]]:
    """Returns the matrices of each job: a large one by itself, and small ones together."""
    batches = [[matrix] for matrix in matrices if matrix.size_bytes >= _SMALL_BYTES]
    small = [matrix for matrix in matrices if matrix.size_bytes < _SMALL_BYTES]
    for first in range(0, len(small), _SMALL_MATRICES_PER_JOB):
        batches.append(small[first : first + _SMALL_MATRICES_PER_JOB])
    return batches


def _digest(matrices: list[MatrixInput]) -> str:
    """Returns a hash of the matrices' names and places, which stays when a file's contents change."""
    names = " ".join(matrix.name + matrix.place for matrix in matrices)
    return hashlib.sha256(os.fsencode(names)).hexdigest()


def _job_name(batch: list[MatrixInput]) -> str:
    """Returns a name that is readable, and safe in a path: pwtk-3fa2c1, or nw04-and-12-more-90d1e7."""
    parts = []
    words = re.findall("[A-Za-z0-9_]+", batch[0].name.rpartition("/")[2])
    if words:
        parts.append("-".join(words)[:_MOST_NAME_LETTERS])
    if len(batch) > 1:
        parts.append(f"and-{len(batch) - 1}-more")
    parts.append(_digest(batch)[:6])
    return "-".join(parts)


def matrix_size(matrix: MatrixInput) -> int:
    """Returns about how many entries, rows and columns a matrix has together, without reading it.

    Those of a complex matrix count twice, since its values, x and y have two parts each.
    """
    is_complex = inputs.COMPLEX in matrix.transforms
    if matrix.file:
        from matmark.sparse.reading import stored_size  # SciPy is slow to import, and only a cluster needs this

        stored = stored_size(matrix.file)
        size = min(stored.rows + stored.cols + stored.entries, _MOST_ENTRIES_PER_FILE_BYTE * matrix.size_bytes)
        is_complex |= stored.may_be_complex
    else:
        kind, scale = inputs.parse_generated(matrix.source)
        size = int(scale * inputs.GENERATOR_ENTRIES[kind])
    if matrix.tiled:
        size = max(size, 2 * inputs.TILED_ENTRIES)
    return 2 * size if is_complex else size


class Spmv(Suite):
    """Has a job for each precision and batch of matrices, with a group of cases for each matrix."""

    name = "spmv"
    position = 60
    bench = "matmark.suites.spmv.benchmark:SpmvBenchmark"
    kernels: Sequence[Kernel] = (
        *(sparse_kernel(name, _CUSP_LAUNCHER, _FORMATS[layout]) for name, layout in KERNEL_FORMATS.items()),
        sparse_kernel("auto", "suites.spmv.auto:bind_auto", "suites.spmv.auto:as_best", fields=BOTH_FIELDS),
        cusparse_kernel("cusparse_csr", "csr", "CSR_ALG1"),
        cusparse_kernel("cusparse_csr_alg2", "csr", "CSR_ALG2"),
        cusparse_kernel("cusparse_csr_op", "csr", "OP_ALG2", _SPMV_OP, _has_spmv_op, fields=["real"]),
        cusparse_kernel("cusparse_coo", "coo", "COO_ALG1"),
        cusparse_kernel("cusparse_bsr", "bsr", "BSR_ALG1", _SPMV_ON_BSR),
        cusparse_kernel("cusparse_sell", "sell", "SELL_ALG1"),
        scipy_kernel("bind_scipy"),
    )
    baseline: Sequence[str] = ("cusparse_csr*", "scipy_csr")
    takes_matrices = True
    problem_fields: Mapping[str, type] = {"matrix": str}
    named_by = ("matrix",)
    unlabelled = ("sha256",)
    columns: Sequence[str] = (
        "matrix",
        "rows",
        "cols",
        "entries",
        "gbps",
        "moved_gbps",
        "setup_ms",
        "pays_off_after",
        "layout",
        "sha256",
        "note",
        "plugin",
        "shortest_row",
        "longest_row",
        "row_deviation",
        "field",
    )
    count_columns: Sequence[str] = ("rows", "cols", "entries", "pays_off_after", "shortest_row", "longest_row")
    report = "matmark.suites.spmv.report:SpmvReport"

    def jobs(self, request: Request) -> Jobs:
        jobs = Jobs()
        for batch in _batches(request.matrices):
            for precision in request.precisions:
                if precision in _PRECISIONS:
                    jobs[precision, _job_name(batch)] = request.narrowed(precisions=[precision], matrices=batch)
        return jobs

    def groups(self, request: Request, device: DeviceInfo) -> list[Group]:
        groups = []
        for matrix in request.matrices:
            for precision in request.precisions:
                for problem in self.problems_of_a_matrix(request):
                    groups.append(self._group(request, device, matrix, precision, problem))
        return groups

    def problems_of_a_matrix(self, request: Request) -> list[Problem]:
        """Returns what each of a matrix's groups adds to its problem."""
        return [{}]

    def _group(
        self, request: Request, device: DeviceInfo, matrix: MatrixInput, precision: Precision, problem: Problem
    ) -> Group:
        origin = _digest([matrix])[:8]
        cases = self.cases(request, device, precision, {"matrix": matrix.name, "sha256": matrix.sha256, **problem})
        cases = [case.model_copy(update={"origin": origin}) for case in cases]
        operands: dict[str, Scalar] = {
            "source": matrix.source,
            "sha256": matrix.sha256,
            "transforms": matrix.transforms,
            "cache": str(request.cache / "parsed"),
            "cache_bytes": int(1e9 * request.cache_gb),
            **request.plugin_operands,
        }
        return Group(bench=self.bench, operands=operands, input_bytes=matrix.size_bytes, cases=cases)

    def seconds_and_bytes(self, request: Request) -> tuple[float, int]:
        sizes = [matrix_size(matrix) for matrix in request.matrices]
        sweep_seconds = sum(2 * request.budget.sample_seconds + size / _ENTRIES_PER_SECOND for size in sizes)
        seconds = len(self.wanted_kernels(request)) * (2 + sweep_seconds)
        return START_SECONDS + seconds, BASE_BYTES + _BYTES_PER_ENTRY * max(sizes)

    def extra_noise(self, base: Record, new: Record) -> float:
        """Allows for the place in memory of an x that stayed, and of a matrix with very uneven rows that did."""
        facts = base.facts | new.facts
        if "entries" not in facts:
            return 0.0
        noise = 0.0
        if any(int(record.facts.get("placements", 1)) < _MANY_PLACEMENTS for record in (base, new)):
            noise += _PLACEMENT_NOISE
        # The rows' lengths deviate by more than their mean.
        is_uneven = float(facts.get("row_deviation", 0)) * float(facts.get("rows", 0)) > float(facts["entries"])
        if is_uneven and any(int(record.facts.get("copies", 1)) < _MANY_COPIES for record in (base, new)):
            noise += _PLACEMENT_NOISE
        return noise

    def input_name(self, case: Case) -> str:
        return str(case.problem["matrix"])

    def input_contents(self, case: Case) -> Hashable:
        return contents_of(case)

    def printed_key(self, record: Record) -> Hashable:
        """A log knows its matrix only by its name and sizes. Of a complex one, CUSP takes the real part."""
        case = record.case
        name = plain_matrix_name(self.input_name(case))
        return case.suite, case.kernel, case.precision, name, sizes_of(record), record.is_complex


SUITE = Spmv()
