"""CUSP's twelve SpMV kernels and our own `auto`, beside cuSPARSE or SciPy."""

import hashlib
import os

from matmark.devices.info import DeviceInfo
from matmark.kernels import spmv_names
from matmark.measure.group import Group
from matmark.records.case import BackendName, Case, Precision
from matmark.sparse.inputs import MatrixInput
from matmark.suites.request import Request

KERNELS = spmv_names.ALL
_SMALL_BYTES = 4 << 20
_SMALL_MATRICES_PER_JOB = 50  # starting a job takes longer than measuring a small matrix


def _kernels(request: Request, device: DeviceInfo) -> list[tuple[str, BackendName]]:
    own = [(kernel, device.backend_for(request.backend)) for kernel in spmv_names.OWN]
    if device.has("cuda"):
        return [*own, *((kernel, "cuda") for kernel in spmv_names.CUSPARSE)]
    return [*own, (spmv_names.SCIPY, "host")]


def jobs(request: Request) -> dict[str, Request]:
    small = [matrix for matrix in request.matrices if matrix.size_bytes < _SMALL_BYTES]
    batches = [[matrix] for matrix in request.matrices if matrix.size_bytes >= _SMALL_BYTES]
    batches += [
        small[first : first + _SMALL_MATRICES_PER_JOB] for first in range(0, len(small), _SMALL_MATRICES_PER_JOB)
    ]
    return {
        hashlib.sha256(f"{batch[0].name} {batch[0].sha256}".encode()).hexdigest()[:12]: request.narrowed(matrices=batch)
        for batch in batches
    }


def _cases(request: Request, device: DeviceInfo, matrix: MatrixInput, precision: Precision) -> list[Case]:
    problem: dict[str, int | str] = {"matrix": matrix.name, "sha256": matrix.sha256}
    cases = [
        Case(
            suite="spmv",
            backend=backend,
            kernel=kernel,
            precision=precision,
            problem=problem,
            source_hash=spmv_names.hash_of(kernel),
        )
        for kernel, backend in _kernels(request, device)
        if request.wants(kernel)
    ]
    cases += [each.case(device, request.backend, precision, problem) for each in request.plugins_for("spmv", precision)]
    origin = hashlib.sha256(os.fsencode(matrix.name + matrix.place)).hexdigest()[:8]
    return [case.model_copy(update={"origin": origin}) for case in cases]


def groups(request: Request, device: DeviceInfo) -> list[Group]:
    common: dict[str, str | int] = {"cache": str(request.cache / "parsed"), "cache_bytes": int(1e9 * request.cache_gb)}
    common |= request.plugin_operands
    return [
        Group(
            bench="matmark.suites.spmv.bench:SpmvBench",
            operands={"source": matrix.source, "sha256": matrix.sha256, "tiled": matrix.tiled, **common},
            input_bytes=matrix.size_bytes,
            cases=_cases(request, device, matrix, precision),
        )
        for matrix in request.matrices
        for precision in request.full_precisions
    ]
