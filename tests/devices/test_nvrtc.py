"""Every CUDA kernel compiles, with the definitions that its launcher really gives it."""

import contextlib
import re
from types import SimpleNamespace

import numpy as np
import pytest

from matmark.devices.backend import Traits
from matmark.devices.host import HostBackend
from matmark.errors import BuildError, Unsupported
from matmark.kernels.program import PORTABLE, beside, build
from matmark.measure import self_test
from matmark.measure.clocks import TimingKernels
from matmark.measure.contents import on_device
from matmark.records.precision import PRECISION_OF_DTYPE, PRECISIONS
from matmark.sparse.generate import generate
from matmark.suites.batched.matmult8 import bind_matmult8
from matmark.suites.burn_in import launchers as burn_in
from matmark.suites.gemm.emulated.steps import Emulation
from matmark.suites.gemm.emulated.workspace import Layout
from matmark.suites.gemm.narrow import bind_conversion
from matmark.suites.graphs.chain import Chain
from matmark.suites.limits.launchers import FmaChains, Streaming
from matmark.suites.limits.tensor_peak import TensorPeak
from matmark.suites.spmm.auto import bind_auto
from matmark.suites.spmm.pieces import Pieces, Tiling
from matmark.suites.spmv.dispatch import bind_spmv, in_format_of
from matmark.suites.spmv.layouts import blocks
from matmark.suites.spmv.layouts.blocks import Blocks
from matmark.suites.spmv.layouts.building import Builder
from matmark.suites.spmv.layouts.csr import Csr, Pattern
from matmark.suites.spmv.layouts.cusp import KERNEL_FORMATS
from matmark.suites.spmv.layouts.slices import Slices
from matmark.suites.spmv.layouts.tiles import Tiles
from matmark.suites.tensor import launchers as tensor
from matmark.suites.tensor.tuned import bind_tuned

pytestmark = pytest.mark.nvrtc


@pytest.fixture
def compile_for():
    pytest.importorskip("cupy", reason="needs CuPy: MATMARK_CUDA=13 ./run pytest")
    from matmark.devices.cuda import compile_for

    return compile_for


class CompilingBackend(HostBackend):
    """Compiles for a card that is not there, launches nothing, and notes which kernels were bound."""

    name = "compiled"

    def __init__(self, compile_for, architecture):
        self.traits = Traits(
            is_cpu=False,
            compute_units=4,
            memory_bytes=1 << 30,
            largest_buffer_bytes=1 << 30,
            cache_bytes=1 << 20,
            largest_group=1024,
            local_memory_bytes=48 << 10,
            ptx=architecture,
            dtypes=frozenset(PRECISION_OF_DTYPE),
        )
        self.architecture = architecture
        self.largest_shared_bytes = (227 if architecture == 90 else 99) << 10
        self.bound = set()
        self._compile_for = compile_for

    def read(self, buffer):
        return np.full(buffer.shape, 0 if buffer.dtype == np.uint8 else 1, buffer.dtype)

    def tensor_map(self, buffer, box, pitch=0):
        return bytes(128)

    def texture(self, buffer):
        return buffer

    def build(self, source, defines):
        code = self._compile_for(source, defines, self.architecture)

        def bind(kernel, *_):
            assert kernel.encode() in code
            self.bound.add(kernel)
            return lambda: None

        return SimpleNamespace(bind=bind)


def bind_measuring_kernels(backend):
    TimingKernels(backend).busy(1)
    build(backend, beside(self_test.__file__, "self_test.cl"), np.float32).bind("twice")
    for row in PRECISIONS.values():
        for types in ((row.dtype, row.dtype), (row.result_dtype, row.result_dtype), (row.result_dtype, "float64")):
            program = on_device(backend).program_for(*map(np.dtype, types))
            program.bind("fill")
            program.bind("compare")


def bind_limits(backend):
    for dtype in (np.float16, np.float32, np.float64):
        buffer = backend.empty((4,), dtype)
        FmaChains.of(backend, dtype).bind(backend, buffer, buffer, buffer)
    for row in PRECISIONS.values():
        if row.cuda_capability <= backend.architecture:
            with contextlib.suppress(Unsupported):
                TensorPeak.of(backend, np.dtype(row.dtype)).bind(backend, buffer, buffer, buffer)
    for kernel in ("copy", "read"):
        Streaming.of(backend, kernel).bind(backend, kernel, buffer, buffer)


def bind_sparse_kernels(backend):
    matrix = generate("fem", 1e-3)
    for dtype in (np.float32, np.float64, np.complex64, np.complex128):
        csr = Csr(backend, Pattern(matrix), matrix.data.astype(dtype))
        x = backend.empty((1,), dtype)
        for kernel in KERNEL_FORMATS:
            if csr.dtype.kind != "c":
                bind_spmv(backend, kernel, in_format_of(kernel, csr), x, x)
        bind_spmv(backend, "auto", csr, x, x)
        bind_spmv(backend, "auto", Slices(csr, True), x, x)
        for side in (1, 3):
            bind_spmv(backend, "auto", Tiles(csr, Blocks(side, csr.pattern.lengths, x), 2, 1), x, x)
            vectors = 8 if side == 1 else 7
            block = backend.empty((8, vectors), dtype)
            tiling = Tiling(
                4, scalars=16 // x.nbytes if side == 1 else 1, lanes=2, words=2, height=16, unroll=2, group=128
            )
            bind_auto(backend, Pieces(csr, Blocks(side, csr.pattern.lengths[::side], x), tiling, vectors), block, block)
    Builder(csr, beside(blocks.__file__, "blocks.cl")).run("fill_bsr", 1, SIDE=3)
    Blocks.of(csr, 3)


def bind_dense_kernels(backend):
    square = backend.empty((256, 256), np.float32)
    for bind in (tensor.bind_tiled, tensor.bind_naive, tensor.bind_mma):
        with contextlib.suppress(Unsupported):
            bind(backend, square, square, square)
    for given, result in (("float16", "float32"), ("bfloat16", "bfloat16")):
        odd = backend.empty((3, 3), given)
        with contextlib.suppress(Unsupported):
            bind_tuned(backend, odd, odd.transposed(), backend.empty((3, 3), result))
    if backend.architecture >= 80:
        for dtype in (np.float32, np.float64):
            operand = backend.empty((256, 256), dtype)
            emulation = Emulation(backend, Layout.of(operand, operand), condition=1)
            emulation.bind_guard(operand, operand)
            emulation.bind_second_bound(operand, operand)
            emulation.bind_product(operand, operand, operand, 1, 0.5)
    for route in ("narrow_fp16", "narrow_bf16", "split_fp16"):
        for operand in (square, backend.empty((3, 3), np.float32)):
            with contextlib.suppress(Unsupported):
                bind_conversion(backend, route, operand, operand, 1, square)
    for passes in (1, 4, 16):
        bind_matmult8(backend, passes, square, square, square)
    Chain(backend, 2).bind_launches()
    burn_in.bind_copy(backend, square, square)
    burn_in.bind_check(backend, square, square, square)
    burn_in.bind_flip(backend, square, 0, 0)


FOR_OTHER_VENDORS = {"add_carries", "multiply_plainly"}
FOR_HOPPER = {"tuned", "copy_rows"}
OF_EMULATION = {
    "sum_lines",
    "judge_lines",
    "choose",
    "choose_again",
    "split",
    "multiply_pieces",
    "rebuild",
}
FROM_AMPERE = {"mma", "tensor_peak", *OF_EMULATION}
LEFT_OUT = {75: FROM_AMPERE | FOR_HOPPER, 86: FOR_HOPPER, 90: set(), 120: FOR_HOPPER}


@pytest.mark.slow
@pytest.mark.parametrize("architecture", LEFT_OUT)
def test_every_kernel_compiles(compile_for, architecture):
    backend = CompilingBackend(compile_for, architecture)
    bind_measuring_kernels(backend)
    bind_limits(backend)
    bind_sparse_kernels(backend)
    bind_dense_kernels(backend)
    sources = "".join(path.read_text() for path in PORTABLE.parents[1].rglob("*.c[lu]"))
    written = re.findall(r"(?:KERNEL (?:\w+\(\d+\) )?void (?:__\w+__\(.*?\)\s+)*|RING_KERNEL\()(\w+)", sources)
    assert set(written) - FOR_OTHER_VENDORS - backend.bound == LEFT_OUT[architecture]


def test_a_compile_error_is_quoted(compile_for):
    with pytest.raises(BuildError, match="undeclared_name"):
        compile_for("__global__ void f() { undeclared_name = 1; }", {}, 90)
