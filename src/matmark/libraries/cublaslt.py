"""Launches each algorithm that cuBLASLt suggests for a product. As for cuBLAS, row-major C = A B is C' = B' A'."""

import contextlib
import functools
import weakref
from typing import Any

import numpy as np
from nvmath.bindings import cublasLt as lt

from matmark.devices.backend import Array, Backend, Buffer, require_dtype
from matmark.devices.info import DeviceInfo
from matmark.devices.launches import Algorithm, Algorithms
from matmark.errors import Unsupported
from matmark.libraries.cublas import computing_row, operation_of
from matmark.records.precision import CUDA_TYPES, PRECISION_OF_DTYPE

_MOST_SUGGESTIONS = 8
_WORKSPACE_BYTES = 64 << 20  # NVIDIA recommends at least 32 MiB for Hopper
_NOT_AVAILABLE = 7, 8, 15  # cublasStatus_t: invalid value, architecture mismatch, not supported

_handle = functools.cache(lt.create)


def library(_device: DeviceInfo) -> str:
    number = lt.get_version()
    return f"cuBLAS {number // 10000}.{number // 100 % 100}.{number % 100}"


def _set(function: Any, handle: int, attribute: int, value: int, dtype: Any) -> None:
    stored = np.array([value], dtype)
    function(handle, attribute, stored.ctypes.data, stored.nbytes)


def _name_of(algorithm: int) -> str:
    def read(name: str) -> int:
        attribute, written = lt.MatmulAlgoConfigAttribute[name], np.zeros(1, np.uint64)
        value = np.zeros(1, lt.get_matmul_algo_config_attribute_dtype(attribute))
        lt.matmul_algo_config_get_attribute(algorithm, attribute, value.ctypes.data, value.nbytes, written.ctypes.data)
        return int(value[0])

    tile = {int(each): each.name.removeprefix("TILE_") for each in lt.MatmulTile}.get(read("TILE_ID"), "unknown")
    return f"id {read('ID')}, tile {tile.lower()}" + f", K in {read('SPLITK_NUM')} parts" * (read("SPLITK_NUM") > 1)


class _Matmul:
    """The library's descriptions of one product. fp8's scales are left unset, which makes them 1."""

    def __init__(self, mode: str, a: Buffer, b: Buffer, c: Buffer, workspace: Buffer, scalars: Array) -> None:
        self._matrices, self._workspace, self._scalars = (b, a, c), workspace, scalars
        self._held = contextlib.ExitStack()
        weakref.finalize(self, self._held.close).atexit = False
        self._description = lt.matmul_desc_create(
            computing_row(a, c).cublas_modes[mode], CUDA_TYPES[scalars.dtype.name]
        )
        self._held.callback(lt.matmul_desc_destroy, self._description)
        fast = {"FAST_ACCUM": 1} if mode == "FAST_ACCUM" else {}
        for name, value in {"TRANSA": operation_of(b), "TRANSB": operation_of(a), **fast}.items():
            dtype = lt.get_matmul_desc_attribute_dtype(attribute := lt.MatmulDescAttribute[name])
            _set(lt.matmul_desc_set_attribute, self._description, attribute, value, dtype)
        self._layouts = list(map(self._layout, self._matrices))
        self._results = lt.MatmulHeuristicResult(_MOST_SUGGESTIONS)

    def _layout(self, matrix: Buffer) -> int:
        rows, columns = matrix.stored_shape
        layout = int(lt.matrix_layout_create(CUDA_TYPES[matrix.dtype.name], columns, rows, columns))
        self._held.callback(lt.matrix_layout_destroy, layout)
        return layout

    def _launch(self, algorithm: int) -> None:
        (b, a, c), alpha = (
            zip((each.handle.data.ptr for each in self._matrices), self._layouts, strict=True),
            self._scalars.ctypes.data,
        )
        workspace = self._workspace.handle.data.ptr, self._workspace.nbytes
        try:
            lt.matmul(
                _handle(),
                self._description,
                alpha,
                *b,
                *a,
                alpha + self._scalars.itemsize,
                *c,
                *c,
                algorithm,
                *workspace,
                0,
            )
        except lt.cuBLASLtError as error:
            if error.status in _NOT_AVAILABLE:
                raise Unsupported("cuBLASLt cannot run the algorithm that it suggested") from None
            raise

    def suggestions(self) -> list[Algorithm]:
        preference, count = lt.matmul_preference_create(), np.zeros(1, np.int32)
        self._held.callback(lt.matmul_preference_destroy, preference)
        room = lt.MatmulPreferenceAttribute.MAX_WORKSPACE_BYTES
        _set(lt.matmul_preference_set_attribute, preference, room, self._workspace.nbytes, np.uint64)
        try:
            lt.matmul_algo_get_heuristic(
                *(_handle(), self._description, *self._layouts, self._layouts[2], preference),
                *(_MOST_SUGGESTIONS, self._results.ptr, count.ctypes.data),
            )
        except lt.cuBLASLtError as error:
            if error.status not in _NOT_AVAILABLE:
                raise
        addresses = (self._results.ptr + lt.matmul_heuristic_result_dtype.itemsize * i for i in range(count[0]))
        return [
            Algorithm(functools.partial(self._launch, at), {"algorithm": _name_of(at), "workspace_bytes": int(size)})
            for at, size in zip(addresses, self._results.workspace_size, strict=False)
        ]


def bind_cublaslt(
    backend: Backend, mode: str, a: Buffer, b: Buffer, c: Buffer, alpha: float = 1, beta: float = 0
) -> Algorithms:
    require_dtype(backend, a.dtype)
    workspace, scalars = (
        backend.empty((_WORKSPACE_BYTES,), np.uint8),
        np.array([alpha, beta], computing_row(a, c).accumulator),
    )
    if not (suggested := _Matmul(mode, a, b, c, workspace, scalars).suggestions()):
        advice = "; 8-bit types want transposes=NT, and N and K that are multiples of 16" * (a.dtype.itemsize == 1)
        raise Unsupported(f"cuBLASLt has no {PRECISION_OF_DTYPE[a.dtype.name]} {mode} product of this shape{advice}")
    return Algorithms(suggested)
