"""`emulated_gemm` on CuPy arrays, whose calls share one workspace on their card."""

import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from matmark import emulated_gemm
from matmark.devices.backend import Buffer, size_in_bytes
from matmark.suites.gemm.emulated.workspace import Layout

pytestmark = pytest.mark.gpu


@pytest.fixture
def cupy(gpu):
    import cupy

    return cupy


def whole_operands(seed, m, n, k, dtype=np.float64):
    """Returns matrices whose product any path gets exactly. With an odd seed, half of their values are zeros."""
    random = np.random.default_rng(seed)
    a = random.integers(1, 9, (m, k))
    b = random.integers(1, 9, (k, n))
    if seed % 2:
        a *= random.integers(0, 2, a.shape)
        b *= random.integers(0, 2, b.shape)
    return a.astype(dtype), b.astype(dtype)


def workspace_bytes(a, b):
    layout = Layout.of(Buffer(None, a.shape, a.dtype), Buffer(None, b.shape, b.dtype))
    return sum(size_in_bytes(*kind) for kind in layout.buffers().values())


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_later_calls_change_no_earlier_result(cupy, dtype):
    """Shapes return with other values, in other orders, and after a larger one has moved the workspace."""
    small, large = (300, 200, 400), (700, 520, 600)
    calls = [(small, "C"), (small, "C"), (large, "C"), (small, "C"), (small, "F"), (large, "F")]
    results = []
    for seed, (shape, order) in enumerate(calls):
        a, b = whole_operands(seed, *shape, dtype)
        factors = cupy.asarray(a, order=order), cupy.asarray(b, order=order)
        found, algorithm = emulated_gemm(*factors, alpha=seed + 1, return_algorithm=True)
        assert algorithm != "native", f"call {seed}"
        results.append((found, (seed + 1) * a @ b))
    for seed, (found, wanted) in enumerate(results):
        np.testing.assert_array_equal(found.get(), wanted, f"call {seed}")


def test_the_guard_judges_each_call_anew_and_keeps_no_operand(cupy):
    a, b = whole_operands(0, 300, 200, 400)
    c = np.ones((300, 200))
    on_card = [cupy.asarray(matrix) for matrix in (a, b, c)]
    for first, algorithm in ((2, "15 moduli"), (2.0**40, "native"), (3, "15 moduli")):
        a[0, 0] = on_card[0][0, 0] = first
        found = emulated_gemm(*on_card, beta=2, return_algorithm=True)
        assert found[1] == algorithm
        np.testing.assert_array_equal(found[0].get(), a @ b + 2 * c)

    references = [weakref.ref(matrix) for matrix in (*on_card, found[0])]
    del on_card, found
    assert all(reference() is None for reference in references)


def test_a_repeated_product_reuses_its_launches_and_reads_the_new_values(cupy):
    from matmark.api.card_workspace import bound_product

    a, b = whole_operands(0, 300, 200, 400)
    on_card = cupy.asarray(a), cupy.asarray(b)
    hits_before = bound_product.cache_info().hits
    for first in range(1, 6):
        a[0, 0] = on_card[0][0, 0] = first
        np.testing.assert_array_equal(emulated_gemm(*on_card).get(), a @ b)
    assert bound_product.cache_info().hits >= hits_before + 3


def test_threads_with_streams_of_their_own_get_their_own_products(cupy):
    def multiply(seed):
        a, b = whole_operands(seed, 200 + 100 * seed, 256, 384)
        stream = cupy.cuda.Stream(non_blocking=True)
        stream.use()
        a_on_card = cupy.asarray(a)
        b_on_card = cupy.asarray(b)
        results = [emulated_gemm(a_on_card, b_on_card, return_algorithm=True) for _ in range(4)]
        assert cupy.cuda.get_current_stream() == stream
        for found, algorithm in results:
            assert algorithm != "native"
            np.testing.assert_array_equal(found.get(), a @ b, f"thread {seed}")

    with ThreadPoolExecutor(4) as threads:
        list(threads.map(multiply, range(4)))


def test_each_card_multiplies_its_own_arrays(cupy):
    a, b = whole_operands(0, 300, 200, 400)
    current = cupy.cuda.Device().id
    for card in range(cupy.cuda.runtime.getDeviceCount()):
        with cupy.cuda.Device(card):
            factors = cupy.asarray(a), cupy.asarray(b)
        found = emulated_gemm(*factors)
        assert (found.device.id, cupy.cuda.Device().id) == (card, current)
        np.testing.assert_array_equal(found.get(), a @ b)


def test_growing_shapes_on_several_streams_leave_one_workspace_which_the_pool_can_free(cupy):
    pool = cupy.get_default_memory_pool()
    a, b = (cupy.asarray(matrix) for matrix in whole_operands(0, 1536, 256, 2048))
    cupy.cuda.Device().synchronize()
    pool.free_all_blocks()
    before = pool.total_bytes()

    result_bytes = 0
    for rows in range(256, len(a) + 1, 256):
        with cupy.cuda.Stream():
            result_bytes += emulated_gemm(a[:rows], b).nbytes
    largest = workspace_bytes(a, b)
    assert largest <= pool.total_bytes() - before <= 1.01 * largest + result_bytes
    pool.free_all_blocks()
    assert pool.total_bytes() <= before


def test_without_room_for_the_workspace_the_native_product_runs(cupy):
    pool = cupy.get_default_memory_pool()
    a, b = whole_operands(0, 512, 512, 2048)
    factors = cupy.asarray(a), cupy.asarray(b)
    pool.free_all_blocks()
    limit = pool.get_limit()
    pool.set_limit(pool.total_bytes() + workspace_bytes(a, b) // 2)
    try:
        found, algorithm = emulated_gemm(*factors, return_algorithm=True)
    finally:
        pool.set_limit(limit)
    assert algorithm == "native"
    np.testing.assert_array_equal(found.get(), a @ b)
