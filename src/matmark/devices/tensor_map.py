"""Describes a matrix to Hopper's tensor memory accelerator."""

import ctypes

from matmark.devices.libcuda import Driver


def encode_tensor_map(address: int, value_bytes: int, shape: tuple[int, ...], box: tuple[int, int]) -> bytes:
    """cuTensorMapEncodeTiled for a row-major matrix of halves or floats. The constants are from cuda.h."""
    room = ctypes.create_string_buffer(256)
    aligned = ctypes.c_void_p(-(-ctypes.addressof(room) // 128) * 128)
    data_type, swizzle_128_bytes, promote_128_bytes = {2: 6, 4: 7}[value_bytes], 3, 2
    sizes, row_bytes = (ctypes.c_uint64 * 2)(*shape[::-1]), (ctypes.c_uint64 * 1)(shape[1] * value_bytes)
    box_sizes, steps = (ctypes.c_uint32 * 2)(*box[::-1]), (ctypes.c_uint32 * 2)(1, 1)
    layout = ctypes.c_void_p(address), sizes, row_bytes, box_sizes, steps
    Driver().call("cuTensorMapEncodeTiled", aligned, data_type, 2, *layout, 0, swizzle_128_bytes, promote_128_bytes, 0)
    return ctypes.string_at(aligned, 128)
