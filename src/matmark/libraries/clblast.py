"""Launches CLBlast's GEMM on row-major buffers, as it comes or with other parameters."""

import ctypes
import functools
import math
from collections.abc import Mapping
from ctypes import byref, c_char_p, c_double, c_float, c_size_t, c_uint16, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np

from matmark.devices.backend import Buffer, Launch
from matmark.devices.info import DeviceInfo, Library
from matmark.errors import BuildError, MatmarkError, Unsupported
from matmark.records.precision import row_of_dtype

if TYPE_CHECKING:
    from matmark.devices.opencl import OpenclBackend

# From clblast_c.h.
_LAYOUT = (101, 111, 111)  # row-major, neither operand transposed
_OUT_OF_MEMORY, _BUILD_FAILURE = (-4, -6, -61), -11
_UNSUPPORTED = {
    -2044: "finds no double precision on this device",
    -2045: "finds no half precision on this device",
    -2046: "needs more local memory than the device has",
    -54: "needs larger work-groups than the device runs",
    -55: "needs wider work-groups than the device runs",
}

Parameters = Mapping[str, int]
# An override holds for the whole process, and CLBlast's C interface cannot take it back.
_overrides: dict[np.dtype[Any], Parameters] = {}


_load = functools.cache(ctypes.CDLL)


def _installed(device: DeviceInfo) -> Library:
    if device.clblast is None:
        raise Unsupported("CLBlast is not installed; install libclblast, or name its file in MATMARK_CLBLAST")
    return device.clblast


def library(device: DeviceInfo) -> str:
    return f"CLBlast {_installed(device).version}"


def _require_success(status: int) -> None:
    if status in _UNSUPPORTED:
        raise Unsupported(f"CLBlast {_UNSUPPORTED[status]}")
    if status in _OUT_OF_MEMORY:
        raise MemoryError("CLBlast could not allocate its buffers")
    if status == _BUILD_FAILURE:
        raise BuildError("CLBlast's kernel does not compile")
    if status:
        raise MatmarkError(f"CLBlast returned the status {status}; clblast_c.h names it")


def _use(clblast: ctypes.CDLL, device: int, dtype: np.dtype[Any], parameters: Parameters) -> None:
    if _overrides.get(dtype, {}) == parameters:
        return
    if not parameters:
        raise MatmarkError("CLBlast's own parameters were already replaced in this process")
    # Below a threshold CLBlast takes another kernel, to which the parameters would not apply.
    tables = {b"Xgemm": {**parameters, "GEMMK": 0, "KREG": 1}, b"GemmRoutine": {"XGEMM_MIN_INDIRECT_SIZE": 0}}
    _overrides[dtype] = parameters
    for kernel, table in tables.items():
        names, values = (c_char_p * len(table))(*map(str.encode, table)), (c_size_t * len(table))(*table.values())
        _require_success(
            clblast.CLBlastOverrideParameters(
                c_void_p(device), kernel, 8 * dtype.itemsize, c_size_t(len(table)), names, values
            )
        )


def _scalar(value: float, dtype: np.dtype[Any]) -> object:
    if dtype == np.float16:
        return c_uint16(int(np.float16(value).view(np.uint16)))
    return c_float(value) if dtype == np.float32 else c_double(value)


def bind_clblast(
    backend: "OpenclBackend",
    device: DeviceInfo,
    parameters: Parameters,
    a: Buffer,
    b: Buffer,
    c: Buffer,
    alpha: float,
    beta: float,
) -> Launch:
    """Without `parameters`, CLBlast uses its own."""
    clblast, dtype, letter = _load(_installed(device).file), c.dtype, row_of_dtype(c.dtype).clblast_letter
    handle, queue = backend.queue.device.int_ptr, byref(c_void_p(backend.queue.int_ptr))
    (m, k), n = a.shape, b.shape[1]
    sizes = [c_size_t(size) for size in (m, n, k)]
    in_a, in_b, in_c = ((c_size_t(0), c_size_t(each.shape[1])) for each in (a, b, c))  # offset and row length

    _use(clblast, handle, dtype, parameters)
    needed = c_size_t()
    size_of_workspace = clblast[f"CLBlast{letter}GemmTempBufferSize"]
    _require_success(size_of_workspace(*_LAYOUT, *sizes, *in_a, *in_b, *in_c, queue, byref(needed)))
    workspace = backend.empty((math.ceil(needed.value / dtype.itemsize),), dtype)
    at_a, at_b, at_c, at_workspace = (c_void_p(each.handle.int_ptr) for each in (a, b, c, workspace))
    gemm = clblast[f"CLBlast{letter}gemmWithTempBuffer"]
    arguments = (
        *(*_LAYOUT, *sizes, _scalar(alpha, dtype), at_a, *in_a, at_b, *in_b),
        *(_scalar(beta, dtype), at_c, *in_c, queue, None, at_workspace),
    )

    def launch(_keep_alive: object = (a, b, c, workspace)) -> None:
        _use(clblast, handle, dtype, parameters)
        _require_success(gemm(*arguments))

    return launch
