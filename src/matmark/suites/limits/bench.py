"""Operands and checks for the limits suite."""

import numpy as np

from matmark.devices.backend import Array, KernelBackend, fill_with_nan, require_dtype, upload
from matmark.devices.device import Device
from matmark.in_blocks import converted, each_block
from matmark.measure import verify
from matmark.measure.trial import SEED, Facts, Trial
from matmark.records.case import Case
from matmark.records.precision import PRECISIONS
from matmark.suites.limits.declaration import SUITE
from matmark.suites.limits.launchers import FmaChains, Streaming

# Far larger than any cache, and a prime number of distinct values, so that a misplaced block shows.
_GPU_BYTES, _CPU_BYTES = 1 << 30, 1 << 28
_DISTINCT_VALUES = 1_000_003


def _repeated(distinct: Array, length: int) -> Array:
    rows = np.broadcast_to(distinct, (-(-length // len(distinct)), len(distinct)))
    return converted(rows, distinct.dtype).ravel()[:length]


class LimitsBench:
    def __init__(self, device: Device) -> None:
        self.facts: Facts = {}
        self._device = device
        random = np.random.default_rng(SEED)
        self._signs = verify.random_signs(random, _DISTINCT_VALUES)
        self._values = random.uniform(-1, 1, _DISTINCT_VALUES)

    def prepare(self, case: Case) -> Trial:
        backend = self._device.kernel_backend(case.backend)
        plan_of, dtype = SUITE.kernel(case.kernel).bind(backend), np.dtype(PRECISIONS[case.precision].dtype)
        if case.kernel == "fma":
            return self._fma(backend, plan_of(dtype), dtype)
        return self._bandwidth(backend, plan_of(), case.kernel)

    def _bandwidth(self, backend: KernelBackend, plan: Streaming, kernel: str) -> Trial:
        traits = backend.traits
        wanted = max(_CPU_BYTES, traits.compute_units << 24) if traits.is_cpu else _GPU_BYTES
        size = min(wanted, 4 * _GPU_BYTES, traits.memory_bytes // 12, traits.largest_buffer_bytes) >> 20 << 20
        source = backend.empty((size // 4,), np.float32)
        per_thread = 1 if kernel == "copy" else plan.items * plan.lanes
        target = backend.empty((size // 4 // per_thread,), np.float32)
        launch = plan.bind(backend, kernel, source, target)

        def run(distinct: Array) -> tuple[Array, Array]:
            values = _repeated(distinct.astype(np.float32), source.shape[0])
            backend.write(source, values)
            fill_with_nan(backend, target)
            launch()
            if kernel == "read":
                blocks = values.reshape(-1, plan.items, plan.group, plan.lanes)
                sums = each_block(lambda some: some.sum(axis=1, dtype=np.float64).sum(axis=2), blocks)
                values = np.concatenate(sums).ravel()
            return backend.read(target), values

        def check_close() -> Facts:
            if kernel == "copy":
                verify.exact(*run(self._values), "the timed operands")
                return {"rel_error": 0.0}
            limit = verify.dense_limit(per_thread, float(np.finfo(np.float32).eps) / 2)
            return {"rel_error": verify.dense(*run(self._values), limit, typical_element=0)}

        moved_bytes = size + 4 * target.shape[0]
        return Trial(backend, launch, lambda: verify.exact(*run(self._signs)), check_close, {"bytes": moved_bytes})

    def _fma(self, backend: KernelBackend, plan: FmaChains, dtype: np.dtype[np.floating]) -> Trial:
        require_dtype(backend, dtype)
        constants = upload(backend, np.zeros((2, plan.lanes), dtype))
        start, finish = backend.empty((plan.elements,), dtype), backend.empty((plan.elements,), dtype)
        launch = plan.bind(backend, constants, start, finish)

        def run(distinct: Array, a: float, b: float) -> Array:
            backend.write(constants, np.repeat(np.array([[a], [b]], dtype), plan.lanes, axis=1))
            backend.write(start, np.resize(distinct.astype(dtype), start.shape))
            fill_with_nan(backend, finish)
            launch()
            return backend.read(finish).astype(np.promote_types(dtype, np.float32), copy=False)

        def check_exact() -> None:  # counts the steps
            verify.exact(run(self._signs, 1, 1), np.resize(self._signs.astype(np.int16) + plan.steps, start.shape))

        def check_close() -> Facts:
            # The chain keeps swinging between x and b - x, so the units work on changing bits throughout.
            b, x = dtype.type(0.3), self._values.astype(dtype).astype(np.float64)
            limit = verify.dense_limit(plan.steps, float(np.finfo(dtype).eps) / 2)
            return {
                "rel_error": verify.dense(run(x, -1, float(b)), np.resize(x, start.shape), limit, typical_element=0)
            }

        return Trial(backend, launch, check_exact, check_close, {"flops": 2 * plan.steps * plan.elements})
