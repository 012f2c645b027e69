"""Single-precision products through 16-bit tensor cores: our conversion, then cuBLAS on the narrow operands."""

from typing import TYPE_CHECKING

import numpy as np

from matmark.devices.backend import Buffer, Launch, upload
from matmark.devices.info import DeviceInfo
from matmark.errors import Unsupported
from matmark.kernels.program import beside, build, ceil_div, in_sequence

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

_GROUP = 256
_ITEMS_PER_THREAD = 2
_SAMPLE_GROUP = 512
_MENDING_GROUPS_PER_UNIT = 4
_LONGEST_SUM = 4096  # tensor cores round towards zero, so their error grows with K itself


def bind_conversion(
    backend: "CudaBackend", route: str, a: Buffer, b: Buffer, alpha: float, factor: Buffer
) -> tuple[Buffer, Buffer, Launch]:
    """The narrow A and B, and what fills them and puts the scaled alpha in `factor`'s first element."""
    (m, k), n = a.shape, b.shape[1]
    is_bf16, parts = route == "narrow_bf16", 3 if route == "split_fp16" else 1
    if is_bf16 and backend.architecture < 80:
        raise Unsupported(f"BF16 needs compute capability 8.0 or later; this card has {backend.architecture / 10}")
    width = 4 if k % 4 == 0 else 1
    program = build(
        backend, beside(__file__, "narrow.cu"), np.float32, WIDTH=width, BF16=int(is_bf16), SPLIT=int(parts > 1)
    )
    narrow_a, narrow_b = backend.empty((m, parts * k), np.uint16), backend.empty((parts * k, n), np.uint16)
    scales, counts = backend.empty((4,), np.float32), (m * k // width, k * n // width)
    groups = ceil_div(max(counts), _GROUP * _ITEMS_PER_THREAD)

    def convert(groups: int, mending: int) -> Launch:
        arguments = *counts, k // width, mending, np.float32(alpha), a, b, narrow_a, narrow_b, scales, factor
        return program.bind("convert", (groups, 2), (_GROUP,), *arguments)

    if is_bf16:
        return narrow_a, narrow_b, convert(groups, 0)
    sample = program.bind("sample", (1, 2), (_SAMPLE_GROUP,), m * k, k * n, a, b, scales)
    mend = convert(min(groups, _MENDING_GROUPS_PER_UNIT * backend.traits.compute_units), 1)
    return narrow_a, narrow_b, in_sequence(sample, convert(groups, 0), mend)


def library(device: DeviceInfo) -> str:
    from matmark.libraries import cublas

    return cublas.library(device)


def bind_route(
    backend: "CudaBackend", kernel: str, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float
) -> Launch:
    from matmark.libraries import cublas

    factors, k = upload(backend, np.array([alpha, beta, 1], np.float32)), a.shape[1]
    narrow_a, narrow_b, conversion = bind_conversion(backend, kernel, a, b, alpha, factors)
    depth = narrow_a.shape[1]
    ends = [*range(depth - k + _LONGEST_SUM, depth, _LONGEST_SUM), depth] if kernel == "split_fp16" else [depth]
    products = [
        cublas.bind_narrow(narrow_a, narrow_b, c, kernel == "narrow_bf16", range(first, end), factors, adds=first > 0)
        for first, end in zip([0, *ends], ends, strict=False)
    ]
    return in_sequence(conversion, *products)
