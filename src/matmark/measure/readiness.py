"""Tries a device's back ends before any job, so that a broken one gives advice once instead of failing every case."""

import tempfile
from collections.abc import Iterable

from matmark.devices.info import DeviceInfo
from matmark.errors import DeviceError
from matmark.measure.messages import as_reason
from matmark.measure.worker import Worker, WorkerLost
from matmark.records.case import BackendName

_TASK = "matmark.measure.self_test:copy_something"
_SECONDS = 180


def _fault(device: DeviceInfo, backend: BackendName) -> str:
    # With an empty cache, so that PoCL has to link.
    with tempfile.TemporaryDirectory() as cache:
        worker = Worker(device, {"POCL_CACHE_DIR": cache})
        try:
            return as_reason(" ".join(worker.stream(_TASK, backend, silence_seconds=_SECONDS)))
        except WorkerLost as lost:
            return as_reason(f"it {lost}")
        finally:
            worker.close()


def checked(device: DeviceInfo, backends: Iterable[BackendName]) -> DeviceInfo:
    """The device without its OpenCL if that is broken. Broken CUDA is an error: nothing may stand in for the card."""
    wanted = {backend for backend in backends if device.has(backend)}
    if "cuda" in wanted and (fault := _fault(device, "cuda")):
        raise DeviceError(
            f"{device.card.model} and its driver are present, but CuPy does not work on it ({fault}). Check the card "
            "with `nvidia-smi`, and install the CuPy that suits the driver: delete .venv and use ./run again, or "
            "install matmark's `cuda12` or `cuda13` extra. To measure the CPU instead, ask for device `cpu`."
        )
    if "opencl" in wanted and (fault := _fault(device, "opencl")):
        if "Portable Computing Language" in device.stacks["opencl"].driver:
            advice = "PoCL needs the system's linker; install binutils, gcc and the C library's development files"
        else:
            advice = "install the device's OpenCL driver again"
        return device.without("opencl", f"OpenCL cannot run a kernel: {advice} ({fault})")
    return device
