"""A buffer whose address stays, while the physical memory behind it changes.

Which cache slices a vector's most read elements share depends on its physical pages. That moves SpMV's time by up to
10%, so one placement would be one draw of a lottery.
"""

import itertools
import weakref
from typing import Any

import cupy
import numpy as np
from cuda.bindings import driver

from matmark.devices.backend import GUARD, Buffer
from matmark.devices.cuda import CudaBackend
from matmark.devices.cuda_driver import call

_MOST_PLACEMENTS, _MEMORY_SHARE, _MOST_BYTES = 64, 1 / 16, 1 << 30


def can_move(backend: CudaBackend) -> bool:
    attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
    return bool(*call(driver.cuDeviceGetAttribute, attribute, backend.card.id))


def _release(address: Any, size: int, pages: list[Any]) -> None:
    driver.cuCtxSynchronize()
    driver.cuMemUnmap(address, size)
    for each in pages:
        driver.cuMemRelease(each)
    driver.cuMemAddressFree(address, size)


class _Pages:
    """One range of addresses, and several pieces of memory that take turns behind it."""

    def __init__(self, backend: CudaBackend, least_bytes: int) -> None:
        kind, self._access = driver.CUmemAllocationProp(), driver.CUmemAccessDesc()
        kind.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        self._access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        for location in (kind.location, self._access.location):
            location.type, location.id = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE, backend.card.id
        usual = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
        (unit,) = call(driver.cuMemGetAllocationGranularity, kind, usual)
        self.size, pieces = -(-least_bytes // unit) * unit, list[Any]()
        room = min(_MOST_BYTES, _MEMORY_SHARE * backend.card.mem_info[0])
        (self.address,) = call(driver.cuMemAddressReserve, self.size, 0, 0, 0)
        weakref.finalize(self, _release, self.address, self.size, pieces).atexit = False
        for _ in range(max(1, min(_MOST_PLACEMENTS, int(room / self.size)))):
            pieces += call(driver.cuMemCreate, self.size, kind, 0)
        self.count, self._turns = len(pieces), itertools.cycle(pieces)
        self._map()

    def _map(self) -> None:
        call(driver.cuMemMap, self.address, self.size, 0, next(self._turns), 0)
        call(driver.cuMemSetAccess, self.address, self.size, [self._access], 1)

    def take_next(self) -> None:
        call(driver.cuCtxSynchronize)
        call(driver.cuMemUnmap, self.address, self.size)
        self._map()


class MovingBuffer:
    """After `move`, the buffer's values are undefined."""

    def __init__(self, backend: CudaBackend, shape: tuple[int, ...], dtype: np.dtype[Any]) -> None:
        def allocate(size: int) -> Any:
            self._pages = _Pages(backend, size)
            memory = cupy.cuda.UnownedMemory(int(self._pages.address), size, self._pages, backend.card.id)
            return cupy.ndarray(size, np.uint8, cupy.cuda.MemoryPointer(memory, 0))

        self.buffer: Buffer = backend.empty_together((shape, dtype), allocate=allocate)[0]
        self.placements, self.move = self._pages.count, self._pages.take_next
        for _ in range(self.placements - 1):
            self.move()
            for band in self.buffer.guards:
                backend.write(band, GUARD)
