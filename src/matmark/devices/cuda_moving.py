"""Makes CUDA buffers whose addresses stay, while the physical memory behind them changes.

Which cache slices a vector's most read elements share depends on its physical pages. That moves SpMV's time by up to
10%, and that of a chain of small products by 3%, so one placement would be one draw of a lottery.
"""

import itertools
import math
import weakref
from typing import Any

import cupy
import numpy as np
from cuda.bindings import driver
from numpy.typing import DTypeLike

from matmark.devices.backend import GUARD
from matmark.devices.cuda import CudaBackend
from matmark.devices.cuda_driver import call

_MOST_PLACEMENTS = 64
# All placements together leave most of the free memory to the matrix.
_SHARE_OF_FREE_MEMORY = 1 / 16
_MOST_BYTES = 1 << 30


def can_move(backend: CudaBackend) -> bool:
    """Returns whether the card has the virtual memory management that `MovingBuffers` need."""
    attribute = driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_VIRTUAL_MEMORY_MANAGEMENT_SUPPORTED
    (is_supported,) = call(driver.cuDeviceGetAttribute, attribute, backend.card.id)
    return bool(is_supported)


def _release(address: Any, size: int, placements: list[Any]) -> None:
    driver.cuCtxSynchronize()
    driver.cuMemUnmap(address, size)
    for placement in placements:
        driver.cuMemRelease(placement)
    driver.cuMemAddressFree(address, size)


def _locate_on_card(location: Any, backend: CudaBackend) -> None:
    location.type = driver.CUmemLocationType.CU_MEM_LOCATION_TYPE_DEVICE
    location.id = backend.card.id


class _AddressRange:
    """One range of addresses, and several pieces of physical memory that take turns behind it."""

    def __init__(self, backend: CudaBackend, least_bytes: int) -> None:
        properties = driver.CUmemAllocationProp()
        properties.type = driver.CUmemAllocationType.CU_MEM_ALLOCATION_TYPE_PINNED
        _locate_on_card(properties.location, backend)
        self._access = driver.CUmemAccessDesc()
        self._access.flags = driver.CUmemAccess_flags.CU_MEM_ACCESS_FLAGS_PROT_READWRITE
        _locate_on_card(self._access.location, backend)

        recommended = driver.CUmemAllocationGranularity_flags.CU_MEM_ALLOC_GRANULARITY_RECOMMENDED
        (page_bytes,) = call(driver.cuMemGetAllocationGranularity, properties, recommended)
        self.size = math.ceil(least_bytes / page_bytes) * page_bytes
        free_bytes = backend.card.mem_info[0]
        allowed_bytes = min(_MOST_BYTES, _SHARE_OF_FREE_MEMORY * free_bytes)
        self.count = max(1, min(_MOST_PLACEMENTS, int(allowed_bytes / self.size)))

        (self.address,) = call(driver.cuMemAddressReserve, self.size, 0, 0, 0)
        placements: list[Any] = []
        # Registered before they are made, so that those made before a failure are released too.
        weakref.finalize(self, _release, self.address, self.size, placements).atexit = False
        for _ in range(self.count):
            (placement,) = call(driver.cuMemCreate, self.size, properties, 0)
            placements.append(placement)
        self._turns = itertools.cycle(placements)
        self._map_next()

    def _map_next(self) -> None:
        call(driver.cuMemMap, self.address, self.size, 0, next(self._turns), 0)
        call(driver.cuMemSetAccess, self.address, self.size, [self._access], 1)

    def take_next(self) -> None:
        call(driver.cuCtxSynchronize)
        call(driver.cuMemUnmap, self.address, self.size)
        self._map_next()


class MovingBuffers:
    """`buffers` that have several `placements` in physical memory, and go to the next one with each `move`."""

    def __init__(self, backend: CudaBackend, *kinds: tuple[tuple[int, ...], DTypeLike]) -> None:
        def allocate(size: int) -> Any:
            self._range = _AddressRange(backend, size)
            memory = cupy.cuda.UnownedMemory(int(self._range.address), size, self._range, backend.card.id)
            return cupy.ndarray(size, np.uint8, cupy.cuda.MemoryPointer(memory, 0))

        self.buffers = backend.empty_together(*kinds, allocate=allocate)
        self.placements = self._range.count
        # The back end has written the guard bands of the first placement only.
        for _ in range(self.placements - 1):
            self.move()
            for buffer in self.buffers:
                for band in buffer.guards:
                    backend.write(band, GUARD)

    def move(self) -> None:
        """Waits for the card, and goes to the next placement. The buffers' values are then undefined."""
        self._range.take_next()
