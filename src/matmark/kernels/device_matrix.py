"""A sparse matrix in a device's memory, in whichever formats its kernels ask for."""

import time
from dataclasses import dataclass
from weakref import WeakValueDictionary

from matmark.devices.backend import Array, Backend, Buffer, upload
from matmark.sparse.formats import Layout, Pattern


@dataclass(frozen=True)
class Stored:
    layout: Layout
    buffers: tuple[Buffer, ...]
    setup_ms: float  # from CSR on the host to this


class DeviceMatrix:
    def __init__(self, backend: Backend, pattern: Pattern, values: Array) -> None:
        self.backend = backend
        self.pattern = pattern
        self._values = values
        # A format stays only while a kernel holds it, and the latest for its twin, which comes next.
        self._stored: WeakValueDictionary[str, Stored] = WeakValueDictionary()
        self._latest: Stored | None = None

    def stored(self, format_name: str) -> Stored:
        stored = self._stored.get(format_name)
        if stored is None:
            self._latest = None
            layout = self.pattern.layout(format_name)
            started = time.perf_counter()
            buffers = tuple(upload(self.backend, array) for array in layout.arrays(self._values))
            seconds = time.perf_counter() - started + self.pattern.layout_seconds[format_name]
            stored = self._stored[format_name] = Stored(layout, buffers, 1e3 * seconds)
        self._latest = stored
        return stored
