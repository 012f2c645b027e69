"""Inside the worker: hands a plugin its device and operands, and takes its launch."""

import contextlib
import functools
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from matmark.devices.backend import Backend, Buffer, KernelBackend, Launch, Program, upload
from matmark.errors import MatmarkError, is_out_of_memory
from matmark.kernels.program import PORTABLE
from matmark.plugin.declared import PluginKernel
from matmark.plugin.loading import files_named, load, located
from matmark.plugin.neighbours import enter_folder
from matmark.records.precision import PRECISIONS, Precision


@functools.lru_cache(maxsize=16)
def _compiled(backend: KernelBackend, source: str, /, **defines: int | str) -> Program:
    """Kept, so that only a kernel's first set-up pays for compiling."""
    return backend.build(source, defines)


class PluginDevice:
    """The `device` that a plugin's function gets."""

    def __init__(self, backend: Backend, kernel: PluginKernel, dtype: DTypeLike) -> None:
        self._backend, self._kernel = backend, kernel
        self._buffers: list[Buffer] = []  # a launch may hold no more than their addresses
        self.backend, self.is_cpu, self.dtype = backend.name, backend.traits.is_cpu, np.dtype(dtype)
        self.queue = getattr(backend, "queue", None)

    def _source(self, name: str) -> str:
        folder = self._kernel.file.parent
        if not any((folder / name).resolve() in files_named(folder, each) for each in self._kernel.sources):
            raise MatmarkError(f"add '{name}' to the kernel's `sources`, so that a change to it measures again")
        return (folder / name).read_text(encoding="utf-8-sig", errors="replace")

    def build(self, *files: str | Path, text: str = "", **defines: int | str) -> Program:
        """The declared `files` and then `text`, joined; a portable kernel's after portable.h."""
        if self.backend == "host":
            raise MatmarkError('a kernel with backend="host" cannot be compiled; declare another back end')
        parts = [*(self._source(str(name)) for name in files), text]
        header = PORTABLE.read_text(encoding="utf-8") + "\n#line 1\n" if self._kernel.backend == "portable" else ""
        defines = {"REAL_BYTES": self.dtype.itemsize, **defines}
        return _compiled(cast(KernelBackend, self._backend), header + "\n".join(parts), **defines)

    def upload(self, values: ArrayLike) -> Buffer:
        self._buffers.append(upload(self._backend, np.asarray(values)))
        return self._buffers[-1]

    def empty(self, shape: int | tuple[int, ...], dtype: DTypeLike | None = None) -> Buffer:
        sides = tuple(map(int, np.atleast_1d(shape)))
        self._buffers.append(self._backend.empty(sides, self.dtype if dtype is None else dtype))
        return self._buffers[-1]

    def array(self, buffer: Buffer) -> Any:
        """The same memory as an array of CuPy, PyOpenCL or NumPy, for a library's call."""
        shape = buffer.stored_shape
        if self.backend == "opencl":
            import pyopencl.array

            array = pyopencl.array.Array(self.queue, shape, buffer.dtype, data=buffer.handle)
        else:
            array = buffer.handle.reshape(-1)[: math.prod(shape)].reshape(shape)
        return array.T if buffer.is_transposed else array

    def tensor(self, buffer: Buffer) -> Any:
        """The same memory as a tensor of PyTorch, on the host or through CUDA."""
        import torch

        if self.backend == "opencl":
            raise MatmarkError('PyTorch cannot use OpenCL\'s memory; declare backend="cuda" or "host"')
        bits = self.array(buffer).view(f"i{buffer.dtype.itemsize}")  # DLPack would refuse NumPy's bfloat16 and float8
        return torch.from_dlpack(bits).view(getattr(torch, buffer.dtype.name))


@contextlib.contextmanager
def _blaming(file: Path) -> Iterator[None]:
    try:
        yield
    except (Exception, SystemExit) as error:
        if isinstance(error, MatmarkError) or is_out_of_memory(error):
            raise
        raise MatmarkError(located(error, file)) from None


def launcher_of(kernel: PluginKernel, backend: Backend, precision: Precision) -> Callable[..., Launch]:
    file, folder = kernel.file, kernel.file.parent
    function = next((function for loaded, function in load(file) if loaded == kernel), None)
    if function is None:
        raise MatmarkError(f"{file.name}, or a file that it declares, changed after the run began; run again")

    def bind(*operands: object) -> Launch:
        device = PluginDevice(backend, kernel, PRECISIONS[precision].dtype)
        enter_folder(folder)
        with _blaming(file):
            queue = function(device, *operands[:3])  # a plugin's GEMM has no alpha and beta
        if not callable(queue):
            raise MatmarkError(f"{file.name}: {kernel.name} must return a function that queues the product")

        def launch(_keep_alive: object = (device, operands)) -> None:
            try:
                enter_folder(folder)
                queue()
            except (Exception, SystemExit):  # the context manager alone would cost each launch a microsecond
                with _blaming(file):
                    raise

        return launch

    return bind
