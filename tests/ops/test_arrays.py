"""spbench.csr_array and csc_array give what SciPy's classes give."""

import copy
import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from scipy.sparse.linalg import cg, svds

import spbench
from spbench.ops import arrays

DTYPES = st.sampled_from(["f8", "f8", "f8", "f4", "c16", "c8", "i8", "i1", "?"])
SIDES = st.integers(0, 6)


@pytest.fixture(autouse=True)
def at_any_size(monkeypatch):
    monkeypatch.setattr(arrays, "_LEAST_TERMS", 0)
    monkeypatch.setattr(arrays, "_LEAST_ENTRIES", 0)


def numbers(draw, shape, dtype):
    """Small whole numbers, whose sums are exact in any order and often cancel."""
    rng = np.random.default_rng(draw(st.integers(0, 99)))
    parts = rng.integers(-2, 3, (2, *shape))
    return (parts[0] + 1j * parts[1] if dtype[0] == "c" else parts[0]).astype(dtype)


def stored(draw, shape, layout, dtype):
    """SciPy's matrix, perhaps with unsorted indices, duplicates and stored zeros."""
    major, minor = shape if layout == "csr" else shape[::-1]
    lines = [
        draw(st.lists(st.integers(0, minor - 1), max_size=5)) if minor else [] for _ in range(major)
    ]
    index = draw(st.sampled_from(["i4", "i8"]))
    indices = np.array([k for line in lines for k in line], index)
    pointers = np.cumsum([0, *map(len, lines)], dtype=index)
    values = numbers(draw, indices.shape, dtype)
    return getattr(sparse, f"{layout}_array")((values, indices, pointers), shape)


def ours(matrix):
    return getattr(spbench, f"{matrix.format}_array")(matrix.copy())


def require_same(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if sparse.issparse(expected):
        assert (got.format, got.nnz) == (expected.format, expected.nnz)
        assert isinstance(got, type(expected))
        got, expected = got.toarray(), expected.toarray()
    assert type(got) is type(expected)
    np.testing.assert_array_equal(got, expected)


@pytest.mark.slow
@settings(max_examples=300)
@given(st.data())
def test_every_overridden_method_agrees_with_scipys(data):
    draw, layouts = data.draw, st.sampled_from(["csr", "csc"])
    m, n, k, dtype = draw(SIDES), draw(SIDES), draw(SIDES), draw(DTYPES)
    other_dtype = draw(st.just(dtype) | DTYPES)
    matrix = stored(draw, (m, n), draw(layouts), dtype)
    right, left = (stored(draw, shape, draw(layouts), other_dtype) for shape in ((n, k), (k, m)))
    x, y = numbers(draw, (n, k), other_dtype), numbers(draw, (k, m), other_dtype)
    vector, covector = numbers(draw, (2 * n,), other_dtype)[::2], numbers(draw, (m,), other_dtype)
    calls = [
        *(lambda a, b=b: a @ b for b in (x, np.asfortranarray(x), vector, vector[:, None])),
        *(
            lambda a, b=b: a @ b
            for b in (right, right.tocoo(), sparse.csr_matrix(right), vector.tolist())
        ),
        *(lambda a, b=b: b @ a for b in (y, covector, left, left.tocoo(), sparse.csc_matrix(left))),
        *(lambda a, axis=axis: a.sum(axis) for axis in (None, 0, 1, -1, -2)),
        lambda a: a.sum(axis=0, dtype=complex),
        lambda a: a @ a.T,
        lambda a: a.dot(x),
        lambda a: a.T,
        lambda a: a.transpose((1, 0), copy=True),
        lambda a: a.tocsr(),
        lambda a: a.tocsc(copy=True),
    ]
    for call in calls:
        require_same(call(ours(matrix)), call(matrix.copy()))


@pytest.mark.parametrize(
    "other", [2, np.ones(3), np.ones((3, 3)), sparse.eye_array(3, format="csr")]
)
def test_what_scipy_refuses_is_refused_in_its_words(other):
    matrix = sparse.csr_array(np.ones((2, 4)))
    for call in (lambda a: a @ other, lambda a: other @ a):
        with pytest.raises(ValueError) as theirs:
            call(matrix)
        with pytest.raises(ValueError, match=str(theirs.value)[:15]):
            call(ours(matrix))


def test_the_class_survives_and_the_kernels_are_reached(monkeypatch):
    matrix = spbench.csr_array(np.arange(12.0).reshape(3, 4))
    for name in ("_matmul_vector", "_matmul_multivector", "_matmul_sparse"):
        monkeypatch.setattr(sparse._compressed._cs_matrix, name, None)
    derived = (
        matrix.T,
        matrix.tocsc(),
        matrix[1:],
        2 * matrix,
        matrix.astype("f4"),
        copy.copy(matrix),
    )
    for each in (*derived, matrix @ matrix.T, pickle.loads(pickle.dumps(matrix))):
        assert type(each) in (spbench.csr_array, spbench.csc_array)
        x = np.ones((each.shape[1], 2), each.dtype)
        np.testing.assert_array_equal(each @ x, each.toarray() @ x)
        np.testing.assert_array_equal(x[:, 0] @ each.T, each.toarray() @ x[:, 0])


def test_nothing_goes_stale():
    matrix, x = spbench.csr_array(np.eye(3)), np.ones(3)
    transpose = matrix.T
    assert (transpose @ x).tolist() == [1, 1, 1]
    matrix.data[1] = 5
    assert (matrix @ x).tolist() == (transpose @ x).tolist() == [1, 5, 1]


def test_scipys_solvers_take_it():
    matrix = sparse.diags_array([-1.0, 4, -1], offsets=[-1, 0, 1], shape=(200, 200), format="csr")
    np.testing.assert_allclose(matrix @ cg(ours(matrix), np.ones(200), rtol=1e-10)[0], 1)
    np.testing.assert_allclose(svds(ours(matrix), 2)[1], svds(matrix, 2)[1])
