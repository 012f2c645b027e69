"""Prints as CSV the time of `matmark.emulated_gemm` on CuPy arrays, beside the benchmark's kernel and `a @ b`.

    ./run python benchmarks/emulated_call_speed.py

A call is timed on the host, until the card is idle: `call_ms` straight after another call, and `rested_call_ms` after
the host has slept. The kernel is timed by the card's clock, as in a run. The errors are the largest relative to
sum |a||b| in a corner of C. With `relu`, the negative values of A and B are zeros.
"""

import functools
import statistics
import time
from collections.abc import Callable

import cupy
import numpy as np

from matmark import emulated_gemm
from matmark.devices.backend import Buffer
from matmark.devices.cuda import CudaBackend, backend_of_card
from matmark.measure.clocks import HostClock, clock_for
from matmark.suites.gemm.emulated.launcher import bind_emulated

SIZES = 1024, 4096, 8192
SAMPLES = 7
CORNER = 16  # rows and columns of C whose errors are found
HEADER = "type,size,operands,ran,call_ms,rested_call_ms,kernel_ms,native_ms,error,native_error"


def medians_ms(timers: dict[str, Callable[[], float]]) -> dict[str, float]:
    """Returns each timer's median. They take turns, and rest as long as they ran, which keeps the card's clock up."""
    samples_ms: dict[str, list[float]] = {name: [] for name in timers}
    for _ in range(SAMPLES):
        for name, timer in timers.items():
            samples_ms[name].append(timer())
            time.sleep(2 * samples_ms[name][-1] / 1e3)  # a timer may run its product twice
    return {name: statistics.median(samples) for name, samples in samples_ms.items()}


def error_of(product: cupy.ndarray, a: np.ndarray, b: np.ndarray) -> float:
    rows = a[:CORNER].astype(np.longdouble)
    columns = b[:, :CORNER].astype(np.longdouble)
    found = product[:CORNER].get()[:, :CORNER]
    return float((abs(found - rows @ columns) / (abs(rows) @ abs(columns))).max())


def csv_row(backend: CudaBackend, operands: str, a_on_host: np.ndarray, b_on_host: np.ndarray) -> str:
    """Measures one product of square matrices, and returns its line under HEADER."""
    a = cupy.asarray(a_on_host)
    b = cupy.asarray(b_on_host)
    product, algorithm = emulated_gemm(a, b, return_algorithm=True)
    error = error_of(product, a_on_host, b_on_host)
    native_error = error_of(a @ b, a_on_host, b_on_host)

    host_clock = HostClock(backend)
    call = functools.partial(emulated_gemm, a, b)
    native = functools.partial(cupy.matmul, a, b)
    timers = {
        "call": functools.partial(host_clock.time_ms, call, before=call),
        "rested_call": functools.partial(host_clock.time_ms, call),
        "native": functools.partial(host_clock.time_ms, native, before=native),
    }
    if operands == "normal":  # the benchmark's kernel leaves the others to cuBLAS
        buffers = [Buffer(matrix, matrix.shape, matrix.dtype) for matrix in (a, b, product)]
        kernel = bind_emulated(backend, *buffers, 1, 0)
        kernel()
        timers["kernel"] = lambda: clock_for(backend).time_ms(kernel)
    times = medians_ms(timers)

    cells = [a.dtype.name, str(len(a)), operands, algorithm]
    for name in ("call", "rested_call", "kernel", "native"):
        cells.append(f"{times[name]:.3f}" if name in times else "")
    return ",".join([*cells, f"{error:.1e}", f"{native_error:.1e}"])


def main() -> None:
    backend = backend_of_card(0)
    random = np.random.default_rng(0)
    print(HEADER)
    for dtype in (np.float64, np.float32):
        for size in SIZES:
            a, b = random.standard_normal((2, size, size), dtype)
            print(csv_row(backend, "normal", a, b), flush=True)
            print(csv_row(backend, "relu", np.maximum(a, 0), np.maximum(b, 0)), flush=True)


if __name__ == "__main__":
    main()
