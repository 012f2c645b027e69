"""The protocol that every back end follows. Kernels, suites and clocks know a device only through it."""

from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from matmark.errors import Unsupported
from matmark.in_blocks import converted
from matmark.records.case import BackendName
from matmark.records.precision import PRECISIONS

Array = NDArray[Any]
Launch = Callable[[], object]
Defines = Mapping[str, int | str]


@dataclass(frozen=True)
class Buffer:
    """A C-ordered array in a device's memory."""

    handle: Any
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


@dataclass(frozen=True)
class Traits:
    is_cpu: bool
    compute_units: int
    memory_bytes: int
    largest_buffer_bytes: int
    cache_bytes: int
    largest_group: int = 1
    local_memory_bytes: int = 0
    vector_bytes: int = 4  # the width of one work-item's arithmetic
    dtypes: frozenset[str] = frozenset(row.dtype for row in PRECISIONS.values() if row.in_numpy)


class Backend(Hashable, Protocol):
    name: BackendName
    traits: Traits

    def empty(self, shape: tuple[int, ...], dtype: DTypeLike) -> Buffer: ...

    def write(self, buffer: Buffer, values: Array) -> None: ...

    def read(self, buffer: Buffer, into: Array | None = None) -> Array:
        """Waits for all that is queued."""

    def synchronize(self) -> None: ...


class Program(Protocol):
    def bind(self, kernel: str, groups: tuple[int, ...], group_shape: tuple[int, ...], *arguments: object) -> Launch:
        """A launch with everything decided. Scalars are NumPy scalars; a plain int is a 32-bit one."""


class KernelBackend(Backend, Protocol):
    """A back end that compiles kernels and has a clock of its own."""

    def build(self, source: str, defines: Defines) -> Program: ...

    def texture(self, buffer: Buffer) -> object:
        """A kernel argument through which the buffer is read as 32-bit texels."""

    def mark(self) -> Any:
        """Queues a time stamp."""

    def has_reached(self, mark: Any) -> bool: ...

    def elapsed_ms(self, start: Any, stop: Any) -> float:
        """Waits for `stop`."""


def upload(backend: Backend, values: Array) -> Buffer:
    buffer = backend.empty(values.shape, values.dtype)
    backend.write(buffer, values)
    return buffer


def fill_with_nan(backend: Backend, buffer: Buffer) -> None:
    backend.write(buffer, converted(np.broadcast_to(buffer.dtype.type(np.nan), buffer.shape), buffer.dtype))


def as_contents_of(buffer: Buffer, values: Array) -> Array:
    if (values.shape, values.dtype) != (buffer.shape, buffer.dtype):
        raise ValueError(f"{values.dtype}{values.shape} does not fit a buffer of {buffer.dtype}{buffer.shape}")
    return np.ascontiguousarray(values)


def room_for(buffer: Buffer, offered: Array | None) -> Array:
    if offered is not None and as_contents_of(buffer, offered) is not offered:
        raise ValueError("a buffer can only be read into a C-ordered array")
    return np.empty(buffer.shape, buffer.dtype) if offered is None else offered


def require_dtype(backend: Backend, dtype: DTypeLike) -> None:
    if np.dtype(dtype).name not in backend.traits.dtypes:
        raise Unsupported(f"this device has no {np.dtype(dtype).name} arithmetic through {backend.name}")


def with_defines(source: str, defines: Defines) -> str:
    return "".join(f"#define {name} {value}\n" for name, value in defines.items()) + source


def first_error(log: str) -> str:
    lines = [line.strip() for line in log.splitlines() if line.strip()]
    return next((line for line in lines if "error" in line.lower()), lines[0] if lines else "no message")
