"""Operands and checks for the batched suite."""

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer
from matmark.devices.device import Device
from matmark.errors import Skipped
from matmark.measure import verify
from matmark.measure.contents import Answer
from matmark.measure.trial import SEED, SIGNS, TIMED, Facts, Operand, Product, Trial
from matmark.measure.values import Values
from matmark.records.case import Case
from matmark.suites.batched.declaration import SUITE
from matmark.suites.batched.matmult8 import from_streams, to_streams

_PERIOD = 4099  # operands repeat, which makes checking quick; a prime, so that a misplaced product shows
_FLOPS, _BYTES = 2 * 8**3, 3 * 64 * 4  # of one product


class BatchedBenchmark:
    def __init__(self, device: Device, batch: int) -> None:
        self.facts: Facts = {}
        self._device, self._batch = device, batch
        random, shape = np.random.default_rng(SEED), (2, min(batch, _PERIOD), 8, 8)
        self._signs = verify.random_signs(random, shape).astype(np.float32)
        self._values = random.uniform(-1, 1, shape).astype(np.float32)
        # Brook fills B's streams, in their order, with 0 to 63.
        brooks_b = from_streams(np.arange(64, dtype=np.float32).reshape(16, 1, 4))
        self._brooks = np.broadcast_to([np.eye(8, dtype=np.float32)[None], brooks_b], shape)
        self._staging = np.empty(64 * batch, np.float32)

    def _buffers(self, backend: Backend, shape: tuple[int, ...]) -> list[Buffer]:
        if (needed := _BYTES * self._batch) > backend.traits.memory_bytes:
            raise Skipped(f"needs {needed / 2**30:.1f} GiB of the device's {backend.traits.memory_bytes / 2**30:.1f}")
        return [backend.empty(shape, np.float32) for _ in range(3)]

    def prepare(self, case: Case) -> Trial:
        backend, batch = self._device.backend(case.backend), self._batch
        kernel, bind, library = SUITE.bind(self._device, case)
        lay_out = np.ascontiguousarray if kernel.is_peer else to_streams
        buffers = self._buffers(backend, (batch, 8, 8) if kernel.is_peer else (16, batch, 4))
        launch, on_host = bind(*buffers), self._staging.reshape(buffers[2].shape)

        def product(name: str, pair: Array) -> Product:
            values = *(Values(lay_out(each), power=1) for each in pair), Values.constant(np.nan, np.float32)
            *inputs, output = map(Operand, "ABC", [backend] * 3, buffers, values)
            reference = Values(lay_out(np.einsum("pik,pkj->pij", *pair.astype(np.float64))), power=2)
            answer = verify.dense(reference, verify.dense_limit(8, 2**-24)) if name == TIMED else Answer(reference)
            return Product(name, launch, inputs, output, answer.whatever_the_launches)

        def with_read_back() -> None:
            launch()
            backend.read(buffers[2], into=on_host)

        return Trial(
            backend,
            lambda: [product("Brook's operands", self._brooks), product(SIGNS, self._signs)],
            product(TIMED, self._values),
            {"flops": _FLOPS * batch, "bytes": _BYTES * batch, **library},
            read_bytes=2 * _BYTES // 3 * batch,
            also_timed={} if case.backend == "host" else {"with_readback_ms": with_read_back},
        )
