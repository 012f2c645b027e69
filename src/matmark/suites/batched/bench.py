"""Operands and checks for the batched suite."""

import functools

import numpy as np

from matmark.devices.backend import Array, Backend, Buffer, Launch, fill_with_nan
from matmark.devices.device import Device
from matmark.errors import Skipped
from matmark.kernels.batched import bind_matmult8, from_streams, to_streams
from matmark.measure import verify
from matmark.measure.trial import SEED, Facts, Trial
from matmark.records.case import Case
from matmark.suites.gemm.bench import vendor_product

_PERIOD = 4099  # operands repeat, which makes checking quick; a prime, so that a misplaced product shows
_FLOPS, _BYTES = 2 * 8**3, 3 * 64 * 4  # of one product


def _repeated(values: Array, count: int, axis: int) -> Array:
    return np.take(values, np.arange(count), axis, mode="wrap")


def _bind_peer(case: Case, a: Buffer, b: Buffer, c: Buffer) -> Launch:
    if case.backend == "host":
        return functools.partial(np.matmul, a.handle, b.handle, out=c.handle)
    from matmark.kernels import cublas

    return cublas.bind_batched(a, b, c)


class BatchedBench:
    def __init__(self, device: Device, batch: int) -> None:
        self.facts: Facts = {}
        self._device, self._batch = device, batch
        random, shape = np.random.default_rng(SEED), (2, min(batch, _PERIOD), 8, 8)
        self._signs = verify.random_signs(random, shape).astype(np.float32)
        self._values = random.uniform(-1, 1, shape).astype(np.float32)
        # Brook fills B's streams, in their order, with 0 to 63.
        brooks_b = from_streams(np.arange(64, dtype=np.float32).reshape(16, 1, 4))
        self._brooks = np.stack([np.eye(8, dtype=np.float32)[None], brooks_b])

    def _buffers(self, backend: Backend, shape: tuple[int, ...]) -> list[Buffer]:
        if (needed := _BYTES * self._batch) > backend.traits.memory_bytes:
            raise Skipped(f"needs {needed / 2**30:.1f} GiB of the device's {backend.traits.memory_bytes / 2**30:.1f}")
        return [backend.empty(shape, np.float32) for _ in range(3)]

    def prepare(self, case: Case) -> Trial:
        backend, batch, is_ours = self._device.backend(case.backend), self._batch, case.kernel in ("fused", "split")
        axis, lay_out = (1, to_streams) if is_ours else (0, np.asarray)
        a, b, c = self._buffers(backend, (16, batch, 4) if is_ours else (batch, 8, 8))
        facts: Facts = {"flops": _FLOPS * batch, "bytes": _BYTES * batch}
        if is_ours:
            launch = bind_matmult8(self._device.kernel_backend(case.backend), int(case.problem["passes"]), a, b, c)
        else:
            launch, facts = _bind_peer(case, a, b, c), facts | vendor_product(case)[1]
        on_host = np.empty(c.shape, c.dtype)

        def run(operands: Array) -> Array:
            """Leaves the result in `on_host`, and returns the reference for one period."""
            for buffer, values in zip((a, b), operands, strict=True):
                backend.write(buffer, _repeated(lay_out(values), batch, axis))
            fill_with_nan(backend, c)
            launch()
            backend.read(c, into=on_host)
            return lay_out(np.einsum("pik,pkj->pij", *operands.astype(np.float64)))

        def check_exact() -> None:
            for name, operands in (("Brook's operands", self._brooks), ("±1 operands", self._signs)):
                verify.exact(on_host, _repeated(run(operands).astype(np.float32), batch, axis), name)

        def check_close() -> Facts:
            reference, limit = run(self._values), verify.dense_limit(8, 2**-24)
            periods = np.split(on_host, range(_PERIOD, batch, _PERIOD), axis)
            wanted = (np.split(reference, [each.shape[axis]], axis)[0] for each in periods)
            return {"rel_error": max(verify.dense(*pair, limit, 1) for pair in zip(periods, wanted, strict=True))}

        def with_read_back() -> None:
            launch()
            backend.read(c, into=on_host)

        extras = {} if case.backend == "host" else {"with_readback_ms": with_read_back}
        return Trial(backend, launch, check_exact, check_close, facts, also_timed=extras)
