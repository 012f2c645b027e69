"""The last net: a rate that no device of this kind could reach is a fault of the timing, whatever its cause."""

import math
import os
from dataclasses import dataclass

from matmark.devices import nvml
from matmark.errors import MatmarkError
from matmark.records.rates import flops_text

_CPU_GHZ, _GPU_GHZ = 6.5, 3.5
_CORE_FLOPS, _CORE_MATRIX_FLOPS, _CORE_BYTES = 64, 1024, 128  # in a cycle: two AVX-512 units in single; AMX; loads
# A multiprocessor's dense 16-bit operations in a cycle, by compute capability. Wider types may be made of those.
_NVIDIA_FLOPS = {3: 512, 5: 512, 6: 512, 7: 1024, 8: 2048, 9: 4096}
_OTHER_GPU_FLOPS, _OTHER_GPU_BYTES = 16384, 256
_MARGIN = 1.1


@dataclass(frozen=True)
class Ceiling:
    gflops: float
    gbps: float

    def require(self, flops: float, memory_bytes: float, time_ms: float) -> None:
        if (gflops := flops / time_ms / 1e6) > self.gflops:
            rate, most = flops_text(gflops), flops_text(self.gflops)
        elif (gbps := memory_bytes / time_ms / 1e6) > self.gbps:
            rate, most = f"{gbps:,.0f} GB/s", f"{self.gbps:,.0f} GB/s"
        else:
            return
        raise MatmarkError(f"an impossible time: {time_ms:.3g} ms would be {rate}, and this device cannot pass {most}")


def of_cpu(value_bytes: int) -> Ceiling:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or math.inf
    flops = _CORE_MATRIX_FLOPS * 2 / value_bytes if value_bytes < 4 else _CORE_FLOPS * 4 / value_bytes
    return Ceiling(cores * _CPU_GHZ * flops, cores * _CPU_GHZ * _CORE_BYTES)


def of_gpu(monitor: nvml.Monitor, compute_units: int, value_bytes: int = 2) -> Ceiling:
    peaks = monitor.peaks()
    unit_ghz = compute_units * (peaks.ghz or _GPU_GHZ)
    gflops = unit_ghz * _NVIDIA_FLOPS.get(peaks.generation, _OTHER_GPU_FLOPS) * (2 if value_bytes == 1 else 1)
    return Ceiling(_MARGIN * gflops, _MARGIN * (peaks.gbps or unit_ghz * _OTHER_GPU_BYTES))
