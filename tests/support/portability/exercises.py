"""Exercises that together launch every portable kernel. Each takes a back end, and checks the results.

Oclgrind interprets every instruction, so the sizes are the smallest that have several groups and ragged edges.
"""

import os
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from matmark.devices.backend import upload
from matmark.devices.host import HostBackend
from matmark.devices.info import DeviceInfo
from matmark.kernels.program import beside, build
from matmark.measure import self_test
from matmark.measure.clocks import TimingKernels
from matmark.measure.contents import Answer, HostContents, on_device
from matmark.measure.values import RUN_LENGTH, Values
from matmark.records.precision import PRECISIONS
from matmark.suites.batched.matmult8 import bind_matmult8, from_streams, to_streams
from matmark.suites.burn_in import launchers as burn_in
from matmark.suites.gemm.emulated.steps import NATIVE, Emulation
from matmark.suites.gemm.emulated.workspace import Layout
from matmark.suites.graphs.chain import SIDE, Chain
from matmark.suites.limits.launchers import FmaChains, Streaming
from matmark.suites.spmm import auto as spmm
from matmark.suites.spmv.layouts import cusp
from matmark.suites.spmv.layouts.blocks import Blocks, Bsr
from matmark.suites.spmv.layouts.csr import Csr, Pattern, as_csr
from matmark.suites.spmv.layouts.slices import Slices
from matmark.suites.spmv.layouts.tiles import Tiles
from matmark.suites.tensor.launchers import bind_tiled
from matmark.suites.xgemm.defaults import IRIS_PRO, starting_points
from matmark.suites.xgemm.launcher import bind_xgemm
from matmark.suites.xgemm.mma.launcher import bind_xgemm_mma
from matmark.suites.xgemm.tuning.size_classes import SIZES
from tests.support.dense_products import integer_operands
from tests.support.spmv_products import product, with_lengths
from tests.support.stand_ins.tensor_cores import SMALL_SET, with_tensor_cores


def _whole_numbers(shape, dtype=np.float32):
    """Returns numbers so small that all sums of their products are exact."""
    random = np.random.default_rng(0)
    numbers = random.integers(-4, 5, shape)
    if np.dtype(dtype).kind == "c":
        numbers = numbers + 1j * random.integers(-4, 5, shape)
    return numbers.astype(dtype)


def _result(backend, launch, buffer):
    launch()
    return backend.read(buffer)


def timing(backend):
    source = upload(backend, _whole_numbers(16))
    target = backend.empty((16,), np.float32)
    program = build(backend, beside(self_test.__file__, "self_test.cl"), np.float32)
    doubled = _result(backend, program.bind("twice", (1,), (1,), source, target), target)
    assert_array_equal(doubled, 2 * _whole_numbers(16))

    kernels = TimingKernels(backend)  # which have no results
    kernels.flush()
    kernels.busy(10)()


def _fill_and_compare(backend, shape, values):
    on_host = HostBackend().empty(shape, values.table.dtype)
    HostContents().bind_fill(on_host, values, 1)()
    contents = on_device(backend)
    buffer = backend.empty(shape, values.table.dtype)
    filled = _result(backend, contents.bind_fill(buffer, values, 1), buffer)
    assert_array_equal(filled.astype(float), on_host.handle.astype(float))

    filled.flat[-1] = 7
    backend.write(buffer, filled)
    assert contents.compare(buffer, Answer(values), 1).beyond == 1


def checking(backend):
    dtypes = {row.dtype for row in PRECISIONS.values()} | {row.result_dtype for row in PRECISIONS.values()}
    for dtype in sorted(dtypes):
        _fill_and_compare(backend, (2, 3, 150), Values(_whole_numbers((2, 140), dtype), "mn"))
    tall = (RUN_LENGTH + 1, 2)
    _fill_and_compare(backend, tall, Values(_whole_numbers(tall), "mn"))


def limits(backend):
    for kernel in ("copy", "read"):
        plan = Streaming.of(backend, kernel)
        source = _whole_numbers((2, plan.items, plan.group, plan.lanes))
        wanted = source if kernel == "copy" else source.sum(axis=(1, 3))
        target = backend.empty(wanted.shape, np.float32)
        launch = plan.bind(backend, kernel, upload(backend, source), target)
        assert_array_equal(_result(backend, launch, target), wanted)

    for dtype in sorted(backend.traits.dtypes & {"float16", "float32", "float64"}):
        plan = replace(FmaChains.of(backend, dtype), threads=512, steps=40)
        start = _whole_numbers(plan.elements, dtype)
        finish = backend.empty(start.shape, dtype)
        ones = upload(backend, np.ones((2, plan.lanes), dtype))
        launch = plan.bind(backend, ones, upload(backend, start), finish)
        assert_array_equal(_result(backend, launch, finish), start + plan.steps)


def burning_in(backend):
    words = np.arange(8192, dtype=np.uint32)
    expected = upload(backend, words)
    result = backend.empty(words.shape, words.dtype)
    tally = upload(backend, np.zeros(6, np.uint32))
    burn_in.bind_copy(backend, expected, result)()
    burn_in.bind_flip(backend, result, position=5000, bit=0)()
    counts = _result(backend, burn_in.bind_check(backend, expected, result, tally), tally)
    chunks, wrong_words, _, position, found, wanted = counts.tolist()
    assert (chunks, wrong_words, position, found, wanted) == (2, 1, 5000, 5001, 5000)


def small_products(backend):
    a, b = _whole_numbers((2, 260, 8, 8))
    for passes in (1, 4, 16):
        streams = [upload(backend, to_streams(matrices)) for matrices in (a, b, a * np.nan)]
        launch = bind_matmult8(backend, passes, *streams)
        assert_array_equal(from_streams(_result(backend, launch, streams[2])), a @ b)

    chain = Chain(backend, 2)
    x, w = _whole_numbers((2, SIDE, SIDE))
    backend.write(chain.x, x)
    backend.write(chain.w, w)
    assert_array_equal(_result(backend, chain.bind_launches(), chain.result), x @ w @ w)

    a, b, _ = integer_operands(32, 48, 32, np.float16)
    c = backend.empty((32, 48), np.float32)
    launch = bind_tiled(backend, upload(backend, a), upload(backend, b), c)
    assert_array_equal(_result(backend, launch, c), a @ b)


def emulation(dtype, backend):
    random = np.random.default_rng(0)
    k = 257 if dtype == "float32" else 100  # a shorter product of floats is never emulated
    a = np.maximum(random.normal(size=(3, k)), 0).astype(dtype)  # its zeros need the guard's second bound
    b = random.normal(size=(k, 5)).astype(dtype)
    c = backend.empty((3, 5), dtype)
    factors = upload(backend, a), upload(backend, b)
    steps = Emulation(backend, Layout.of(*factors))
    steps.bind_guard(*factors)()
    assert steps.verdict(backend.read).wants_second_bound
    steps.bind_second_bound(*factors)()
    found = _result(backend, steps.bind_product(*factors, c, 1, 0), c)
    assert steps.verdict(backend.read).algorithm != NATIVE
    assert_allclose(found, a.astype(np.longdouble) @ b, rtol=0, atol=200 * np.finfo(dtype).eps)


def _uneven_matrix(cols=700):
    """Has empty rows, and long ones that several teams and groups share."""
    return with_lengths([0, 1, 650, 0, 0, 31, 32, 33, *[2, 5, 0, 7] * 70, 300, 3], cols, np.random.default_rng(0))


def _banded_matrix():
    """Has slices that lie along its diagonals, and one that does not."""
    matrix = sparse.diags_array([1.0] * 4, offsets=[-39, -1, 0, 5], shape=(300, 290), format="lil")
    matrix[70, 200] = 1
    matrix[71, 100] = 1
    return matrix.tocsr()


def _block_matrix(side, trim=1):
    """Has dense blocks, and `trim` rows and columns fewer than whole ones would give."""
    nodes = with_lengths([9, 0, 150, *[2, 3] * 8], 150, np.random.default_rng(0))
    whole = sparse.kron(nodes != 0, np.ones((side, side)), "csr")
    return whole[: whole.shape[0] - trim, : whole.shape[1] - trim]


def _with_values(matrix, dtype):
    return sparse.csr_array((_whole_numbers(matrix.nnz, dtype), matrix.indices, matrix.indptr), matrix.shape)


def _check_spmv(backend, kernel, matrix, dtype, **options):
    matrix = _with_values(matrix, dtype)
    x = _whole_numbers(matrix.shape[1], dtype)
    assert_array_equal(product(backend, kernel, matrix, x, **options), matrix @ x, err_msg=kernel)


def cusp_spmv(dtype, backend):
    with patch.object(cusp, "HYB_FEWEST_ROWS", 0):  # or so small a matrix would have no part in ELL
        for kernel, layout in cusp.KERNEL_FORMATS.items():
            matrix = _banded_matrix() if layout in ("dia", "ell") else _uneven_matrix()
            _check_spmv(backend, kernel, matrix, dtype)


def _as_tiles(side, items, rounds, csr):
    blocks = Blocks.of(csr, side)
    assert blocks.side == side
    return Tiles(csr, blocks, items, rounds)


def auto_spmv(dtype, backend):
    for seeks_diagonals in (False, True):
        _check_spmv(backend, "auto", _banded_matrix(), dtype, store=partial(Slices, seeks_diagonals=seeks_diagonals))
    _check_spmv(backend, "auto", _uneven_matrix(), dtype, store=as_csr)  # as on a CPU
    _check_spmv(backend, "auto", _uneven_matrix(), dtype)
    _check_spmv(backend, "auto", _uneven_matrix(cols=70_000), dtype, store=partial(_as_tiles, 1, 8, 2))
    _check_spmv(backend, "auto", _block_matrix(3), dtype, store=partial(_as_tiles, 3, 4, 1))


def bsr_layout(backend):
    matrix = _with_values(_block_matrix(3, trim=0), float)
    bsr = Bsr(Csr(backend, Pattern(matrix), matrix.data))
    starts, columns, values = map(backend.read, bsr.buffers)
    rebuilt = sparse.bsr_array((values.reshape(-1, 3, 3), columns, starts), shape=matrix.shape)
    assert_array_equal(rebuilt.toarray(), matrix.toarray())


def _check_spmm(backend, matrix, vectors, dtype):
    """Returns the format that was chosen."""
    matrix = _with_values(matrix, dtype)
    x = _whole_numbers((matrix.shape[1], vectors), dtype)
    y = backend.empty((matrix.shape[0], vectors), dtype)
    pieces = spmm.as_best(Csr(backend, Pattern(matrix), matrix.data), vectors)
    launch = spmm.bind_auto(backend, pieces, upload(backend, x), y)
    assert_array_equal(_result(backend, launch, y), matrix @ x)
    return pieces


def auto_spmm(dtype, backend):
    one_long_row = with_lengths([0, 1, 2100, 0, 31, 32, 33, *[2, 5, 0, 7] * 20, 300], 2200, np.random.default_rng(0))
    pieces = _check_spmm(backend, one_long_row, 8, dtype)
    assert 0 < pieces.long_cuts < pieces.cuts.shape[0]
    pieces = _check_spmm(backend, _block_matrix(3), 3, dtype)
    assert pieces.side == 3
    pieces = _check_spmm(backend, _banded_matrix()[:40], 19, dtype)  # two tiles of X, the second of them ragged
    assert pieces.tiling.words == 2


def _check_xgemm(backend, precision, parameters, shape, bind=bind_xgemm):
    a, b, c = integer_operands(*shape, PRECISIONS[precision].dtype)
    buffers = [upload(backend, matrix) for matrix in (a, b, c)]
    launch = bind(backend, parameters, *buffers, 2, -1)
    assert_array_equal(_result(backend, launch, buffers[2]), 2 * a @ b - c, err_msg=str(parameters))


def _two_tiles(parameters, rest=3):
    """Returns a shape with a tile and two slices of K, and `rest` more of each. A rest of 8 leaves vectors whole."""
    return 5, parameters["MWG"] + rest, 2 * parameters["KWG"] + rest


def _built_in_sets(backend, kind, precision, size):
    """Returns the sets for a device of which the database knows nothing. The first is the global default."""
    traits = backend.traits
    device = DeviceInfo.model_construct(
        kind=kind, largest_group=traits.largest_group, local_memory_bytes=traits.local_memory_bytes
    )
    return starting_points(device, "xgemm", precision, size)


def default_xgemm(precision, backend):
    for size in (min(SIZES), max(SIZES)):
        parameters = _built_in_sets(backend, "gpu", precision, size)[0]
        _check_xgemm(backend, precision, parameters, _two_tiles(parameters))
        _check_xgemm(backend, precision, parameters, _two_tiles(parameters, rest=8))


def other_xgemm(precision, backend):
    """The other sets from which a GPU's search starts, and the kernel for CPUs."""
    for_a_gpu = _built_in_sets(backend, "gpu", precision, max(SIZES))[1:]
    for_a_cpu = _built_in_sets(backend, "cpu", precision, min(SIZES))[0]
    for parameters in (*for_a_gpu, for_a_cpu):
        _check_xgemm(backend, precision, parameters, _two_tiles(parameters))


def iris_pro_xgemm(backend):
    for parameters in IRIS_PRO.values():
        _check_xgemm(backend, "single", parameters, _two_tiles(parameters))


def xgemm_with_a_tail(precision, backend):
    """The only tile is cut along K, since it would leave a compute unit idle."""
    parameters = _built_in_sets(backend, "gpu", precision, min(SIZES))[0]
    _check_xgemm(backend, precision, parameters | {"TAIL": 1}, (5, 7, 131))


def xgemm_mma(precision, backend):
    """It is only for NVIDIA's cards, but with a stand-in for its assembly Oclgrind can check its addresses."""
    pretended = with_tensor_cores(backend)
    parameters = SMALL_SET | {"MWG": 32, "NWG": 64, "MWARP": 16, "NWARP": 32}
    # The stand-in has a global variable, which OpenCL 1.2 lacks. Oclgrind cannot run later versions' generic pointers.
    features = "+all,-__opencl_c_generic_address_space,-__opencl_c_pipes,-__opencl_c_device_enqueue"
    with patch.dict(os.environ, OCLGRIND_BUILD_OPTIONS=f"-cl-std=CL3.0 -cl-ext={features}"):
        for shape in ((35, 9, 19), (5, 72, 8)):
            _check_xgemm(pretended, precision, parameters, shape, bind_xgemm_mma)


def _for_each(exercises, variants):
    named = {}
    for exercise in exercises:
        for variant in variants:
            named[f"{exercise.__name__}-{variant}"] = partial(exercise, variant)
    return named


_PLAIN = (timing, checking, limits, burning_in, small_products, bsr_layout, iris_pro_xgemm)

_FOR_BOTH = {
    **{exercise.__name__: exercise for exercise in _PLAIN},
    **_for_each([emulation, cusp_spmv], ["float32", "float64"]),
    **_for_each([auto_spmv, auto_spmm], ["float32", "float64", "complex64", "complex128"]),
    **_for_each([default_xgemm, xgemm_with_a_tail], ["single", "double"]),
    **_for_each([other_xgemm], ["single"]),
}
# Oclgrind has no half arithmetic, and Intel's vectorizer miscompiles the stand-in in xgemm_mma, which is not inlined.
ON_OCLGRIND = _FOR_BOTH | _for_each([xgemm_mma], ["half", "double"])
ON_INTEL = _FOR_BOTH | _for_each([default_xgemm, xgemm_with_a_tail, other_xgemm], ["half"])
