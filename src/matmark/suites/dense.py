"""Operands, references and checks that every dense product shares."""

import math
from collections.abc import Callable
from functools import cached_property

import numpy as np

from matmark import host_limits
from matmark.devices.backend import Array, Backend, Buffer, Launch, fill_with_nan, require_dtype
from matmark.errors import MatmarkError, Skipped, Unsupported
from matmark.in_blocks import converted, each_block, mapped
from matmark.measure import verify
from matmark.measure.trial import SEED, Facts, Trial
from matmark.records.precision import row_of_dtype

Bind = Callable[[Buffer, Buffer, Buffer, float, float], Launch]  # A, B, C, alpha, beta

# Beyond these, sums of ±1 may pass the largest integer that the precision holds exactly.
_LONGEST_EXACT_K = {"float16": 1 << 16}


def _times(matrix: Array, vector: Array) -> Array:
    return np.concatenate(each_block(lambda rows: np.einsum("ij,j->i", rows, vector), matrix))


def _product(a: Array, b: Array) -> Array:
    """BLAS's product, vouched for by code that shares nothing with it: C v must equal A (B v)."""
    product: Array = a @ b
    probe = verify.random_signs(np.random.default_rng(SEED), b.shape[1]).astype(np.float64)
    discrepancy = _times(product, probe) - _times(a, _times(b, probe))
    scale = math.prod(max(each_block(lambda block: np.abs(block).max(), each)) for each in (a, b)) * b.size
    if not np.abs(discrepancy).max() <= 1e-13 * scale:
        raise MatmarkError("NumPy's own matrix product is wrong on this machine, so nothing can be verified against it")
    return product


def _as_signs(signs: Array, dtype: np.dtype[np.floating]) -> Array:
    """By their bits, since NumPy is slow to convert to half."""
    if dtype != np.float16:
        return converted(signs, dtype)
    return mapped(lambda block: block.astype(np.uint16) & 0x8000 | 0x3C00, signs, np.uint16).view(np.float16)


def _with_every_bit_of_half(m: int, n: int, k: int) -> tuple[Array, Array, Array]:
    """A, B and their product. Each element of it is the difference of two halves whose last bit is set."""
    random = np.random.default_rng(SEED)
    down, across = (1 + (2 * random.integers(0, 512, size).astype(np.float32) + 1) / 1024 for size in (m, n))
    a, b = np.zeros((m, k), np.float16), np.zeros((k, n), np.float16)
    a[:, -1], b[-1] = 1, -across
    a[:, 0], b[0] = down, 1
    return a, b, np.subtract.outer(down, across * (k > 1))


class DenseProblem:
    """C = alpha A B + beta C on the A5000 report's entries, ±(i + j/100) with i and j from 0 to 4."""

    def __init__(self, m: int, n: int, k: int, dtype: str, alpha: float, beta: float, input_dtype: str = "") -> None:
        self.shapes = (m, k), (k, n), (m, n)
        self.dtype = np.dtype(dtype)
        self._dtypes = *[np.dtype(input_dtype or dtype)] * 2, self.dtype
        self.alpha, self.beta = alpha, beta
        self._elements = sum(map(math.prod, self.shapes))

    @cached_property
    def operands(self) -> list[Array]:
        random = np.random.default_rng(SEED)
        entries = np.array([sign * (i + j / 100) for sign in (1, -1) for i in range(5) for j in range(5)])
        picks = (random.integers(0, len(entries), shape, np.uint8) for shape in self.shapes)
        return [
            mapped(entries.astype(dtype).take, pick, dtype) for dtype, pick in zip(self._dtypes, picks, strict=True)
        ]

    @cached_property
    def signs_and_product(self) -> tuple[Array, Array, Array]:
        random = np.random.default_rng(SEED)
        a, b = (verify.random_signs(random, shape) for shape in self.shapes[:2])
        return a, b, _product(converted(a, np.float32), converted(b, np.float32))

    @cached_property
    def reference(self) -> Array:
        a, b, c = self.operands
        # K runs backwards, so that NumPy in double is not compared with its own rounding errors.
        reference = _product(converted(a[:, ::-1], np.float64), converted(b[::-1], np.float64))
        each_block(
            lambda rows, old: np.add(self.alpha * rows, self.beta * old.astype(np.float64), out=rows), reference, c
        )
        return reference

    @property
    def _twos_and_expected(self) -> tuple[Array, Array]:
        """A C of ±2, and what the ±1 operands make of it."""
        product = self.signs_and_product[2]
        c = 2 * verify.random_signs(np.random.default_rng(SEED + 1), product.shape)
        expected = mapped(lambda block: np.float32(self.beta) * block, c, np.float32)
        each_block(lambda rows, sums: np.add(rows, self.alpha * sums, out=rows), expected, product)
        return c, expected

    def require_room(self, backend: Backend, copies: int = 1, is_probed: bool = False) -> None:
        """A probe has operands and a result of its own, on the device and on the host."""
        require_dtype(backend, self.dtype)
        if self.shapes[0][1] > (longest := _LONGEST_EXACT_K.get(self.dtype.name, math.inf)):
            raise Unsupported(f"{self.dtype.name} cannot hold sums of more than {longest:,} terms; choose a smaller K")
        device_bytes = copies * self._elements * self.dtype.itemsize
        host_bytes = self._elements * (16 + self.dtype.itemsize) + 3 * device_bytes * backend.traits.is_cpu
        if is_probed:
            device_bytes += (probe_bytes := self._elements * self.dtype.itemsize)
            host_bytes += 2 * probe_bytes + 2 * math.prod(self.shapes[2]) * self.dtype.itemsize
        for place, needed, present in (
            ("device", device_bytes, backend.traits.memory_bytes),
            ("host", host_bytes, host_limits.usable_memory_bytes()),
        ):
            if needed > present:
                sizes = f"{needed / 2**30:.1f} GiB of the {place}'s {present / 2**30:.1f}"
                raise Skipped(f"needs {sizes}; choose a smaller size")

    def _widened(self, result: Array) -> Array:
        return converted(result, np.float32) if self.dtype == np.float16 else result  # NumPy is slow in half

    def _buffers(self, backend: Backend) -> tuple[Buffer, Buffer, Buffer]:
        self.require_room(backend)
        a, b, c = (backend.empty(shape, dtype) for shape, dtype in zip(self.shapes, self._dtypes, strict=True))
        return a, b, c

    def _run(self, backend: Backend, launch: Launch, buffers: tuple[Buffer, ...], operands: list[Array]) -> Array:
        for buffer, values in zip(buffers, operands, strict=True):
            backend.write(buffer, values)
        if self.beta == 0:
            fill_with_nan(backend, buffers[2])
        launch()
        return self._widened(backend.read(buffers[2]))

    def result(self, backend: Backend, bind: Bind, operands: list[Array] | None = None) -> Array:
        """One unchecked product, by default of the timed operands."""
        buffers = self._buffers(backend)
        return self._run(backend, bind(*buffers, self.alpha, self.beta), buffers, operands or self.operands)

    def limit(self, input_roundoff: float = 0) -> float:
        return verify.dense_limit(self.shapes[0][1], row_of_dtype(self.dtype).roundoff, input_roundoff)

    def check(self, result: Array, input_roundoff: float = 0) -> float:
        """Returns the relative error."""
        k, limit = self.shapes[0][1], self.limit(input_roundoff)
        mean_square = 6.1  # of one entry
        return verify.dense(result, self.reference, limit, typical_element=abs(self.alpha) * mean_square * math.sqrt(k))

    def trial(
        self,
        backend: Backend,
        bind: Bind,
        input_roundoff: float = 0,
        describe: Callable[[Array], Facts] = lambda _: {},
    ) -> Trial:
        """`describe` adds facts about the verified result."""
        buffers = self._buffers(backend)
        launch = bind(*buffers, self.alpha, self.beta)

        (m, k), (_, n), _ = self.shapes

        def check_exact() -> None:
            plain = launch if (self.alpha, self.beta) == (1, 0) else bind(*buffers, 1, 0)

            def plain_product(a: Array, b: Array) -> Array:
                backend.write(buffers[0], a)
                backend.write(buffers[1], b)
                fill_with_nan(backend, buffers[2])
                plain()
                return self._widened(backend.read(buffers[2]))

            *signs, product = self.signs_and_product
            verify.exact(plain_product(*(_as_signs(each, self._dtypes[0]) for each in signs)), product)
            if plain is not launch:  # in half, the tolerance is wider than all of beta C
                c, expected = self._twos_and_expected
                backend.write(buffers[2], converted(c, self.dtype))
                launch()
                verify.exact(self._widened(backend.read(buffers[2])), expected, "±1 operands with alpha and beta")
            if self.dtype == np.float16 and input_roundoff <= verify.ROUNDOFFS["fp16"]:  # it would pass coarser inputs
                a, b, product = _with_every_bit_of_half(m, n, k)
                verify.exact(plain_product(a, b), product, "operands that need every bit of half")

        def check_close() -> Facts:
            result = self._run(backend, launch, buffers, self.operands)
            return {"rel_error": self.check(result, input_roundoff), **describe(result)}

        def check_again() -> None:
            """On A and B as the timed launches left them."""
            if self.beta == 0:
                fill_with_nan(backend, buffers[2])
            else:
                backend.write(buffers[2], self.operands[2])
            launch()
            self.check(self._widened(backend.read(buffers[2])), input_roundoff)

        return Trial(backend, launch, check_exact, check_close, {"flops": 2 * m * n * k}, check_again)
