"""Operands and checks for the batched suite."""

from collections.abc import Iterator

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer
from matmark.devices.device import Device
from matmark.errors import Skipped
from matmark.measure import verify
from matmark.measure.trial import SEED, Facts, Trial
from matmark.records.case import Case
from matmark.suites.batched.declaration import SUITE
from matmark.suites.batched.matmult8 import from_streams, to_streams

_PERIOD = 4099  # operands repeat, which makes checking quick; a prime, so that a misplaced product shows
_FLOPS, _BYTES = 2 * 8**3, 3 * 64 * 4  # of one product


def _periods(whole: Array, period: Array, axis: int) -> Iterator[tuple[Array, Array]]:
    """Each stretch of `whole`, with as much of `period` as it is long."""
    for stretch in np.split(whole, range(_PERIOD, whole.shape[axis], _PERIOD), axis):
        yield stretch, np.split(period, [stretch.shape[axis]], axis)[0]


class BatchedBench:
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
        axis, lay_out = (0, np.asarray) if kernel.is_peer else (1, to_streams)
        a, b, c = self._buffers(backend, (batch, 8, 8) if kernel.is_peer else (16, batch, 4))
        facts: Facts = {"flops": _FLOPS * batch, "bytes": _BYTES * batch, **library}
        launch, on_host = bind(a, b, c), self._staging.reshape(c.shape)

        def run(operands: Array) -> Iterator[tuple[Array, Array]]:
            """The result beside the reference, a period at a time."""
            for buffer, values in zip((a, b, c), (*operands, np.full_like(operands[0], np.nan)), strict=True):
                for stretch, period in _periods(on_host, lay_out(values), axis):
                    stretch[:] = period
                backend.write(buffer, on_host)
            launch()
            reference = np.einsum("pik,pkj->pij", *operands.astype(np.float64))
            return _periods(backend.read(c, into=on_host), lay_out(reference), axis)

        def check_exact() -> None:
            for name, operands in (("Brook's operands", self._brooks), ("±1 operands", self._signs)):
                for index, (result, reference) in enumerate(run(operands)):
                    verify.exact(result, reference, f"{name}, from product {index * _PERIOD:,} on")

        def check_close() -> Facts:
            limit = verify.dense_limit(8, 2**-24)
            return {"rel_error": max(verify.dense(*pair, limit, 1) for pair in run(self._values))}

        def with_read_back() -> None:
            launch()
            backend.read(c, into=on_host)

        extras = {} if case.backend == "host" else {"with_readback_ms": with_read_back}
        return Trial(backend, launch, check_exact, check_close, facts, also_timed=extras)
