"""Launches cuSPARSE's SpMV at its best, with the preprocessing step that CuPy does not offer."""

import functools
import weakref
from typing import Any

import numpy as np
from nvmath.bindings import cusparse

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.devices.info import DeviceInfo
from matmark.records.precision import row_of_dtype

_INDICES = (cusparse.IndexType.INDEX_32I, cusparse.IndexType.INDEX_32I, cusparse.IndexBase.ZERO)
_handle = functools.cache(cusparse.create)


def library(_device: DeviceInfo) -> str:
    number = cusparse.get_version(_handle())
    return f"cuSPARSE {number // 1000}.{number // 100 % 10}.{number % 100}"


def bind_cusparse(backend: Backend, algorithm: str, stored: Any, x: Buffer, y: Buffer) -> Launch:
    """The stored matrix's buffers hold the rows' or slices' starts, the columns and the values."""
    data, sizes = row_of_dtype(y.dtype).cuda_type, [y.shape[0], x.shape[0], stored.entries]
    if is_sell := algorithm.startswith("SELL"):
        sizes += [stored.buffers[2].shape[0], stored.layout.slice_rows]
    create = cusparse.create_sliced_ell if is_sell else cusparse.create_csr
    described = create(*sizes, *(each.handle.data.ptr for each in stored.buffers), *_INDICES, data)
    vectors = [cusparse.create_dn_vec(each.shape[0], each.handle.data.ptr, data) for each in (x, y)]
    scalars = np.array([1, 0], y.dtype)
    operands = scalars.ctypes.data, described, vectors[0], scalars.ctypes.data + scalars.itemsize, vectors[1]
    try:
        arguments = _handle(), cusparse.Operation.NON_TRANSPOSE, *operands, data, cusparse.SpMVAlg[algorithm]
        workspace = backend.empty((cusparse.sp_mv_buffer_size(*arguments),), np.uint8)
        cusparse.sp_mv_preprocess(*arguments, workspace.handle.data.ptr)
    except cusparse.cuSPARSEError as error:
        if error.status == cusparse.Status.ALLOC_FAILED:
            raise MemoryError("cuSPARSE could not allocate its workspace") from None
        raise

    def launch(_keep_alive: object = (scalars, stored.buffers, x, y)) -> None:
        cusparse.sp_mv(*arguments, workspace.handle.data.ptr)

    weakref.finalize(launch, cusparse.destroy_sp_mat, described)
    for vector in vectors:
        weakref.finalize(launch, cusparse.destroy_dn_vec, vector)
    return launch
