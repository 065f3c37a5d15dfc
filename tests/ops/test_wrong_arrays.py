"""No array, however wrong, crashes the process. CI also runs this under AddressSanitizer."""

import contextlib

import numpy as np
import pytest
from scipy import sparse

import spbench

CSR = sparse.csr_array(np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [3, 4, 0, 0], [0, 0, 0, 5]]))


def falsely_flagged(cols):
    matrix = sparse.csr_array((np.ones(len(cols)), cols, [0, len(cols), len(cols)]), (2, 4))
    matrix.has_canonical_format = True
    return matrix


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: spbench.coo2csr([1, 0], 2), "must not descend, and does after position 0"),
        (lambda: spbench.coo2csr([0, 2], 2), r"row_idx\[1\] is 2, outside 0 to 1"),
        (lambda: spbench.coo2csr([0], 2, base=1), r"row_idx\[0\] is 0, outside 1 to 2"),
        (lambda: spbench.coo2csr([0], 2, backend="scipy", base=1), "outside 1 to 2"),
        (lambda: spbench.coo2csr([0], -1), "n_rows must be an integer"),
        (lambda: spbench.coo2csr([0], 2**60), "would need"),
        (lambda: spbench.coo2csr([0], 1, out=[0, 0]), "out must be an array"),
        (lambda: spbench.csr2coo([0, 5, 0]), "must not descend"),
        (lambda: spbench.coosort([0], [0, 1], (2, 2)), "col_idx has 2 elements; expected 1"),
        (lambda: spbench.coosort([0], [-1], (2, 2)), r"col_idx\[0\] is -1"),
        (lambda: spbench.csrsort([0, 3], [1, 0]), "ends with 3; expected 2"),
        (lambda: spbench.csrsort([0, 2], [1, -5]), r"col_idx\[1\] is -5"),
        (lambda: spbench.csr2csc(CSR.toarray()), "expected a SciPy sparse"),
        (lambda: spbench.csr2bsr(CSR, 0), "block_dim must be"),
        (lambda: spbench.csr2bsr(CSR, 2**40), "block_dim must be"),
        (lambda: spbench.csr2bsr(falsely_flagged([3, 9]), 2), "is 9, outside"),
        (lambda: spbench.reduce(falsely_flagged([3, 9]), axis=0), "outside"),
        (lambda: spbench.bsr2csr(CSR), "expected a SciPy bsr_array"),
        (lambda: spbench.bsr2csr(CSR.tobsr((1, 2))), "must be square"),
        (lambda: spbench.ell2csr(CSR), "expected the tuple"),
        (lambda: spbench.ell2csr(([[-1, 0]], [[0, 1]], (1, 1))), "after the padding"),
        (lambda: spbench.ell2csr(([[0, 7]], [[0, 1]], (1, 2))), "is 7, outside"),
        (lambda: spbench.reduce(CSR, axis=2), "unknown axis"),
        (lambda: spbench.reduce(CSR, axis=[0]), "unknown axis"),
        (lambda: spbench.reduce(CSR, axis=0, fill="0"), "fill must be a number"),
    ],
)
def test_the_error_names_the_cause(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def damaged(array, rng):
    array, limits = array.copy(), np.iinfo(array.dtype if array.dtype.kind == "i" else "i4")
    flat, way = array.reshape(-1), rng.integers(5)
    if way == 0:
        return array[: rng.integers(len(array))]
    if way == 1:
        return array.astype(rng.choice(["i8", "u4", "i2", "f8"]))
    if way == 2:
        rng.shuffle(flat)
    else:
        wrong = [-1, -2, 0, 1, 40, len(flat), 10**6, limits.min, limits.max]
        flat[rng.choice([0, -1, rng.integers(len(flat))])] = rng.choice(wrong)
    return array


def calls_on(matrix, layout):
    for axis in (None, 0, 1):
        for monoid in ("plus", "max", "count"):
            yield lambda axis=axis, monoid=monoid: spbench.reduce(matrix, monoid, axis=axis)
    yield lambda: spbench.csr2csc(matrix)
    yield lambda: spbench.csr2bsr(matrix, 2)
    yield lambda: spbench.csr2bsr(matrix, 3, backend="scipy")
    yield lambda: spbench.csr2ell(matrix)
    yield lambda: spbench.bsr2csr(matrix)
    if layout == "csr":
        yield lambda: spbench.csrsort(matrix.indptr, matrix.indices)
        yield lambda: spbench.csr2coo(np.minimum(matrix.indptr, 30_000))
    if layout == "coo":
        yield lambda: spbench.coosort(*matrix.coords, matrix.shape)
        yield lambda: spbench.coo2csr(matrix.coords[0], matrix.shape[0])
        yield lambda: spbench.build(*matrix.coords, matrix.data, matrix.shape)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
@pytest.mark.parametrize(("side", "trials"), [(40, 150), (4000, 12)])
def test_damaged_matrices_give_a_result_or_a_value_error(layout, side, trials):
    rng, refused = np.random.default_rng(side), 0
    good = sparse.csr_array(sparse.random(side, side, 0.01 + 4 / side, random_state=0))
    good = sparse.dia_array(np.eye(40)) if layout == "dia" else good.asformat(layout)
    for _ in range(trials):
        matrix = good.copy()
        matrix.has_canonical_format = bool(rng.integers(2))
        names = ["data", "coords", "indptr", "indices", "offsets"]
        name = rng.choice([name for name in names if name in vars(matrix)])
        if name == "coords":
            matrix.coords = (damaged(good.row, rng), good.col)[:: rng.choice([1, -1])]
        else:
            setattr(matrix, name, damaged(getattr(good, name), rng))
        for call in calls_on(matrix, layout):
            try:
                call()
            except ValueError as error:
                refused += "bsr_array" not in str(error)
    assert refused


def test_damaged_ell_and_lil():
    rng, good = np.random.default_rng(0), spbench.csr2ell(CSR)
    for _ in range(200):
        with contextlib.suppress(ValueError):
            spbench.ell2csr((damaged(good.col_idx, rng), good.values, good.shape)).check_format()
    lists = CSR.tolil()
    lists.data[0] = [1.0] * 1000
    with pytest.raises(ValueError, match="do not match"):
        spbench.reduce(lists)
