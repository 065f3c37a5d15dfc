import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy import sparse
from scipy.sparse import linalg

import spbench
from spbench.core.errors import InputError
from spbench.ops.layouts import LAYOUTS

EVERY_LAYOUT = pytest.mark.parametrize("layout", [*LAYOUTS, "auto"])


def integers(*shape, dtype=np.float64):
    rng = np.random.default_rng(sum(shape))
    parts = rng.integers(-3, 4, (2, *shape)) * (rng.random(shape) < 0.4)
    return (parts[0] + 1j * parts[1] if np.dtype(dtype).kind == "c" else parts[0]).astype(dtype)


def laplacian(side):
    line = sparse.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    return sparse.kronsum(line, 1.3 * line, format="csr")


@pytest.mark.slow
@EVERY_LAYOUT
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.complex128, np.int8])
@pytest.mark.parametrize("x_type", [np.float64, np.float32, np.complex64])
def test_it_multiplies_as_the_matrix_does(layout, dtype, x_type):
    dense = integers(23, 17, dtype=dtype)
    operator = spbench.operator(sparse.csr_array(dense), layout=layout)
    forms = [(operator, dense), (operator.T, dense.T), (operator.H, dense.conj().T)]
    forms += [(operator.T.H, dense.conj()), (operator.H.H, dense)]
    for form, expected in forms:
        assert form.shape == expected.shape
        for more in ((), (1,), (5,)):
            x, y = (integers(size, *more, dtype=x_type) for size in expected.shape[::-1])
            for _ in range(2):  # The second call takes the quick way.
                assert np.array_equal(form @ x, expected @ x)
                assert np.array_equal(y.T @ form, y.T @ expected)
        assert np.array_equal(form.rmatvec(y[:, 0]), expected.conj().T @ y[:, 0])
        assert np.array_equal(form.rmatmat(y), expected.conj().T @ y)
        assert np.array_equal(form @ x[:, 0].tolist(), expected @ x[:, 0])


@pytest.mark.parametrize("layout", ["csr", "auto"])
def test_scipys_solvers_take_it(layout):
    matrix = laplacian(20)
    operator, truth = spbench.operator(matrix, layout=layout), np.sin(np.arange(400))
    for solve in (linalg.cg, linalg.gmres, linalg.bicg, linalg.minres, linalg.qmr):
        solution, status = solve(operator, matrix @ truth, rtol=1e-12)
        assert status == 0
        np.testing.assert_allclose(solution, truth, atol=1e-7)
    tall = sparse.vstack([matrix, 2 * matrix])
    found = linalg.lsqr(spbench.operator(tall, layout=layout), tall @ truth, atol=0, btol=1e-13)
    np.testing.assert_allclose(found[0], truth, atol=1e-6)
    largest = np.linalg.eigvalsh(matrix.toarray())[-3:]
    start = np.random.default_rng(0).standard_normal((400, 3))
    np.testing.assert_allclose(np.sort(linalg.eigsh(operator, 3)[0]), largest)
    np.testing.assert_allclose(np.sort(linalg.svds(operator, 3)[1]), largest)
    np.testing.assert_allclose(np.sort(linalg.lobpcg(operator, start, maxiter=900)[0]), largest)


@EVERY_LAYOUT
@pytest.mark.parametrize("given", ["csr", "csc", "coo", "bsr", "dia"])
def test_it_holds_a_copy_that_only_update_changes(layout, given):
    matrix = laplacian(5).asformat(given)
    dense, x, block = matrix.toarray(), np.arange(25.0), integers(25, 3)
    new = matrix.tocsr(copy=True)
    operator = spbench.operator(matrix, layout=layout)
    transpose = operator.T
    matrix.data[:] = 7
    np.testing.assert_allclose(transpose @ x, dense.T @ x, atol=1e-12)
    new.data = np.arange(new.nnz) - 9.0
    operator.update(new)
    assert np.array_equal(operator @ x, new @ x)
    assert np.array_equal(transpose @ x, new.T @ x)
    assert np.array_equal(operator @ block, new @ block)


@EVERY_LAYOUT
def test_unsorted_csr_with_duplicates_is_updated_by_a_matrix(layout):
    matrix = sparse.csr_array(([1.0, 2, 3, 4], [2, 0, 2, 1], [0, 3, 4]), (2, 3))
    operator = spbench.operator(matrix, layout=layout)
    matrix.data[:] = 5, 6, 7, 8
    with pytest.raises(ValueError, match=r"update\(matrix\)"):
        operator.update(matrix.data)
    operator.update(matrix)
    assert (operator @ np.array([1.0, 10, 100])).tolist() == [1206, 80]


@EVERY_LAYOUT
@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (3, 3)])
def test_an_empty_matrix(layout, shape):
    operator = spbench.operator(sparse.csr_array(shape), layout=layout)
    assert (operator @ np.ones(shape[1])).tolist() == [0] * shape[0]


def test_it_can_be_shared_by_threads_and_pickled():
    matrix = laplacian(150)
    operator, vectors = spbench.operator(matrix), integers(40, 22_500)
    with ThreadPoolExecutor(4) as pool:
        products = list(pool.map(operator.T.matvec, vectors))
    np.testing.assert_allclose(products, vectors @ matrix, atol=1e-12)
    assert np.array_equal(pickle.loads(pickle.dumps(operator)).T @ vectors[0], products[0])


def test_wrong_arguments_are_refused():
    matrix = laplacian(3).astype(np.float32)
    operator = spbench.operator(matrix)
    for call, message in [
        (lambda: operator @ np.ones(8, np.float32), "(?i)dimension mismatch|must have shape"),
        (lambda: operator.update(matrix.data[1:]), "33 entries, and values has 32"),
        (lambda: operator.update(matrix.data * np.float64(1)), "holds float32"),
        (lambda: spbench.operator(matrix, layout="hyb"), "layout"),
        (lambda: spbench.operator(matrix.toarray()), "expected a SciPy sparse matrix"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    matrix.indices[4] = 9
    with pytest.raises(InputError, match="outside the 9 by 9 matrix"):
        spbench.operator(matrix)


def test_a_layout_of_mostly_padding_is_refused_before_it_is_made():
    size = 400_000
    arrow = sparse.csr_array((np.ones(size), (np.zeros(size, int), np.arange(size))), (size, size))
    with pytest.raises(InputError, match=r"would need|too large"):
        spbench.operator(arrow, layout="ell")
    assert spbench.operator(arrow, layout="auto").layout in ("csr", "bsr")
