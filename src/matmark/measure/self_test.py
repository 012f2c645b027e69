"""A worker task that builds and runs one small kernel, to find out whether a back end works at all."""

from collections.abc import Iterator

import numpy as np

from matmark.devices.backend import upload
from matmark.devices.device import Device
from matmark.kernels.limits import Streaming
from matmark.measure import verify
from matmark.records.case import BackendName


def copy_something(device: Device, name: BackendName) -> Iterator[str]:
    """Yields what went wrong, if anything did."""
    try:
        backend = device.kernel_backend(name)
        values = np.arange(4, dtype=np.float32)
        source, target = upload(backend, values), backend.empty(values.shape, values.dtype)
        Streaming(items=1, group=1, lanes=4).bind(backend, "copy", source, target)()
        verify.exact(backend.read(target), values, "a copy")
    except Exception as error:
        yield f"{type(error).__name__}: {error}"
