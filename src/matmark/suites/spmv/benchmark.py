"""The SpMV benchmark, in the worker: loads a matrix once, and prepares each kernel on it for the runner.

It also times each kernel's set-up, from CSR on the host to the end of a first product. SpMM's benchmark is a subclass,
whose x and y have several numbers in a row.
"""

import copy
import itertools
import math
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Generic, TypeVar
from weakref import WeakValueDictionary

import numpy as np
from scipy.sparse import csr_array

from matmark.devices.backend import Backend, Buffer, KernelBackend, Launch, require_dtype, size_in_bytes
from matmark.devices.device import Device
from matmark.devices.moving import allocate_moving
from matmark.errors import Unsupported
from matmark.kernels.program import in_sequence
from matmark.measure.trial import SIGNS, TIMED, Facts, Operand, Product, Trial
from matmark.measure.values import Values
from matmark.records.case import Case, NumberField
from matmark.records.precision import PRECISIONS
from matmark.suites.spmv.declaration import SUITE, Spmv
from matmark.suites.spmv.dispatch import in_format_of
from matmark.suites.spmv.layouts import cusp
from matmark.suites.spmv.layouts.csr import Csr, Pattern, Stored
from matmark.suites.spmv.loading import load, require_host_memory
from matmark.suites.spmv.operands import Operands, sign_operands, timed_operands
from matmark.suites.spmv.scalars import as_scalars, complex_of, field_of, real_of, shape_in_parts

_SETUPS = 3  # a process's first may also compile, which is not the format's cost; the median leaves that out
_MOST_COPIES = 4  # of the matrix. On an H100 they cut the deviation by its place from 0.7% to 0.2%
_COPIES_SHARE = 1 / 32  # of the free memory, for the copies in CSR. Each other format takes about as much again
_OPERATIONS_PER_ENTRY = {"real": 2, "complex": 8}

_Launcher = Callable[[Any, Buffer, Buffer], Launch]  # takes the matrix, x and y
_Made = TypeVar("_Made")


@dataclass(frozen=True)
class _Timed(Generic[_Made]):
    """Something that was made, and how long that took."""

    made: _Made
    time_ms: float


def _ms_since(started: float) -> float:
    return 1e3 * (time.perf_counter() - started)


def _with_median_time(make: Callable[[], _Timed[_Made]]) -> _Timed[_Made]:
    """Calls `make` several times, and returns the last thing that it made with the median of its times."""
    # Only the times are kept, so each one is freed outside the time, and before the next needs the memory.
    earlier_ms = [make().time_ms for _ in range(_SETUPS - 1)]
    last = make()
    return _Timed(last.made, statistics.median([*earlier_ms, last.time_ms]))


def _timed_upload(backend: Backend, pattern: Pattern, operands: Operands) -> _Timed[Csr]:
    started = time.perf_counter()
    csr = Csr(backend, pattern, operands.values)
    return _Timed(csr, _ms_since(started))


def _copies_of(csr: Csr, operands: Operands) -> list[Csr]:
    """Returns the matrix, and on a GPU as many more copies of it as are useful and fit."""
    backend = csr.backend
    if backend.traits.is_cpu or not isinstance(backend, KernelBackend):
        return [csr]
    fitting = int(_COPIES_SHARE * backend.free_bytes() / csr.matrix_bytes())
    copies = [csr]
    while len(copies) < min(fitting, _MOST_COPIES):
        copies.append(Csr(backend, csr.pattern, operands.values))
    return copies


class _TakingTurns:
    """One kernel, bound to each copy of a matrix. A launch runs on the copy whose turn it is."""

    def __init__(self, matrices: list[Stored], launches: list[Launch]) -> None:
        self._matrices = matrices  # they must live as long as the launches
        self._turns = itertools.cycle(launches)
        self.take_next()

    def take_next(self) -> None:
        self._launch = next(self._turns)

    def launch(self) -> None:
        self._launch()


@dataclass(frozen=True)
class _OnHost:
    """The two sets of operands in one precision."""

    signs: Operands
    timed: Operands


class _OnBackend:
    """What a back end's kernels share: x, y, the matrix in CSR with either set of values, and the formats in use.

    A time depends on where x and the matrix lie. So x moves between samples, and copies of the matrix take turns.
    """

    def __init__(self, backend: Backend, pattern: Pattern, operands: _OnHost, row_shape: tuple[int, ...]) -> None:
        dtype = operands.signs.values.dtype
        if backend.traits.is_cpu:
            require_host_memory(size_in_bytes((pattern.cols + pattern.rows, *row_shape), dtype))
        self.row_shape = row_shape
        self.backend = backend
        self.operands = operands
        real = real_of(dtype)
        self._nan = Values.constant(np.nan, real)
        # The runner writes and checks real numbers, and a kernel gets the same memory as scalars.
        self.x_memory = allocate_moving(backend, (shape_in_parts((pattern.cols, *row_shape), dtype), real))
        (self._x_parts,) = self.x_memory.buffers
        self._y_parts = backend.empty(shape_in_parts((pattern.rows, *row_shape), dtype), real)
        self.x = as_scalars(backend, self._x_parts, dtype)
        self.y = as_scalars(backend, self._y_parts, dtype)
        backend.write(self._x_parts, np.zeros(self._x_parts.shape, real))
        self.signs_csr = Csr(backend, pattern, operands.signs.values)
        upload = _with_median_time(lambda: _timed_upload(backend, pattern, operands.timed))
        self.timed_csrs = _copies_of(upload.made, operands.timed)
        self.upload_ms = upload.time_ms
        # By the function that builds them, and the copy's number. A format is freed once no prepared kernel uses it.
        self.formats: WeakValueDictionary[tuple[object, int], Stored] = WeakValueDictionary()

    def product(self, name: str, launch: Launch, operands: Operands) -> Product:
        """Returns a launch with its operands and its answer. The runner writes x, and NaN into y, before each use."""
        x = Operand("x", self.backend, self._x_parts, operands.x)
        y = Operand("y", self.backend, self._y_parts, self._nan)
        return Product(name, launch, [x], y, operands.y.whatever_the_launches)


def _copy_for_plugin(pattern: Pattern, operands: Operands) -> csr_array:
    """Returns a copy of the matrix, so that whatever a plugin does to it, the other kernels' matrix stays whole."""
    return csr_array((operands.values, pattern.columns, pattern.starts), (pattern.rows, pattern.cols), copy=True)


@dataclass(frozen=True)
class _BoundKernel:
    """A case's kernel, bound to the timed operands."""

    case: Case
    shared: _OnBackend
    build_format: Callable[[Case, Csr], Stored]
    launcher: _Launcher
    matrix: object  # in the kernel's format, its copies, or a plugin's copy. It must live as long as the launch
    launch: Launch

    def exact_products(self) -> list[Product]:
        """Returns the same kernel's product on the ±1 operands."""
        shared = self.shared
        if self.case.plugin:
            matrix = _copy_for_plugin(shared.signs_csr.pattern, shared.operands.signs)
        else:
            matrix = self.build_format(self.case, shared.signs_csr)
        launch = self.launcher(matrix, shared.x, shared.y)
        return [shared.product(SIGNS, launch, shared.operands.signs)]


def _matrix_facts(pattern: Pattern, field: NumberField) -> Facts:
    facts: Facts = {"rows": pattern.rows, "cols": pattern.cols, "entries": pattern.entries, "field": field}
    if pattern.rows:
        facts["shortest_row"] = int(pattern.lengths.min())
        facts["longest_row"] = pattern.longest
        facts["row_deviation"] = float(pattern.lengths.std())
    return facts


class SpmvBenchmark:
    """One matrix, on which the runner has each case prepared. The arguments are those of `load`, and the plugins."""

    suite: Spmv = SUITE
    table_row_shape: tuple[int, ...] = ()  # of the host's x and y, which are repeated to fill the buffers' rows

    def __init__(
        self, device: Device, source: str, sha256: str, transforms: str, cache: str, cache_bytes: int, plugins: str = ""
    ) -> None:
        self._device = device
        self._plugins = plugins
        self._matrix = load(source, sha256, transforms, Path(cache), cache_bytes)
        self._pattern = Pattern(self._matrix)
        self._field = field_of(self._matrix.dtype)
        self._on_host: dict[np.dtype[Any], _OnHost] = {}
        self._on_backends: dict[tuple[Backend, np.dtype[Any]], _OnBackend] = {}
        self.facts = _matrix_facts(self._pattern, self._field)

    def dtype(self, case: Case) -> np.dtype[Any]:
        """Returns the type of the matrix's values, of x and of y."""
        real = np.dtype(PRECISIONS[case.precision].dtype)
        return complex_of(real) if self._field == "complex" else real

    def row_shape(self, case: Case) -> tuple[int, ...]:
        """Returns the shape of a row of x and of y, which here is one number."""
        return ()

    def build_format(self, case: Case, csr: Csr) -> Stored:
        """Returns the matrix in the format that the case's kernel takes."""
        return in_format_of(case.kernel, csr)

    def counted_bytes(self, case: Case, stored: Stored | None) -> int:
        """Returns the bytes from which `gbps` follows. A plugin's matrix is None, since it may be stored in any way."""
        if stored is not None:
            return stored.counted_bytes()
        return cusp.csr_bytes(self._pattern.entries, self._pattern.rows, self.dtype(case).itemsize)

    def _shared_on(self, backend: Backend, dtype: np.dtype[Any], row_shape: tuple[int, ...]) -> _OnBackend:
        """Returns what this back end's kernels share, which is made for the first of them."""
        if dtype not in self._on_host:
            signs = sign_operands(self._pattern, dtype, self.table_row_shape)
            timed = timed_operands(self._pattern, self._matrix.data, dtype, self.table_row_shape)
            self._on_host[dtype] = _OnHost(signs, timed)
        if any(shared.row_shape != row_shape for shared in self._on_backends.values()):
            self._on_backends.clear()  # an earlier group's x and y are freed before these are made
        if (backend, dtype) not in self._on_backends:
            self._on_backends[backend, dtype] = _OnBackend(backend, self._pattern, self._on_host[dtype], row_shape)
        return self._on_backends[backend, dtype]

    def _timed_set_up(self, case: Case, shared: _OnBackend, launcher: _Launcher) -> _Timed[_BoundKernel]:
        """Builds the kernel's format, binds the kernel and runs a first product, on the clock."""
        if case.plugin:
            matrix = _copy_for_plugin(self._pattern, shared.operands.timed)
            started = time.perf_counter()
        else:
            started = time.perf_counter()
            csr = copy.copy(shared.timed_csrs[0])
            csr.pattern = Pattern(self._matrix)  # a new one, so that working out the rows' lengths is timed too
            matrix = self.build_format(case, csr)
        launch = launcher(matrix, shared.x, shared.y)
        launch()
        shared.backend.synchronize()
        time_ms = _ms_since(started)
        return _Timed(_BoundKernel(case, shared, self.build_format, launcher, matrix, launch), time_ms)

    def _bind_to_copies(self, bound: _BoundKernel, builder: object) -> _TakingTurns:
        """Binds a kernel to each copy of the matrix in its format. All kernels of one format get the same copies."""
        shared = bound.shared
        matrices = []
        launches = []
        for number, csr in enumerate(shared.timed_csrs):
            stored = shared.formats.get((builder, number))
            if stored is None:
                stored = self.build_format(bound.case, csr)
                shared.formats[builder, number] = stored
            launch = bound.launcher(stored, shared.x, shared.y)
            launch()  # a first launch can take longer, and must be no sample
            matrices.append(stored)
            launches.append(launch)
        return _TakingTurns(matrices, launches)

    def prepare(self, case: Case) -> Trial:
        """Sets the case's kernel up, and returns what the runner needs to verify and time it."""
        pattern = self._pattern
        backend = self._device.backend(case.backend)
        dtype = self.dtype(case)
        if pattern.entries == 0:
            raise Unsupported("the matrix has no entries, so there is no product to time")
        require_dtype(backend, real_of(dtype))
        kernel, launcher, library_facts = self.suite.bind(self._device, case, self._plugins)
        kernel.require_field(self._field)
        shared = self._shared_on(backend, dtype, self.row_shape(case))
        vectors = math.prod(shared.row_shape)

        set_up = _with_median_time(lambda: self._timed_set_up(case, shared, launcher))
        bound = set_up.made
        # A plugin uploads the matrix itself, so its time includes that already.
        setup_ms = set_up.time_ms if case.plugin else set_up.time_ms + shared.upload_ms
        facts: Facts = {
            **library_facts,
            "flops": _OPERATIONS_PER_ENTRY[self._field] * pattern.entries * vectors,
            "setup_ms": setup_ms,
            "placements": shared.x_memory.placements,
        }

        read_bytes = dtype.itemsize * pattern.used_columns * vectors
        move = shared.x_memory.move
        if isinstance(bound.matrix, Stored):
            stored = shared.formats.setdefault((kernel.options["format"], 0), bound.matrix)
            turns = self._bind_to_copies(bound, kernel.options["format"])
            bound = replace(bound, matrix=turns, launch=turns.launch)
            move = in_sequence(move, turns.take_next)
            facts["copies"] = len(shared.timed_csrs)
            read_bytes += stored.matrix_bytes()
            facts["bytes"] = self.counted_bytes(case, stored)
            facts["moved_bytes"] = read_bytes + shared.y.nbytes
            if layout := stored.explain():
                facts["layout"] = layout
        else:
            facts["bytes"] = self.counted_bytes(case, None)

        timed = shared.product(TIMED, bound.launch, shared.operands.timed)
        return Trial(backend, bound.exact_products, timed, facts, read_bytes=read_bytes, move_inputs=move)
