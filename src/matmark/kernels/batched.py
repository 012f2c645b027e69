"""Launches Brook's matmult8 on buffers of 16 streams × count × 4 floats."""

import numpy as np

from matmark.devices.backend import Buffer, KernelBackend, Launch
from matmark.kernels.program import build, ceil_div, group_size, in_sequence

X = {"per_thread": 4, "group": 256}


def bind_matmult8(backend: KernelBackend, passes: int, a: Buffer, b: Buffer, c: Buffer) -> Launch:
    count, outputs, group = a.shape[1], 16 // passes, group_size(backend, X["group"])
    per_thread = outputs if backend.traits.is_cpu or group < 128 else min(outputs, X["per_thread"])
    adjacent = group * per_thread // outputs
    program = build(backend, ("batched.cl",), np.float32, OUTPUTS=outputs, PER_THREAD=per_thread, ADJACENT=adjacent)
    grid = (ceil_div(count, adjacent),), (group,)
    return in_sequence(*(program.bind("matmult8", *grid, count, each, a, b, c) for each in range(passes)))
