"""Builds kernel files for a back end, once for each set of definitions."""

import functools
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from matmark.devices.backend import Backend, KernelBackend, Launch, Program, require_dtype

PORTABLE = Path(__file__).with_name("portable.h")


def beside(module_file: str, *names: str) -> tuple[Path, ...]:
    """Sources lie beside the module that names them, which is how a kernel's hash finds them."""
    return tuple(map(Path(module_file).with_name, names))


def build(backend: KernelBackend, files: tuple[Path, ...], dtype: DTypeLike, **defines: int | str) -> Program:
    require_dtype(backend, dtype)
    return _build(backend, files, REAL_BYTES=np.dtype(dtype).itemsize, **defines)


@functools.lru_cache(maxsize=256)
def _build(backend: KernelBackend, files: tuple[Path, ...], **defines: int | str) -> Program:
    """The files are joined, with no #include, so that compilers' caches see every change."""
    return backend.build("\n".join(file.read_text(encoding="utf-8") for file in (PORTABLE, *files)), defines)


def group_size(backend: Backend, on_a_gpu: int = 256) -> int:
    """A power of two that the device can run."""
    return min(64 if backend.traits.is_cpu else on_a_gpu, 1 << backend.traits.largest_group.bit_length() - 1)


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def in_sequence(*launches: Launch) -> Launch:
    def launch() -> None:
        for step in launches:
            step()

    return launch
