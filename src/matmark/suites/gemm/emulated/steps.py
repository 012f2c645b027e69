"""The kernels and workspace of one emulated product: the guard, and then splitting, multiplying and rebuilding."""

from typing import TYPE_CHECKING, cast

import numpy as np

from matmark.devices.backend import Array, Buffer, KernelBackend, Launch, upload
from matmark.kernels import tensor_cores
from matmark.kernels.program import beside, build, ceil_div, in_sequence
from matmark.suites.gemm.emulated import moduli

if TYPE_CHECKING:
    from matmark.devices.cuda import CudaBackend

NATIVE = "native"
_HEADER, *_PORTABLE = beside(__file__, "pieces.h", "guard.cl", "split.cl", "rebuild.cl")
_PLAIN, _ON_TENSOR_CORES = beside(__file__, "multiply_plainly.cl", "multiply.cu")
_GROUP, _PADDING, _LEVEL, _SLICE_BYTES, _LOG_UNIT = 256, 256, 128, 128, 1024
_OPTION = np.dtype([("count", np.int32), ("log_norm", np.int32), ("least_ratio", np.float32)])
_BAND, _SUMMING_THREADS = 8, 1 << 18
# By the bytes of a value: the logarithm of a line's largest norm, and of its least, negated.
_RANGES = {8: 400, 4: 50}
_LONGEST_DOUBLE_K = 1 << 16  # so that sums of bytes' products stay within 2^30
_SHORTEST_SINGLE_K = 256  # in a shorter sum, the native product loses less than two halves do
_MANY_ELEMENTS = 1 << 22  # with fewer, cuBLAS may sum K in parts, and is then more accurate
_LONGEST_SMALL_SINGLE_K = 1 << 14  # for the same reason
_ALWAYS_ALLOWED_BYTES, _MOST_TIMES_OPERANDS = 256 << 20, 4
_LEAST_RATIO_DOUBLE, _LEAST_RATIO_SINGLE, _LOG_NORM_SINGLE = 0.2, 2**-12, 15


def _padded(lines: int) -> int:
    return ceil_div(lines, _PADDING) * _PADDING


def _fits(m: int, n: int, k: int, value_bytes: int) -> bool:
    """Padding would make a very thin product's workspace hundreds of times its operands."""
    inputs = (_padded(m) + _padded(n)) * ceil_div(k, _LEVEL) * _LEVEL
    workspace = len(moduli.MODULI) * (inputs + _padded(m) * _padded(n)) if value_bytes == 8 else 4 * inputs
    return workspace <= max(_ALWAYS_ALLOWED_BYTES, _MOST_TIMES_OPERANDS * value_bytes * (m * k + k * n + m * n))


def options_for(m: int, n: int, k: int, value_bytes: int) -> Array:
    """guard.cl's options. With none, the product is always the native one."""
    is_small, first = m * n < _MANY_ELEMENTS, moduli.log_norm(moduli.FEWEST)
    if value_bytes == 4:
        is_accurate = k >= _SHORTEST_SINGLE_K and not (is_small and k > _LONGEST_SMALL_SINGLE_K)
        rows = [(1, _LOG_NORM_SINGLE * _LOG_UNIT, _LEAST_RATIO_SINGLE)]
    else:
        is_accurate, counts = k <= _LONGEST_DOUBLE_K, range(moduli.FEWEST + is_small, len(moduli.MODULI) + 1)
        norms = {count: moduli.log_norm(count) for count in counts}
        rows = [
            (count, int(norm * _LOG_UNIT), _LEAST_RATIO_DOUBLE * 2 ** (first - norm)) for count, norm in norms.items()
        ]
    return np.array(rows * (is_accurate and _fits(m, n, k, value_bytes)), _OPTION)


class Emulation:
    """For a shape that has options. When the guard chooses the native product, the other steps leave C alone."""

    def __init__(
        self, backend: KernelBackend, a: Buffer, b: Buffer, c: Buffer, alpha: float, beta: float, in_graph: bool = False
    ) -> None:
        (m, k), n, self._is_double = a.shape, b.shape[1], c.dtype == np.float64
        self._backend, self._shape, self._dtype, self.workspace_bytes = backend, (m, n, k), c.dtype, 0
        self._defines = {"RANGE": _RANGES[c.dtype.itemsize], "MOST_MODULI": len(moduli.MODULI), "BAND": _BAND}
        self._defines |= {"EVEN": int(n % 2 == 0), "READS_C": int(beta != 0), "IN_GRAPH": int(in_graph)}
        self._program = build(backend, (_HEADER, *_PORTABLE), c.dtype, **self._defines)
        self._options = upload(backend, options_for(m, n, k, c.dtype.itemsize).view(np.int32).reshape(-1, 3))
        self._chosen, self._moduli = self._room(np.int32, 2), upload(backend, moduli.constants())
        self._planes = len(moduli.MODULI) if self._is_double else 1
        self._slices = ceil_div(k, _LEVEL) * (1 if self._is_double else 4)
        self._judging, self._splitting = list[Launch](), list[Launch]()
        sides = self._prepare(a, m, a.is_transposed), self._prepare(b, n, not b.is_transposed)
        norms, self._worst, pieces = zip(*sides, strict=True)
        self._residues = self._room(np.uint8, self._planes * _padded(m) * _padded(n) * self._is_double)
        self._result = m, n, c.dtype.type(alpha), c.dtype.type(beta), self._chosen, *norms, c
        self._blocks = (ceil_div(m, 16) * (_padded(n) // 64),), (_GROUP,)  # a thread for each word of residues
        self.compute = in_sequence(*self._splitting[::-1], self._bind_multiplying(*pieces), *self._bind_rebuilding())

    def _room(self, dtype: type, *shape: int) -> Buffer:
        buffer = self._backend.empty(shape, dtype)
        self.workspace_bytes += buffer.nbytes
        return buffer

    def _prepare(self, matrix: Buffer, lines: int, is_across: bool) -> tuple[Buffer, Buffer, Buffer]:
        """Binds an operand's steps, and returns its lines' norms, its least even lines and its pieces."""
        k, padded, bind = self._shape[2], _padded(lines), self._program.bind
        depth = max(32, ceil_div(k * padded, 8 * _SUMMING_THREADS) * 8) if is_across else k
        parts = ceil_div(k, depth)
        sums, norms = self._room(np.float64, parts, lines, 3), self._room(np.int32, padded)
        worst, pieces = (
            self._room(np.float32, padded // 32, 2),
            self._room(np.uint8, self._planes * self._slices * padded, _SLICE_BYTES),
        )
        self._judging += [
            bind("sum_across", (parts * padded // _GROUP,), (_GROUP,), lines, k, matrix, sums, depth)
            if is_across
            else bind("sum_along", (ceil_div(32 * lines, _GROUP),), (_GROUP,), lines, k, matrix, sums),
            bind("judge_lines", (padded // 32,), (_GROUP,), lines, k, parts, sums, norms, worst),
        ]
        arguments = lines, k, int(is_across), matrix, norms, self._chosen, self._moduli, pieces
        self._splitting.append(bind("split", (padded // 32 * ceil_div(k, _LEVEL),), (_GROUP,), *arguments))
        return norms, worst, pieces

    def _bind_multiplying(self, a: Buffer, b: Buffer) -> Launch:
        (m, n, _), arguments = self._shape, (*self._result, self._slices, self._moduli, self._residues)
        if self._backend.name == "opencl":
            program = build(self._backend, (_HEADER, _PLAIN), self._dtype, **self._defines)
            return program.bind("multiply_plainly", *self._blocks, *arguments, a, b)
        backend = cast("CudaBackend", self._backend)
        if backend.architecture != tensor_cores.HOPPER:
            program = build(backend, (tensor_cores.TILES, _HEADER, _ON_TENSOR_CORES), self._dtype, **self._defines)
            grid = ceil_div(m, 128) * ceil_div(n, 256), self._planes
            return program.bind("multiply_pieces", grid, (_GROUP,), *arguments, a, b)
        files = tensor_cores.TILES, tensor_cores.WGMMA, tensor_cores.RING, _HEADER, _ON_TENSOR_CORES
        instruction = (
            tensor_cores.wgmma_defines("int8") if self._is_double else tensor_cores.wgmma_defines("float16", 64)
        )
        program = build(backend, files, self._dtype, **self._defines, **instruction, **tensor_cores.ring_defines(2))
        maps = tensor_cores.as_argument([backend.tensor_map(each, (64, _SLICE_BYTES)) for each in (a, b)])
        blocks = tensor_cores.ring_blocks(backend, 2, m, n, self._planes)
        return program.bind("multiply_pieces", (blocks,), (tensor_cores.RING_THREADS,), *arguments, maps)

    def _bind_rebuilding(self) -> list[Launch]:
        if not self._is_double:
            return []
        weights = upload(self._backend, moduli.rebuilding_weights())
        return [self._program.bind("rebuild", *self._blocks, *self._result, weights, self._residues)]

    def bind_guard(self, condition: int = 0) -> Launch:
        lists = (part for each in (*self._worst, self._options) for part in (each.shape[0], each))
        choose = self._program.bind("choose", (1,), (_GROUP,), *lists, self._chosen, np.uint64(condition))
        return in_sequence(*self._judging, choose)

    def chosen(self) -> str:
        """What the guard chose last. It waits for the device."""
        count = int(self._backend.read(self._chosen)[0])
        return NATIVE if count == 0 else f"{count} moduli" if self._is_double else "2 halves"
