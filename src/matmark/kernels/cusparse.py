"""Launches cuSPARSE's SpMV at its best. Called through ctypes, because CuPy does not offer the preprocessing step."""

import ctypes
import functools
import weakref
from ctypes import byref, c_int64, c_size_t, c_void_p

import numpy as np
from cuda.pathfinder import load_nvidia_dynamic_lib

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.errors import MatmarkError
from matmark.sparse import sell

# cusparseSpMVAlg_t, cudaDataType and other constants from cusparse.h.
_ALGORITHMS = {"cusparse_csr": 2, "cusparse_csr_alg2": 3, "cusparse_sell": 5}
_DATA_TYPES = {"float32": 0, "float64": 1}
_INDEX_32, _BASE_ZERO, _NO_TRANSPOSE, _ALLOCATION_FAILED = 2, 0, 0, 2


@functools.cache
def _library() -> ctypes.CDLL:
    library = ctypes.CDLL(load_nvidia_dynamic_lib("cusparse").abs_path)
    library.cusparseGetErrorString.restype = ctypes.c_char_p
    return library


def _call(name: str, *arguments: object) -> None:
    status = getattr(_library(), name)(*arguments)
    if status == _ALLOCATION_FAILED:
        raise MemoryError(f"{name} could not allocate")
    if status:
        raise MatmarkError(f"{name}: {_library().cusparseGetErrorString(status).decode()}")


def _create(name: str, *arguments: object) -> c_void_p:
    descriptor = c_void_p()
    _call(name, byref(descriptor), *arguments)
    return descriptor


@functools.cache
def _handle() -> c_void_p:
    return _create("cusparseCreate")


def _address(buffer: Buffer) -> c_void_p:
    return c_void_p(buffer.handle.data.ptr)


def version() -> str:
    number = ctypes.c_int()
    _call("cusparseGetVersion", _handle(), byref(number))
    return f"{number.value // 1000}.{number.value // 100 % 10}.{number.value % 100}"


def bind_cusparse(
    backend: Backend, kernel: str, arrays: tuple[Buffer, ...], entries: int, x: Buffer, y: Buffer
) -> Launch:
    """`arrays` holds the rows' or slices' starts, the columns and the values."""
    data, sizes = _DATA_TYPES[y.dtype.name], [y.shape[0], x.shape[0], entries]
    if is_sell := kernel == "cusparse_sell":
        sizes += [arrays[2].shape[0], sell.SLICE_ROWS]
    create = "cusparseCreateSlicedEll" if is_sell else "cusparseCreateCsr"
    matrix = _create(create, *map(c_int64, sizes), *map(_address, arrays), _INDEX_32, _INDEX_32, _BASE_ZERO, data)
    vectors = [_create("cusparseCreateDnVec", c_int64(each.shape[0]), _address(each), data) for each in (x, y)]
    scalars = np.array([1, 0], y.dtype)
    alpha, beta = c_void_p(scalars.ctypes.data), c_void_p(scalars.ctypes.data + scalars.itemsize)
    arguments = (_handle(), _NO_TRANSPOSE, alpha, matrix, vectors[0], beta, vectors[1], data, _ALGORITHMS[kernel])
    size = c_size_t()
    _call("cusparseSpMV_bufferSize", *arguments, byref(size))
    workspace = backend.empty((size.value,), np.uint8)
    workspace_address = _address(workspace)
    _call("cusparseSpMV_preprocess", *arguments, workspace_address)

    def launch(_keep_alive: object = (scalars, workspace, arrays, x, y)) -> None:
        _call("cusparseSpMV", *arguments, workspace_address)

    weakref.finalize(launch, _library().cusparseDestroySpMat, matrix)
    for vector in vectors:
        weakref.finalize(launch, _library().cusparseDestroyDnVec, vector)
    return launch
