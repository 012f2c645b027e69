"""Loads a matrix once, and prepares each SpMV kernel on it."""

import time
from pathlib import Path

import numpy as np

from matmark.devices.backend import Backend, fill_with_nan, require_dtype, upload
from matmark.devices.device import Device
from matmark.errors import Unsupported
from matmark.measure import verify
from matmark.measure.trial import Facts, Trial
from matmark.records.case import Case
from matmark.records.precision import PRECISIONS
from matmark.suites.spmv import operands
from matmark.suites.spmv.auto import explain_auto
from matmark.suites.spmv.declaration import SUITE
from matmark.suites.spmv.device_matrix import DeviceMatrix
from matmark.suites.spmv.dispatch import format_of
from matmark.suites.spmv.layouts.formats import Pattern
from matmark.suites.spmv.loading import load
from matmark.suites.spmv.plugin_trial import plugin_trial


class _Loaded:
    """One set of operands in a device's memory."""

    def __init__(self, backend: Backend, pattern: Pattern, on_host: operands.Operands) -> None:
        self.on_host = on_host
        self.matrix = DeviceMatrix(backend, pattern, on_host.values, on_host.x.dtype)
        self.x = upload(backend, on_host.x)
        self.y = backend.empty((pattern.rows,), on_host.x.dtype)  # shared: every check first fills it with NaN


class SpmvBench:
    def __init__(
        self, device: Device, source: str, sha256: str, tiled: bool, cache: str, cache_bytes: int, plugins: str = ""
    ) -> None:
        matrix = load(source, sha256, tiled, Path(cache), cache_bytes)
        self._device, self._plugins = device, plugins
        self._pattern = Pattern(matrix)
        self._values = np.ascontiguousarray(matrix.data.real)
        self._dtype: object = None
        self._loaded: dict[Backend, tuple[_Loaded, _Loaded]] = {}
        self.facts: Facts = {"rows": self._pattern.rows, "cols": self._pattern.cols, "entries": self._pattern.entries}
        if len(lengths := self._pattern.lengths):
            self.facts |= {"shortest_row": int(lengths.min()), "longest_row": int(lengths.max())}
            self.facts["row_deviation"] = float(lengths.std())
        if np.iscomplexobj(matrix.data):
            self.facts["note"] = "real part of a complex matrix"

    def _operands_on(self, backend: Backend, dtype: np.dtype[np.floating]) -> tuple[_Loaded, _Loaded]:
        if dtype.name != self._dtype:
            self._dtype, self._loaded = dtype.name, {}
        if backend not in self._loaded:
            if self._loaded:
                signs, timed = (each.on_host for each in next(iter(self._loaded.values())))
            else:
                signs, timed = operands.signs(self._pattern, dtype), operands.timed(self._pattern, self._values, dtype)
            self._loaded[backend] = _Loaded(backend, self._pattern, signs), _Loaded(backend, self._pattern, timed)
        return self._loaded[backend]

    def prepare(self, case: Case) -> Trial:
        pattern, backend = self._pattern, self._device.backend(case.backend)
        dtype = np.dtype(PRECISIONS[case.precision].dtype)
        format_name = "csr" if case.plugin else format_of(case.kernel, backend)
        if pattern.entries == 0:
            raise Unsupported("the matrix has no entries, so there is no product to time")
        require_dtype(backend, dtype)
        layout = pattern.layout(format_name)
        signs, timed = self._operands_on(backend, dtype)
        _, bind, library = SUITE.bind(self._device, case, self._plugins)
        if case.plugin:
            return plugin_trial(bind, backend, pattern, signs.on_host, timed.on_host, library)
        matrix, y = timed.matrix.stored(format_name), timed.y
        launch = bind(matrix, timed.x, y)
        facts: Facts = {
            **library,
            "flops": 2 * pattern.entries,
            "bytes": layout.counted_bytes(dtype.itemsize),
            "moved_bytes": layout.matrix_bytes(dtype.itemsize) + dtype.itemsize * (pattern.rows + pattern.used_columns),
        }

        def check_exact() -> None:
            # Bound again, because the first binding of a process also compiles, which is not the format's cost.
            stored = signs.matrix.stored(format_name)
            started = time.perf_counter()
            launch_on_signs = bind(stored, signs.x, signs.y)
            backend.synchronize()
            facts["setup_ms"] = matrix.setup_ms + 1e3 * (time.perf_counter() - started)
            fill_with_nan(backend, signs.y)
            launch_on_signs()
            verify.exact(backend.read(signs.y), signs.on_host.y)

        def check_close(_keep_alive: object = matrix) -> Facts:
            fill_with_nan(backend, y)
            launch()
            return {**facts, "rel_error": verify.within(backend.read(y), timed.on_host.y, timed.on_host.bounds)}

        if case.kernel == "auto":
            facts["layout"] = explain_auto(layout)
        return Trial(backend, launch, check_exact, check_close)
