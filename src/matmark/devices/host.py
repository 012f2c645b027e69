"""The host as a back end, for NumPy and SciPy."""

import numpy as np
from numpy.typing import DTypeLike

from matmark import host_limits
from matmark.devices import cpu
from matmark.devices.backend import Array, Buffer, Traits, as_contents_of, room_for
from matmark.records.case import BackendName


class HostBackend:
    name: BackendName = "host"

    def __init__(self) -> None:
        memory = host_limits.usable_memory_bytes()
        self.traits = Traits(
            is_cpu=True,
            compute_units=host_limits.usable_cores(),
            memory_bytes=memory,
            largest_buffer_bytes=memory,
            cache_bytes=cpu.largest_cache_bytes(),
        )

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer:
        return Buffer(np.empty(shape, dtype), shape, np.dtype(dtype))

    def write(self, buffer: Buffer, values: Array) -> None:
        np.copyto(buffer.handle, as_contents_of(buffer, values))

    def read(self, buffer: Buffer, into: Array | None = None) -> Array:
        values = room_for(buffer, into)
        np.copyto(values, buffer.handle)
        return values

    def synchronize(self) -> None:
        """The host's calls return when they are done."""
