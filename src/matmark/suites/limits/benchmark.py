"""Operands and checks for the limits suite."""

import math
from typing import Any, cast

import numpy as np

from matmark.devices.backend import Array, KernelBackend, require_dtype
from matmark.devices.device import Device
from matmark.measure import verify
from matmark.measure.contents import Answer
from matmark.measure.trial import SEED, SIGNS, TIMED, Facts, Operand, Product, Trial
from matmark.measure.values import Values
from matmark.records.case import Case
from matmark.records.precision import PRECISIONS
from matmark.suites.limits.declaration import SUITE
from matmark.suites.limits.launchers import FmaChains, Streaming
from matmark.suites.limits.tensor_peak import THREADS, TensorPeak

_GPU_BYTES, _CPU_BYTES = 1 << 30, 1 << 28  # far larger than any cache
_TABLE = 17, 1 << 16  # a prime number of rows, so that a misplaced block shows


class LimitsBenchmark:
    def __init__(self, device: Device) -> None:
        self.facts: Facts = {}
        self._device = device
        random = np.random.default_rng(SEED)
        self._signs, self._values = verify.random_signs(random, _TABLE), random.uniform(-1, 1, _TABLE)

    def prepare(self, case: Case) -> Trial:
        backend = self._device.kernel_backend(case.backend)
        plan_of, dtype = SUITE.kernel(case.kernel).bind(backend), np.dtype(PRECISIONS[case.precision].dtype)
        if case.kernel == "fma":
            return self._fma(backend, plan_of(dtype), dtype)
        if case.kernel == "tensor_peak":
            return self._tensor_peak(backend, plan_of(dtype), dtype)
        return self._bandwidth(backend, plan_of(), case.kernel)

    def _tensor_peak(self, backend: KernelBackend, plan: TensorPeak, dtype: np.dtype[np.floating]) -> Trial:
        """Each block's A has a sign of its own, which its totals must show."""
        a, b = (backend.empty((plan.blocks, 8 // dtype.itemsize), dtype) for _ in "ab")
        totals, signs = backend.empty((plan.blocks, THREADS), np.float32), self._signs[:, :1]
        values = Values(signs.astype(dtype), "m."), Values.constant(1, dtype), Values.unwritten(totals.dtype)
        *inputs, output = map(Operand, ("A", "B", "the totals"), [backend] * 3, (a, b, totals), values)
        answer = Answer(Values(np.tile(signs * np.float32(plan.total), THREADS), "m."))
        timed = Product(
            TIMED, plan.bind(cast(Any, backend), a, b, totals), inputs, output, answer.whatever_the_launches
        )
        return Trial(backend, list, timed, {"flops": plan.flops})

    def _bandwidth(self, backend: KernelBackend, plan: Streaming, kernel: str) -> Trial:
        traits = backend.traits
        wanted = max(_CPU_BYTES, traits.compute_units << 24) if traits.is_cpu else _GPU_BYTES
        size = min(wanted, 4 * _GPU_BYTES, traits.memory_bytes // 12, traits.largest_buffer_bytes // 2) >> 20 << 20
        source = backend.empty((size // 4 // _TABLE[1], _TABLE[1]), np.float32)
        per_thread = 1 if kernel == "copy" else plan.items * plan.lanes
        target = backend.empty((source.shape[0], _TABLE[1] // per_thread), np.float32)
        launch = plan.bind(backend, kernel, source, target)

        def product(name: str, table: Array) -> Product:
            given = Values(table.astype(np.float32), "m.", power=1)
            answer = Answer(given)
            if kernel == "read":
                blocks = given.table.reshape(len(table), -1, plan.items, plan.group, plan.lanes)
                sums = Values(blocks.sum(axis=(2, 4), dtype=np.float64), "m.", power=1)
                answer = verify.dense(sums, verify.dense_limit(per_thread, 2**-24)) if name == TIMED else Answer(sums)
            output = Operand("the target", backend, target, Values.constant(np.nan, np.float32))
            inputs = [Operand("the source", backend, source, given)]
            return Product(name, launch, inputs, output, answer.whatever_the_launches)

        facts: Facts = {"bytes": size + 4 * math.prod(target.shape)}
        return Trial(
            backend, lambda: [product(SIGNS, self._signs)], product(TIMED, self._values), facts, read_bytes=size
        )

    def _fma(self, backend: KernelBackend, plan: FmaChains, dtype: np.dtype[np.floating]) -> Trial:
        require_dtype(backend, dtype)
        buffers = [backend.empty(shape, dtype) for shape in ((2, plan.lanes), (plan.elements,), (plan.elements,))]
        launch = plan.bind(backend, *buffers)

        def product(name: str, start: Values, a: float, b: float, answer: Answer) -> Product:
            values = Values(np.array([[a], [b]], dtype)), start, Values.constant(np.nan, dtype)
            *inputs, output = map(Operand, ("a and b", "x", "the result"), [backend] * 3, buffers, values)
            return Product(name, launch, inputs, output, answer.whatever_the_launches)

        signs, x = self._signs.ravel(), self._values.ravel().astype(dtype)
        counting = product(SIGNS, Values(signs.astype(dtype)), 1, 1, Answer(Values(signs + float(plan.steps))))
        # The chain keeps swinging between x and b - x, so the units work on changing bits throughout.
        limit = verify.dense_limit(plan.steps, float(np.finfo(dtype).eps) / 2)
        timed = product(TIMED, Values(x, ".n"), -1, 0.3, verify.dense(Values(x.astype(np.float64), ".n"), limit))
        return Trial(backend, lambda: [counting], timed, {"flops": 2 * plan.steps * plan.elements})
