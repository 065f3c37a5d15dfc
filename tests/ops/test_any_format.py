"""Every Python function agrees with the dense result, however SciPy stores the matrix."""

import threading

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy import sparse

import spbench
from spbench.ops import operator as operator_module

FORMATS = ("coo", "csr", "csc", "bsr", "dok", "lil", "dia")
TYPES = (bool, np.int8, np.uint16, np.int64, np.float32, np.float64, np.complex128)


def stored_as(layout, shape, rows, cols, values):
    """Where the format can, it keeps the tuples' duplicates and their order within a row."""
    if layout in ("csr", "csc"):
        major, minor = (rows, cols) if layout == "csr" else (cols, rows)
        order = major.argsort(kind="stable")
        pointers = major[order].searchsorted(np.arange(shape[layout == "csc"] + 1))
        return getattr(sparse, f"{layout}_array")((values[order], minor[order], pointers), shape)
    coo = sparse.coo_array((values, (rows, cols)), shape)
    return coo.tobsr((2, 2)) if layout == "bsr" else coo.asformat(layout)


@st.composite
def matrices(draw):
    """A matrix, and its dense form. The values are small and whole, so that every sum is exact."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    shape, count = (
        (2 * draw(st.integers(1, 4)), 2 * draw(st.integers(1, 4))),
        draw(st.integers(0, 30)),
    )
    rows, cols = (rng.integers(size, size=count) for size in shape)
    order = draw(st.sampled_from(["shuffled", "by row", "sorted"]))
    if order != "shuffled":
        places = np.lexsort((cols, rows)) if order == "sorted" else rows.argsort(kind="stable")
        rows, cols = rows[places], cols[places]
    values = rng.integers(1, 4, count).astype(draw(st.sampled_from(TYPES)))
    values = values * (1 + 2j) if values.dtype.kind == "c" else values
    dense = np.zeros(shape, values.dtype)
    np.add.at(dense, (rows, cols), values)
    return stored_as(draw(st.sampled_from(FORMATS)), shape, rows, cols, values), dense


many = settings(max_examples=5 * settings().max_examples)


@pytest.mark.slow
@many
@given(matrices())
def test_products(drawn):
    matrix, dense = drawn
    (m, n), operator = dense.shape, spbench.operator(matrix)
    x, y = np.arange(1.0, 3 * n + 1).reshape(n, 3), np.arange(1.0, m + 1)
    assert_array_equal(spbench.spmv(matrix, x[:, 0]), dense @ x[:, 0])
    assert_array_equal(spbench.spmv(matrix.T, y), dense.T @ y)
    assert_array_equal(spbench.spmm(matrix, x), dense @ x)
    assert_array_equal(operator @ x, dense @ x)
    assert_array_equal(operator.H @ y, dense.conj().T @ y)


@pytest.mark.slow
@many
@given(matrices(), st.sampled_from(["csr", "sell", "bsr"]), st.sampled_from(["", "T", "H"]))
def test_an_update_is_right_or_refused(drawn, layout, form):
    matrix, dense = drawn
    operator, x = spbench.operator(matrix, layout=layout), np.arange(1.0, dense.shape[1] + 1)
    entries = matrix.tocoo(copy=True)
    entries.sum_duplicates()
    entries = entries.astype(operator.dtype)
    entries.data *= 1 + entries.row + 7 * entries.col
    updated = getattr(operator, form) if form else operator
    updated.update({"": entries, "T": entries.T, "H": entries.T.conj()}[form].tocsc())
    assert_array_equal(operator @ x, entries @ x)
    try:
        updated.update(2 * matrix.tocsr().data)
    except ValueError as error:
        assert "update(matrix)" in str(error) or "the operator holds" in str(error)
    else:
        assert_array_equal(operator @ x, 2 * dense @ x)


@pytest.mark.slow
@many
@given(matrices(), st.sampled_from([None, 0, 1]))
def test_reductions(drawn, axis):
    matrix, dense = drawn
    assert_array_equal(spbench.reduce(matrix, axis=axis, fill=0), dense.sum(axis))
    if dense.dtype.kind != "c":
        assert_array_equal(spbench.reduce(matrix, "max", axis=axis, fill=0), dense.max(axis))


@pytest.mark.slow
@many
@given(matrices())
def test_conversions_and_files(tmp_path_factory, drawn):
    matrix, dense = drawn
    coo, path = matrix.tocoo(), tmp_path_factory.getbasetemp() / "any_format.npz"
    spbench.write(path, matrix)
    results = (
        spbench.csr2csc(matrix),
        spbench.bsr2csr(spbench.csr2bsr(matrix, 2)),
        spbench.ell2csr(spbench.csr2ell(matrix)),
        spbench.build(coo.row, coo.col, coo.data, coo.shape),
        spbench.plan(coo.row, coo.col, coo.shape).build(coo.data),
        spbench.read(path),
    )
    for result in results:
        assert_array_equal(result.toarray(), dense)
    x = np.arange(1.0, dense.shape[1] + 1)
    for prepared in (spbench.csr2sell(matrix), spbench.csr2ell(matrix)):
        assert_array_equal(spbench.spmv(prepared, x), dense @ x)


@pytest.mark.parametrize("rows", [[0, 0, 1], [0, 1, 0]], ids=["in row order", "shuffled"])
def test_integer_duplicates_have_their_true_sum_in_every_product(rows):
    matrix = sparse.coo_array((np.int8([100] * 3), (rows, [0, 0, 0])), (2, 1))
    products = (
        spbench.spmv(matrix, [1]),
        spbench.spmm(matrix, [[1]]),
        spbench.operator(matrix) @ [1],
    )
    assert [product.ravel().tolist() for product in products] == [[200, 100]] * 3


@pytest.mark.parametrize("layout", ["csr", "coo", "dok"])
def test_an_integer_that_a_product_would_round_is_refused(layout):
    large, one = (sparse.csr_array([[value]]).asformat(layout) for value in (2**53 + 1, 1))
    calls = [
        lambda: spbench.spmv(large, [1]),
        lambda: spbench.spmm(one, [[2**53 + 1]]),
        lambda: spbench.operator(large),
        lambda: spbench.operator(one).update(large),
        lambda: spbench.operator(one) @ np.array([2**53 + 1]),
    ]
    for call in calls:
        with pytest.raises(ValueError, match=r"9007199254740993, which a product .* would round"):
            call()
    assert spbench.spmv(one * 2**60, [1]) == 2**60


def test_an_update_with_another_pattern_is_refused():
    operator = spbench.operator(sparse.csr_array([[1.0, 0], [0, 2]]))
    for other in ([[0.0, 1], [2, 0]], [[1.0, 1], [0, 2]]):
        with pytest.raises(ValueError, match="another pattern"):
            operator.update(sparse.csr_array(other))
    with pytest.raises(ValueError, match="has the shape"):
        operator.update(sparse.csr_array([[1.0, 0, 0], [0, 2, 0]]))
    assert_array_equal(operator @ np.ones(2), [1, 2])


def test_an_update_during_the_first_transposed_product_leaves_no_old_values(monkeypatch):
    matrix = sparse.csr_array([[1.0, 2], [0, 3]])
    operator, transposed = spbench.operator(matrix), operator_module.transposed

    def overtaken(*arguments):
        result = transposed(*arguments)
        updating = threading.Thread(target=operator.update, args=[10 * matrix.data])
        updating.start()
        updating.join()
        return result

    with monkeypatch.context() as patch:
        patch.setattr(operator_module, "transposed", overtaken)
        operator.T @ np.ones(2)
    assert_array_equal(operator.T @ np.ones(2), [10, 50])
