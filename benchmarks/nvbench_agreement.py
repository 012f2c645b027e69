"""Times a run's cuBLAS cases again with NVBench, and prints how far the two methods are apart.

    ./run uv pip install cuda-bench
    ./run python benchmarks/nvbench_agreement.py results RUN [SECONDS]

NVBench takes as many samples as the run did, so that the card is under a like load. With SECONDS it keeps on
for that long instead.
"""

import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cupy
from cuda import bench

from matmark.devices.backend import upload
from matmark.devices.cuda import CudaBackend
from matmark.kernels.cublas import bind_cublas
from matmark.records.case import DTYPE_NAMES, Case
from matmark.records.store import Store
from matmark.suites.dense import DenseProblem

SHORTEST_MS = 0.04
REST_SECONDS = 0.5  # the card also rests between matmark's cases, while the host verifies


def benchmark_of(backend: CudaBackend, case: Case) -> Callable[[Any], None]:
    def benchmark(state: Any) -> None:
        m, n, k = case.shape or ()
        problem = DenseProblem(m, n, k, DTYPE_NAMES[case.precision], alpha=1, beta=0.5)
        a, b, c = (upload(backend, operand) for operand in problem.operands)
        launch = bind_cublas(str(case.problem["mode"]), a, b, c, problem.alpha, problem.beta)
        with cupy.cuda.ExternalStream(state.get_stream().addressof()):
            launch()
            backend.synchronize()
            time.sleep(REST_SECONDS)
            state.exec(lambda _: launch(), batched=False)

    return benchmark


def main(results: str, run: str, seconds: str = "1e-6") -> None:
    timings = [
        (record.case, record.timing)
        for record in Store(Path(results)).read().records
        if (record.run, record.case.suite, record.case.kernel) == (run, "gemm", "cublas")
        if record.timing and record.timing.median_ms > SHORTEST_MS
    ]
    backend = CudaBackend(0)
    for case, timing in timings:
        entry = bench.register(benchmark_of(backend, case)).set_name(case.label).set_throttle_threshold(0)
        entry.set_min_samples(len(timing.samples_ms)).set_stopping_criterion("stdrel")
        entry.set_criterion_param_float64("min-time", float(seconds)).set_criterion_param_float64("max-noise", 1)
    with tempfile.NamedTemporaryFile(suffix=".json") as output:
        bench.run_all_benchmarks(["nvbench", "--devices", "0", "--json", output.name])
        report = json.loads(Path(output.name).read_text())
    print("case,matmark_us,nvbench_us,nvbench_samples,nvbench_clock_mhz,difference_percent")
    for (case, timing), entry in zip(timings, report["benchmarks"], strict=True):
        found = {each["tag"]: each["data"][0]["value"] for each in entry["states"][0]["summaries"] if each.get("data")}
        ours_us, theirs_us = (
            1e3 * timing.median_ms,
            1e6 * float(found.get("nv/cold/time/gpu/median") or found["nv/cold/time/gpu/mean"]),
        )
        load = f"{found['nv/cold/sample_size']},{float(found['nv/cold/sm_clock_rate/mean']) / 1e6:.0f}"
        print(f"{case.label},{ours_us:.1f},{theirs_us:.1f},{load},{100 * (ours_us / theirs_us - 1):+.1f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
