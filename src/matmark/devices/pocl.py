"""Installs conda-forge's PoCL, which runs OpenCL on the CPU. The one on PyPI is too old for today's processors."""

import asyncio
import platform
import sys
from importlib import util
from pathlib import Path

from matmark.errors import DeviceError

VERSION = "7.1"
ADVICE = "run `matmark install-pocl`"


def install() -> Path:
    """Beside PyOpenCL, so that it needs no root and goes when the environment does. Returns its folder."""
    spec = util.find_spec("pyopencl")
    # The loader in PyOpenCL's wheel lists every .icd file in this folder.
    vendors = Path(spec.origin).with_name(".libs") if spec and spec.origin else None
    if (sys.platform, platform.machine()) != ("linux", "x86_64") or not vendors or not vendors.is_dir():
        raise DeviceError("this needs PyOpenCL's wheel on x86-64 Linux; elsewhere, install `pocl` with conda")
    import rattler

    prefix = vendors.parent.with_name("matmark-pocl")
    prefix.mkdir(exist_ok=True)
    wanted = [f"pocl-cpu={VERSION}", "ld_impl_linux-64"]
    try:
        packages = asyncio.run(rattler.solve(["conda-forge"], wanted, virtual_packages=rattler.VirtualPackage.detect()))
        asyncio.run(rattler.install(packages, prefix, show_progress=sys.stderr.isatty()))
    except Exception as error:  # rattler's errors have no common class
        raise DeviceError(f"PoCL could not be installed from conda-forge: {error}") from None
    (prefix / "bin/ld").unlink(missing_ok=True)
    (prefix / "bin/ld").symlink_to("x86_64-conda-linux-gnu-ld")  # PoCL links each kernel, and looks here first
    (vendors / "matmark-pocl.icd").write_bytes((prefix / "etc/OpenCL/vendors/pocl.icd").read_bytes())
    return prefix
