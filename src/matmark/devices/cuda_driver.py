"""Calls of CUDA's driver that CuPy lacks, through NVIDIA's bindings."""

import ctypes
from typing import Any

from cuda.bindings import driver

from matmark.errors import MatmarkError


def call(function: Any, *arguments: object) -> list[Any]:
    """Its results, without the status."""
    status, *results = function(*arguments)
    if status == driver.CUresult.CUDA_ERROR_OUT_OF_MEMORY:
        raise MemoryError(f"{function.__name__} found no free memory")
    if status != driver.CUresult.CUDA_SUCCESS:
        raise MatmarkError(f"{function.__name__} failed with {status.name}")
    return list(results)


def encode_tensor_map(
    address: int, value_bytes: int, shape: tuple[int, ...], pitch: int, box: tuple[int, int]
) -> bytes:
    """Describes a row-major matrix, whose rows start `pitch` elements apart, to Hopper's tensor memory accelerator."""
    (encoded,) = call(
        driver.cuTensorMapEncodeTiled,
        getattr(driver.CUtensorMapDataType, f"CU_TENSOR_MAP_DATA_TYPE_UINT{8 * value_bytes}"),
        2,
        address,
        [driver.cuuint64_t(side) for side in shape[::-1]],
        [driver.cuuint64_t(pitch * value_bytes)],
        [driver.cuuint32_t(side) for side in box[::-1]],
        [driver.cuuint32_t(1)] * 2,
        driver.CUtensorMapInterleave.CU_TENSOR_MAP_INTERLEAVE_NONE,
        driver.CUtensorMapSwizzle.CU_TENSOR_MAP_SWIZZLE_128B,
        driver.CUtensorMapL2promotion.CU_TENSOR_MAP_L2_PROMOTION_L2_128B,
        driver.CUtensorMapFloatOOBfill.CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE,
    )
    return ctypes.string_at(encoded.getPtr(), 128)
