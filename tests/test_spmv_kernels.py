import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from matmark.devices.backend import fill_with_nan, upload
from matmark.errors import Refused
from matmark.kernels.device_matrix import DeviceMatrix
from matmark.kernels.spmv import bind_cusp
from matmark.sparse.cusp import KERNEL_FORMATS
from matmark.sparse.formats import Pattern


def product(backend, kernel, matrix, x):
    stored = DeviceMatrix(backend, Pattern(matrix), matrix.data, x.dtype).stored(KERNEL_FORMATS[kernel])
    y = backend.empty((matrix.shape[0],), x.dtype)
    fill_with_nan(backend, y)
    launch = bind_cusp(backend, kernel, stored, upload(backend, x), y)
    launch()
    launch()  # must not add to the first
    return backend.read(y)


def with_lengths(lengths, cols, random):
    """Small whole numbers, zeros among them, so that every sum is exact."""
    columns = [np.sort(random.choice(cols, min(length, cols), replace=False)) for length in lengths]
    starts = np.cumsum([0, *map(len, columns)])
    values = random.integers(-3, 4, starts[-1]).astype(float)
    return sparse.csr_array((values, np.concatenate(columns), starts), shape=(len(lengths), cols))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("kernel", KERNEL_FORMATS)
@given(
    lengths=st.lists(st.sampled_from([0, 0, 1, 2, 5, 31, 32, 33, 300]), min_size=1, max_size=80),
    cols=st.sampled_from([1, 3, 70, 400]),
    seed=st.integers(0, 99),
)
def test_kernels_agree_with_scipy_and_keep_nan_to_its_rows(backend, kernel, dtype, lengths, cols, seed):
    random = np.random.default_rng(seed)
    matrix, x = with_lengths(lengths, cols, random), random.integers(-4, 5, cols).astype(dtype)
    if cols > 3:
        x[random.integers(cols)] = np.nan
    np.testing.assert_array_equal(product(backend, kernel, matrix, x), matrix @ x)


@pytest.mark.parametrize("kernel", KERNEL_FORMATS)
def test_one_huge_row_among_short_ones(backend, kernel):
    random = np.random.default_rng(0)
    matrix = with_lengths([3] * 5000 + [600_000] + [0, 4] * 2000, 600_000, random)
    x = random.integers(-2, 3, 600_000).astype(np.float64)
    if KERNEL_FORMATS[kernel] in ("dia", "ell"):
        with pytest.raises(Refused):
            product(backend, kernel, matrix, x)
    else:
        np.testing.assert_array_equal(product(backend, kernel, matrix, x), matrix @ x)


def test_only_the_tex_kernels_read_through_a_texture(backend, monkeypatch):
    decoy, real_texture = upload(backend, np.array([7.0, 8.0])), backend.texture
    monkeypatch.setattr(backend, "texture", lambda _: real_texture(decoy))
    for kernel in KERNEL_FORMATS:
        y = product(backend, kernel, sparse.eye_array(2, format="csr"), np.array([1.0, 2.0]))
        assert list(y) == ([7, 8] if kernel.endswith("_tex") else [1, 2])
