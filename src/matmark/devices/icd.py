"""Lists OpenCL's platforms, including NVIDIA's where its driver is present but not registered."""

import ctypes
import functools
import os
import tempfile
from pathlib import Path

import pyopencl as cl

_NVIDIA_LIBRARY = "libnvidia-opencl.so.1"
_VENDORS = Path("/etc/OpenCL/vendors")


def _nvidia_is_unregistered() -> bool:
    """Containers often receive the driver's libraries without the file that announces them."""
    if "OCL_ICD_VENDORS" in os.environ or any("nvidia" in path.name.lower() for path in _VENDORS.glob("*.icd")):
        return False
    try:
        ctypes.CDLL(_NVIDIA_LIBRARY)
    except OSError:
        return False
    return True


def _ask_loader() -> list[cl.Platform]:
    try:
        return list(cl.get_platforms())
    except cl.LogicError:  # the loader's way of saying "none"
        return []


@functools.cache
def platforms() -> list[cl.Platform]:
    """In an order that is the same in every process."""
    if _nvidia_is_unregistered():
        with tempfile.TemporaryDirectory() as vendors:
            for path in _VENDORS.glob("*.icd"):
                Path(vendors, path.name).symlink_to(path)
            Path(vendors, "nvidia.icd").write_text(_NVIDIA_LIBRARY + "\n")
            os.environ["OCL_ICD_VENDORS"] = vendors
            found = _ask_loader()
            del os.environ["OCL_ICD_VENDORS"]
    else:
        found = _ask_loader()
    return sorted(found, key=lambda platform: (platform.name, platform.version))


def devices(platform: cl.Platform) -> list[cl.Device]:
    try:
        return list(platform.get_devices())
    except cl.Error:  # a platform whose card is absent
        return []
