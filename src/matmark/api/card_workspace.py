"""Lends `emulated_gemm` its workspace on a CUDA card, with the steps already compiled and bound to it.

The driver takes longer to allocate and free a workspace than the card takes over a small product. So the memory comes
from CuPy's pool, which keeps it between calls, and frees it when asked to or when the card is full.
"""

import contextlib
import functools
import math
import threading
from collections.abc import Iterator
from typing import Any

import cupy
import numpy as np

from matmark.api.emulated_steps import BoundProduct
from matmark.devices.backend import Buffer, size_in_bytes
from matmark.devices.cuda import CudaBackend
from matmark.kernels.program import ceil_div
from matmark.suites.gemm.emulated.steps import Emulation
from matmark.suites.gemm.emulated.workspace import Layout

_ALIGNMENT_BYTES = 512  # as the pool's own
_KEPT_LAYOUTS = 64  # each holds 10 KB of tables on its card
_KEPT_PRODUCTS = 64  # each may keep a layout for longer

_locks: dict[int, threading.Lock] = {}  # by CUDA's number of the card


@contextlib.contextmanager
def lent_emulation(backend: CudaBackend, layout: Layout) -> Iterator[Emulation]:
    """Yields the emulation of a layout, for use on the current stream, and then waits for that stream.

    Threads take turns, and a workspace is idle when it goes back. So a card needs only one, whatever the streams.
    Raises a MemoryError if there is no room for it.
    """
    with _locks.setdefault(backend.card.id, threading.Lock()):
        backend.card.use()  # which gives a new thread the card's context
        stream = cupy.cuda.get_current_stream()
        memory = _from_pool(backend.card.id, _workspace_bytes(layout), stream)
        try:
            yield _emulation_at(backend, layout, memory.ptr)
        finally:
            stream.synchronize()
            del memory  # before the next thread asks for it


@functools.lru_cache(_KEPT_PRODUCTS)
def bound_product(
    emulation: Emulation, a_address: int, b_address: int, c_address: int, alpha: float, beta: float
) -> BoundProduct:
    """Returns the product of the matrices at these addresses. It does not keep them alive.

    Binding takes half as long as a small product. In a loop the pool hands out the same few addresses again and again.
    """
    rows = emulation.layout.rows
    columns = emulation.layout.columns
    dtype = emulation.layout.dtype
    # A kernel takes an address as well as an array.
    a = Buffer(np.uint64(a_address), (rows.count, rows.length), dtype, is_transposed=rows.is_across)
    b = Buffer(np.uint64(b_address), (columns.length, columns.count), dtype, is_transposed=not columns.is_across)
    c = Buffer(np.uint64(c_address), (rows.count, columns.count), dtype)
    return BoundProduct(emulation, a, b, c, alpha, beta)


@functools.cache
def _pool_stream(_card_number: int) -> Any:
    """Returns a stream on which nothing runs. The pool keeps each stream's blocks apart, and this one's are ours."""
    return cupy.cuda.Stream(non_blocking=True)


def _from_pool(card_number: int, size: int, current_stream: Any) -> Any:
    """Returns so many bytes of the card's one block, which is replaced if it is too small."""
    pool = cupy.get_default_memory_pool()
    own_stream = _pool_stream(card_number)
    own_stream.use()  # a `with` would not restore a stream that the caller chose with `use`
    try:
        memory = pool.malloc(size)
    finally:
        current_stream.use()
    pool.free_all_blocks(own_stream)  # which leaves a block alone if any part of it is in use
    return memory


def _aligned_bytes(shape: tuple[int, ...], dtype: type) -> int:
    return ceil_div(size_in_bytes(shape, dtype), _ALIGNMENT_BYTES) * _ALIGNMENT_BYTES


@functools.lru_cache(_KEPT_LAYOUTS)
def _workspace_bytes(layout: Layout) -> int:
    return sum(_aligned_bytes(*kind) for kind in layout.buffers().values())


@functools.lru_cache(_KEPT_LAYOUTS)
def _emulation_at(backend: CudaBackend, layout: Layout, address: int) -> Emulation:
    """Returns the emulation whose workspace starts at an address. It does not keep that memory alive."""
    memory = cupy.cuda.UnownedMemory(address, _workspace_bytes(layout), None, backend.card.id)
    workspace = {}
    offset = 0
    for name, (shape, dtype) in layout.buffers().items():
        array = cupy.ndarray(math.prod(shape), dtype, cupy.cuda.MemoryPointer(memory, offset))
        workspace[name] = Buffer(array, shape, np.dtype(dtype))
        offset += _aligned_bytes(shape, dtype)
    emulation = Emulation(backend, layout, workspace)
    backend.synchronize()  # its tables were copied on the default stream, for which the caller's may not wait
    return emulation
