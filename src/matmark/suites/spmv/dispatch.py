"""Finds any SpMV kernel's format and launcher by its name, for the benchmark and for `matmark.spmv` alike."""

from matmark.devices.backend import Backend, Buffer, Launch
from matmark.suites.spmv.declaration import SUITE
from matmark.suites.spmv.device_matrix import Stored


def format_of(kernel: str, backend: Backend) -> str:
    options = SUITE.kernel(kernel).options
    return str(options.get("format_on_a_cpu", options["format"]) if backend.traits.is_cpu else options["format"])


def bind_spmv(backend: Backend, kernel: str, matrix: Stored, x: Buffer, y: Buffer) -> Launch:
    """`matrix` is stored in the kernel's format. The launch writes all of y."""
    launch: Launch = SUITE.kernel(kernel).bind(backend)(matrix, x, y)
    return launch
