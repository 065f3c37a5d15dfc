"""`spbench.reduce` on CSR, CSC and COO as they lie."""

import numpy as np
import pytest
from scipy import sparse

import spbench

LAYOUTS = ["csr", "csc", "coo", "coo by column", "shuffled", "duplicates", "unsorted csc"]


def dense_matrix(dtype, shape=(700, 500)):
    rng = np.random.default_rng(0)
    dense = rng.integers(1, 100, shape) * (rng.random(shape) < 0.3)
    dense[[0, 5, -1]] = dense[:, [0, 7, -1]] = 0
    return dense.astype(dtype)


def laid_out(dense, layout):
    """With no flag set."""
    coo = sparse.coo_array(dense)
    rows, cols, values = coo.row, coo.col, coo.data
    if layout in ("csr", "csc", "unsorted csc"):
        matrix = coo.asformat(layout[-3:])
        order = np.arange(coo.nnz)
        if layout == "unsorted csc":
            order = np.lexsort((-matrix.indices, matrix.tocoo().col))
        arrays = matrix.data[order], matrix.indices[order], matrix.indptr
        return type(matrix)(arrays, dense.shape)
    order = np.lexsort((rows, cols) if layout == "coo by column" else (cols, rows))
    if layout == "duplicates":
        ones = np.ones_like(values)
        rows, cols, values = np.tile(rows, 2), np.tile(cols, 2), np.append(values - ones, ones)
    if layout in ("shuffled", "duplicates"):
        order = np.random.default_rng(1).permutation(len(values))
    return sparse.coo_array((values[order], (rows[order], cols[order])), dense.shape)


@pytest.mark.slow
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("dtype", ["u1", "i4", "i8", "f8"])
def test_it_agrees_with_numpy(layout, axis, dtype):
    dense = dense_matrix(dtype)
    matrix, stored = laid_out(dense, layout), np.ma.masked_equal(dense, 0)
    attributes = set(vars(matrix))
    for monoid, expected in (
        ("sum", dense.sum(axis)),
        ("count", np.count_nonzero(dense, axis) + np.int64(0)),
        ("min", np.ma.filled(stored.min(axis), 0)),
        ("max", np.ma.filled(stored.max(axis), 0)),
    ):
        result = spbench.reduce(matrix, monoid, axis=axis, fill=0)
        assert result.dtype == expected.dtype
        np.testing.assert_array_equal(result, expected)
        if axis is not None:
            vector = spbench.reduce(matrix, monoid, axis=axis)
            np.testing.assert_array_equal(vector.coords[0], np.flatnonzero(dense.any(axis)))
            np.testing.assert_array_equal(vector.toarray(), expected)
    assert set(vars(matrix)) == attributes and np.array_equal(matrix.toarray(), dense)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axis", [None, 0, 1])
def test_a_float_product_has_the_same_bits_in_every_layout(layout, axis):
    dense = dense_matrix("f8", (60, 50))
    dense[dense != 0] = 1 + dense[dense != 0] / 997
    expected = spbench.reduce(sparse.csr_array(dense), "times", axis=axis, fill=1)
    result = spbench.reduce(laid_out(dense, layout), "times", axis=axis, fill=1)
    assert result.tobytes() == expected.tobytes()


@pytest.mark.parametrize(
    ("number", "word"), [(None, "all"), (1, "rows"), (0, "cols"), (-1, "rows")]
)
def test_axes_by_number_and_by_word(number, word):
    matrix = sparse.csr_array(np.array([[1, 2], [4, 8]]))
    by_word = spbench.reduce(matrix, axis=word, fill=0)
    np.testing.assert_array_equal(spbench.reduce(matrix, axis=number, fill=0), by_word)
    np.testing.assert_array_equal(by_word, matrix.sum(number))


@pytest.mark.parametrize(
    ("dtype", "fill", "result_dtype"),
    [
        ("u1", 7, "u1"),
        ("u1", -1, "i8"),
        ("i4", np.nan, "f8"),
        ("f4", np.nan, "f4"),
        ("f4", 0.1, "f4"),
        ("f8", 1j, "c16"),
        ("?", False, "?"),
    ],
)
def test_fill_widens_a_type_that_cannot_hold_it(dtype, fill, result_dtype):
    matrix = sparse.csr_array(np.array([[1, 0], [0, 0]], dtype))
    for axis in (0, 1):
        result = spbench.reduce(matrix, "any", axis=axis, fill=fill)
        assert result.dtype == result_dtype
        np.testing.assert_array_equal(result, np.array([1, fill], result_dtype))


def test_an_empty_matrix_gives_the_identity_or_the_fill():
    empty = sparse.csr_array((3, 3))
    assert (spbench.reduce(empty, "min"), spbench.reduce(empty, "min", fill=0)) == (np.inf, 0)
    assert (spbench.reduce(empty, "count"), spbench.reduce(empty, "sum")) == (0, 0)


def test_sum_counts_bools_and_shares_a_pass():
    assert repr(spbench.reduce(sparse.csr_array(np.ones((20, 20), bool)), "sum")) == "np.int64(400)"
    record = spbench.reduce(sparse.csc_array(np.full((3, 1), 200, "u1")), "min,sum,count")
    assert (record["min"], record["sum"], record["count"]) == (200, 600, 3)


def test_sum_widens_before_it_adds_duplicates():
    arrays = np.int8([100, 100]), [0, 0], [0, 2]
    assert spbench.reduce(sparse.csr_array(arrays), "sum") == 200
    assert spbench.reduce(sparse.csc_array(arrays), "sum") == 200
    assert spbench.reduce(sparse.csr_array(arrays), "count") == 1
