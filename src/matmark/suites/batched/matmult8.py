"""Brook's matmult8 and its layout: 16 streams × count × 4 floats."""

import numpy as np

from matmark.devices.backend import Array, Buffer, KernelBackend, Launch
from matmark.kernels.program import beside, build, ceil_div, group_size, in_sequence

# With four outputs in a pass, more threads with one each keep more loads in flight.
_PER_THREAD_ON_A_GPU = {16: 16, 4: 1, 1: 1}


def to_streams(matrices: Array) -> Array:
    """From count × 8 × 8."""
    return np.ascontiguousarray(matrices.reshape(-1, 2, 4, 2, 4).transpose(1, 3, 2, 0, 4)).reshape(16, -1, 4)


def from_streams(streams: Array) -> Array:
    return streams.reshape(2, 2, 4, -1, 4).transpose(3, 0, 2, 1, 4).reshape(-1, 8, 8)


def bind_matmult8(backend: KernelBackend, passes: int, a: Buffer, b: Buffer, c: Buffer) -> Launch:
    count, outputs = a.shape[1], 16 // passes
    group = group_size(backend, 128 if passes == 1 else 256)
    per_thread = outputs if backend.traits.is_cpu or group < 128 else _PER_THREAD_ON_A_GPU[outputs]
    adjacent = group * per_thread // outputs
    program = build(
        backend, beside(__file__, "batched.cl"), np.float32, OUTPUTS=outputs, PER_THREAD=per_thread, ADJACENT=adjacent
    )
    grid = (ceil_div(count, adjacent),), (group,)
    launch = in_sequence(*(program.bind("matmult8", *grid, count, each, a, b, c) for each in range(passes)))
    if passes == 1 or backend.name != "cuda":
        return launch
    from matmark.devices.cuda_graph import CapturedGraph

    # Launched one by one, the passes have gaps between them whose length differs from process to process.
    return CapturedGraph(launch).launch
