"""Generous estimates of a task's time and memory. Too little kills a job; too much only lengthens its wait."""

import math
from pathlib import Path

from matmark.jobs.order import Task
from matmark.sparse import inputs
from matmark.sparse.sizes import stored_size
from matmark.suites.catalog import wanted_kernels
from matmark.tuning.subject import TUNING

_START_SECONDS = 20
_BASE_BYTES = 2 << 30
_REFERENCE_FLOPS_PER_SECOND = 5e9  # two slow cores, and several host products for each case
_SPMV_BYTES_PER_ENTRY = 130
_SPMV_ENTRIES_PER_SECOND = 3e6


def _matrix_size(matrix: inputs.MatrixInput) -> int:
    """Entries, rows and columns together."""
    if matrix.source.startswith(inputs.GENERATED):
        kind, scale = inputs.parse_generated(matrix.source)
        size = int(scale * inputs.GENERATOR_ENTRIES[kind])
    else:
        rows, cols, entries = stored_size(Path(matrix.source))
        size = min(
            rows + cols + entries, 200 * matrix.size_bytes
        )  # a header that lies must not make the job unschedulable
    return max(size, 2 * inputs.TILED_ENTRIES * matrix.tiled)


def seconds_and_bytes(task: Task) -> tuple[float, int]:
    request = task.request
    if task.suite == TUNING:
        return (1 + request.tune_clblast) * (2 * task.tune_seconds + 120), 3 * _BASE_BYTES
    kernels = len(wanted_kernels(task.suite, request))
    if task.suite == "limits":
        return _START_SECONDS + 30 * kernels, 3 * _BASE_BYTES
    if task.suite in ("tensor", "batched", "graphs"):  # their sizes are fixed
        return _START_SECONDS + (20 + 6 * task.budget.sample_seconds) * kernels, 3 * _BASE_BYTES
    if task.suite == "spmv":
        sizes = list(map(_matrix_size, request.matrices))
        sweep_seconds = sum(2 * task.budget.sample_seconds + size / _SPMV_ENTRIES_PER_SECOND for size in sizes)
        seconds = _START_SECONDS + kernels * len(request.full_precisions) * (2 + sweep_seconds)
        return seconds, _BASE_BYTES + _SPMV_BYTES_PER_ENTRY * max(sizes)
    flops = [2 * math.prod(size) for size in request.sizes]
    # Eleven launches on a device as slow as the host, unless case_seconds would skip the case.
    launches = sum(min(task.budget.case_seconds, 11 * each / _REFERENCE_FLOPS_PER_SECOND) for each in flops)
    sampling = len(flops) * (2 + 2 * task.budget.sample_seconds) + request.sustain_seconds
    elements = max(m * k + k * n + m * n for m, n, k in request.sizes)
    return _START_SECONDS + sum(flops) / _REFERENCE_FLOPS_PER_SECOND + max(2, kernels) * (
        launches + sampling
    ), _BASE_BYTES + 48 * elements
