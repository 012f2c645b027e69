"""Prepares a user's SpMV kernel, on copies of the operands: whatever it does to them, the other kernels' stay whole."""

import time
from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_array

from matmark.devices.backend import Array, Backend, Launch, fill_with_nan, upload
from matmark.measure import verify
from matmark.measure.trial import Facts, Trial
from matmark.suites.spmv.layouts.formats import Pattern
from matmark.suites.spmv.operands import Operands


class _Bound:
    def __init__(self, bind: Callable[..., Launch], backend: Backend, pattern: Pattern, operands: Operands) -> None:
        arrays = (
            operands.values.astype(operands.x.dtype),
            pattern.columns.astype(np.int32),
            pattern.starts.astype(np.int32),
        )
        matrix = csr_array(arrays, shape=(pattern.rows, pattern.cols))
        self._backend = backend
        self._x, self._y = upload(backend, np.zeros_like(operands.x)), backend.empty((pattern.rows,), operands.x.dtype)
        started = time.perf_counter()
        self.launch = bind(matrix, self._x, self._y)
        backend.synchronize()
        self.setup_ms = 1e3 * (time.perf_counter() - started)
        backend.write(self._x, operands.x)  # only now, so that no work on x can hide in the set-up

    def result(self, x: Array | None = None) -> Array:
        if x is not None:
            self._backend.write(self._x, x)
        fill_with_nan(self._backend, self._y)
        self.launch()
        return self._backend.read(self._y)


def plugin_trial(
    bind: Callable[..., Launch], backend: Backend, pattern: Pattern, signs: Operands, timed: Operands, library: Facts
) -> Trial:
    on_signs, on_timed = (_Bound(bind, backend, pattern, each) for each in (signs, timed))
    counted_bytes = pattern.layout("csr").counted_bytes(timed.x.itemsize)
    facts: Facts = {
        **library,
        "flops": 2 * pattern.entries,
        "bytes": counted_bytes,
        "setup_ms": on_timed.setup_ms,
    }

    def check_close() -> Facts:
        return {"rel_error": verify.within(on_timed.result(), timed.y, timed.bounds)}

    def check_again() -> None:
        """With another x, which shows a kernel that keeps something of the last one."""
        verify.within(on_timed.result(-timed.x), -timed.y, timed.bounds)

    return Trial(
        backend, on_timed.launch, lambda: verify.exact(on_signs.result(), signs.y), check_close, facts, check_again
    )
