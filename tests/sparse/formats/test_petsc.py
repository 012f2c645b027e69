"""PETSc's binary matrices, from each kind of build."""

import gzip
import tracemalloc
from fractions import Fraction

import numpy as np
import pytest
from scipy import sparse

from matmark.errors import MatrixError

MATRIX_ID = 1211216
VECTOR_ID = 1211214
REAL = np.triu(np.random.default_rng(1).normal(size=(7, 9)))
COMPLEX = REAL + 1j * np.triu(np.random.default_rng(2).normal(size=(7, 9)))
LAPLACIAN = np.array([[4.0, -1], [-1, 4]])


def integers(numbers, index_type=">i4"):
    return np.array(numbers, index_type).tobytes()


def saved(dense, value_type=">f8", index_type=">i4"):
    matrix = sparse.csr_array(dense)
    structure = [MATRIX_ID, *matrix.shape, matrix.nnz, *np.diff(matrix.indptr), *matrix.indices]
    return integers(structure, index_type) + matrix.data.astype(value_type).tobytes()


def vector(length, value_type=">f8", index_type=">i4"):
    return integers([VECTOR_ID, length], index_type) + np.ones(length, value_type).tobytes()


def quadruple(number):
    """Returns a positive number's bytes in IEEE 754's binary128."""
    exponent = int(np.floor(np.log2(float(number))))
    significand = round(Fraction(number) * Fraction(2) ** (112 - exponent))
    return (((exponent + 16382) << 112) + significand).to_bytes(16)  # the leading one adds 1 to the exponent


@pytest.mark.parametrize("index_type", [">i4", ">i8"])
@pytest.mark.parametrize("value_type, dense", [(">f4", REAL), (">f8", REAL), (">c16", COMPLEX)])
def test_each_build_sparse_or_dense_and_with_vectors(read, index_type, value_type, dense):
    as_sparse = saved(dense, value_type, index_type)
    as_dense = integers([MATRIX_ID, *dense.shape, -1], index_type) + dense.astype(value_type).tobytes()
    vectors = 2 * vector(7, value_type, index_type)
    for content in (as_sparse, as_dense, as_sparse + vectors, gzip.compress(as_dense + vectors)):
        matrix = read(content, "A.mat")
        assert (matrix.dtype, matrix.nnz) == (dense.dtype, np.count_nonzero(dense))
        np.testing.assert_array_equal(matrix.toarray(), dense.astype(value_type))


def test_a_vector_as_long_as_the_values_is_no_imaginary_part(read):
    np.testing.assert_array_equal(read(saved(LAPLACIAN) + vector(3)).toarray(), LAPLACIAN)


@pytest.mark.parametrize("scale", [1, 0.01, 0.3, 1 / 3, 1e-9, 1e12, 1e30, float(np.float32(0.7))])
@pytest.mark.parametrize("value_type", [">f8", ">c16"])
def test_a_stencil_of_few_values_keeps_the_usual_type(read, scale, value_type):
    np.testing.assert_array_equal(read(saved(scale * LAPLACIAN, value_type)).toarray(), scale * LAPLACIAN)


# One row of values each.
USUAL_VALUES = [
    [1],
    [2, -1],
    [4, -1],
    [26, -1],
    [1, -0.25],
    [1024, -256],
    [4096, -1024],
    [262144, -65536],
    [1, 16384, -4096],
    [1156, -289],
    [0.4, -0.1],
    [4 * np.pi, -np.pi],
    [4, -1, 1e6],
    [4, -1, 1e30],
    [8 / 3, -1 / 3],
    [9_985_457, -7_102_879, 6_369_094],
    list(range(1, 500)),
    list(REAL[0]),
]


@pytest.mark.parametrize("values", USUAL_VALUES, ids=range(len(USUAL_VALUES)))
def test_usual_values_are_read_in_double_precision_and_refused_in_the_types_of_the_same_width(read, values):
    row = np.array([values], float)
    for value_type in (">f8", ">c16"):
        matrix = read(saved(row, value_type))
        assert matrix.dtype.kind == np.dtype(value_type).kind
        np.testing.assert_array_equal(matrix.toarray(), row)

    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(row, ">c8"))
    structure = saved(row)[: -8 * len(values)]
    with pytest.raises(MatrixError, match="quadruple precision"):
        read(structure + b"".join(quadruple(abs(value)) for value in values))


@pytest.mark.parametrize(
    "values",
    [
        [4 + 0.1j, -1],
        [4 + 2j, -1],
        [4 + 1j, -1 + 1j],
        [1j, -1j],
        COMPLEX[COMPLEX != 0],
        REAL[REAL != 0] * 1j,
        REAL[REAL != 0] * (1 + 1e-8j),
        REAL[REAL != 0] * (1 + 1e-16j),
        np.arange(-300, 300) / 100 + 0.005,
        [4 + 0.5j, -1 + 0.1j, 1e30 + 0.25j],
    ],
    ids=range(10),
)
def test_complex_values_are_refused_as_singles_and_read_as_doubles(read, values):
    row = np.array([values])
    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(row, ">c8"))
    np.testing.assert_array_equal(read(saved(row, ">c16")).toarray(), row)


@pytest.mark.parametrize("count", [2, 3, 10, 300])
@pytest.mark.parametrize("residue", [1e-17, 1e-20, 1e-34])
def test_rounding_residue_is_not_taken_for_random_bits(read, count, residue):
    real_parts, imaginary_parts = np.random.default_rng(count).normal(size=(2, 1, count))
    row = real_parts + 1j * residue * imaginary_parts
    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(row, ">c8"))
    np.testing.assert_array_equal(read(saved(row, ">c16")).toarray(), row)


@pytest.mark.parametrize(
    "values",
    [
        [4, 3],  # or the doubles 512 and 32
        [3, 5],
        [2.5],  # or the double 8, which is hardly rounder
        [4 + 1e-20j, -1 - 3e-21j],
        REAL[0] + 1e30j,
        REAL[0] + 1e20j * REAL[0],
        1e20j * REAL[0],
        np.random.default_rng(3).integers(1, 100_000, 100) / 4096,
    ],
    ids=range(8),
)
def test_complex_singles_that_resemble_doubles_are_refused(read, values):
    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(np.array([values]), ">c8"))


@pytest.mark.parametrize("count", [1, 2, 3, 30])
@pytest.mark.parametrize("source_type", [np.float32, np.float64])
def test_quadruples_that_were_singles_or_doubles_are_refused(read, count, source_type):
    for values in np.random.default_rng(count).uniform(0.1, 10, (20, count)).astype(source_type).tolist():
        structure = saved(np.array([values]))[: -8 * count]
        with pytest.raises(MatrixError, match="quadruple precision"):
            read(structure + b"".join(quadruple(value) for value in values))


@pytest.mark.parametrize("limit, step", [(1000, 2**-7), (10_000, 2**-9), (1_000_000, 2**-16), (100_000, 1)])
def test_fixed_point_numbers_are_read_as_doubles_and_refused_as_complex_singles(read, limit, step):
    row = step * np.random.default_rng(limit).integers(1, limit, (1, 100))
    np.testing.assert_array_equal(read(saved(row)).toarray(), row)
    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(row, ">c8"))


@pytest.mark.parametrize("cells", [10, 37, 100])
def test_finite_elements_and_helmholtz_shifts_are_read(read, cells):
    lengths = np.diff(np.linspace(0, np.pi, cells + 1))  # equal but for rounding
    stiffness = [*(1 / lengths[1:] + 1 / lengths[:-1]), *(-1 / lengths)]
    shifted = [4 * cells**2 - 4 * np.pi**2, -(cells**2)]
    damped = [4 - (1 + 0.5j) * (2 * np.pi / cells) ** 2, -1]
    for values in (stiffness, shifted, damped):
        row = np.array([values])
        np.testing.assert_array_equal(read(saved(row, row.dtype.newbyteorder(">"))).toarray(), row)


@pytest.mark.parametrize("side", [1, 2, 3])
def test_the_triangle_of_a_symmetric_matrix_is_refused(read, side):
    block = np.ones((side, side))
    with pytest.raises(MatrixError, match="only an upper triangle"):
        read(saved(np.kron(np.triu(LAPLACIAN), block)))
    for blocks in (LAPLACIAN, np.tril(LAPLACIAN), np.eye(2)):
        dense = np.kron(blocks, block)
        np.testing.assert_array_equal(read(saved(dense)).toarray(), dense)


@pytest.mark.parametrize("value_type", [">f8", ">c16"])
def test_a_value_that_is_the_same_in_every_type_is_read(read, value_type):
    np.testing.assert_array_equal(read(saved(2 * np.eye(2), value_type)).toarray(), 2 * np.eye(2))


def test_the_name_settles_a_doubt(read):
    row = np.array([[512, -1 / 128]])  # or the singles 4 and -1
    with pytest.raises(MatrixError, match="put 'float64' into the file's name"):
        read(saved(row), "A.dat")
    np.testing.assert_array_equal(read(saved(row), "A-float64.dat").toarray(), row)
    with pytest.raises(MatrixError, match="real doubles or complex singles"):
        read(saved(np.array([[2.25, -1.875]]), ">c8"), "A-complex-float32.dat")  # or the doubles 4 and -1


@pytest.mark.parametrize("dense", [LAPLACIAN, REAL])
def test_a_file_that_is_cut_anywhere_is_refused(read, dense):
    content = saved(dense)
    for length in range(4, len(content), 4):
        with pytest.raises(MatrixError, match="cut off"):
            read(content[:length])


@pytest.mark.parametrize(
    "content, message",
    [
        (vector(3), "starts with a vector"),
        (saved(REAL) + vector(7) + saved(REAL), "several matrices"),
        (saved(REAL) + b"\n", "damaged or cut off"),
        (saved(np.array([[1, np.nan]])), "entry 2: the value is NaN"),
        (integers([MATRIX_ID, 1, 1, 1, 1, 0]) + quadruple(4) + quadruple(1), "is in quadruple precision"),
        (integers([MATRIX_ID, 2, 2, 1, 2, -1, 0, 0, 0]), "row lengths do not add up"),
        (integers([MATRIX_ID, 1, 2, 1, 1, 2, 0, 0]), "entry 1: the index 2 is outside 0 to 1"),
        (integers([MATRIX_ID, -1, 2, 1]), "header is damaged"),
    ],
    ids=range(8),
)
def test_a_refusal_names_the_cause(read, content, message):
    with pytest.raises(MatrixError, match=message):
        read(content)


@pytest.mark.parametrize("sizes", [[20_000_000, 5, 5], [1, 5, 20_000_000, 20_000_000], [5000, 4000, -1]])
def test_a_header_that_lies_allocates_nothing(read, sizes):
    tracemalloc.start()
    try:
        with pytest.raises(MatrixError, match="cut off"):
            read(integers([MATRIX_ID, *sizes]))
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 20_000_000
