import numpy as np
import pytest

from matmark.errors import MatmarkError, Wrong
from matmark.measure import verify
from matmark.suites import dense


def test_the_dense_limit_is_the_documented_one():
    assert verify.dense_limit(4096, 2**-24, 2**-11) == 256 * 2**-24 + 2**-9


@pytest.mark.parametrize("factor, passes", [(0.9, True), (1.1, False), (np.nan, False), (np.inf, False)])
def test_dense_results_are_held_to_the_limit(factor, passes):
    reference = np.ones((20, 20))
    result = reference * (1 + factor * 1e-5)
    if passes:
        assert verify.dense(result, reference, 1e-5, 1) == pytest.approx(0.9e-5)
    else:
        with pytest.raises(Wrong):
            verify.dense(result, reference, 1e-5, 1)


def test_a_small_row_cannot_hide_behind_a_large_one():
    reference = np.array([1e12, 1e-6, 0])
    bounds = verify.sparse_bounds(np.array([3, 3, 0]), reference, np.dtype(np.float32))
    assert verify.within(reference * (1 + 1e-7), reference, bounds) == pytest.approx(1e-7)
    for result in ([1e12, 1.001e-6, 0], [1e12, 1e-6, 1e-44]):
        with pytest.raises(Wrong):
            verify.within(np.array(result), reference, bounds)


def test_relative_error_survives_huge_and_tiny_values():
    for scale in (1e-250, 1e250):
        assert verify.relative_error(np.array([1.5 * scale]), np.array([scale])) == pytest.approx(0.5)


def test_a_broken_blas_cannot_serve_as_the_reference():
    class OffByOne(np.ndarray):
        def __matmul__(self, other):
            product = np.asarray(self) @ other
            product[3, 4] += 1
            return product

    ones = np.ones((64, 64))
    with pytest.raises(MatmarkError, match="NumPy's own"):
        dense._product(ones.view(OffByOne), ones)


def test_operands_are_the_a5000_reports():
    a, _, _ = dense.DenseProblem(100, 100, 100, "float64", 1, 0.5).operands
    assert set(np.round(100 * a).ravel()) == {s * (100 * i + j) for s in (1, -1) for i in range(5) for j in range(5)}


@pytest.mark.parametrize("fault", [np.nan, np.inf, 1.5])
@pytest.mark.parametrize("place", [(0, 0), (700, 3), (1500, 1000)])
def test_one_fault_is_found_in_any_block_of_a_large_result(place, fault):
    reference = np.ones((1501, 1001))
    result = reference.astype(np.float32)
    verify.exact(result, reference)
    assert verify.dense(result * np.float32(1 + 2**-20), reference, 1e-5, 1) == pytest.approx(2**-20)
    result[place] = fault
    for check in (verify.exact, lambda *pair: verify.dense(*pair, 1e-2, 1)):
        with pytest.raises(Wrong, match=rf"1 of 1,502,501 .* at \[{place[0]}, {place[1]}\]"):
            check(result, reference)


def test_a_result_that_lacks_whole_blocks_is_refused():
    reference = np.ones((4096, 1024))
    with pytest.raises(ValueError, match="different shapes"):
        verify.dense(reference[:2048], reference, 1e-5, 1)
