"""The conversions as Python functions, against SciPy and NumPy."""

import inspect
import pydoc
import shlex
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import spbench
from spbench.core.operations import CONVERSIONS
from tools.generate import interfaces

ROOT = Path(__file__).parents[2]
SHAPES = [
    (0, 0, 0),
    (0, 4, 0),
    (6, 0, 0),
    (4, 6, 0),
    (2, 2, 3),
    (60, 42, 300),
    (9000, 6000, 200_000),
]


@pytest.fixture(params=SHAPES, ids=str)
def tuples(request):
    """Shuffled, with duplicates."""
    m, n, count = request.param
    rng = np.random.default_rng(count)
    rows, cols = rng.integers(max(m, 1), size=count), rng.integers(max(n, 1), size=count)
    return sparse.coo_array((rng.integers(1, 99, count).astype(float), (rows, cols)), (m, n))


@pytest.fixture(params=["i4 i4", "i8 i4", "i8 i8", "i4 i8"])
def with_widths(request):
    def convert(matrix):
        ptr, index = request.param.split()
        matrix.indptr, matrix.indices = matrix.indptr.astype(ptr), matrix.indices.astype(index)
        return matrix

    return convert


def unmerged(tuples):
    """CSR that keeps the tuples' duplicates, and their order within each row."""
    order = np.argsort(tuples.row, kind="stable")
    row_ptr = np.searchsorted(tuples.row[order], np.arange(tuples.shape[0] + 1))
    return sparse.csr_array((tuples.data[order], tuples.col[order], row_ptr), tuples.shape)


def assert_same_arrays(ours, theirs):
    assert (type(ours), ours.shape, ours.dtype) == (type(theirs), theirs.shape, theirs.dtype)
    for name in ("indptr", "indices", "data"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


def test_csr2csc_keeps_duplicates_as_scipy_does(tuples, with_widths):
    assert_same_arrays(spbench.csr2csc(with_widths(unmerged(tuples))), unmerged(tuples).tocsc())


@pytest.mark.slow
@pytest.mark.parametrize("side", [1, 2, 6])
def test_bsr_and_back(tuples, with_widths, side):
    tuples.resize([-(-size // side) * side for size in tuples.shape])
    expected = tuples.tocsr().tobsr((side, side)).sorted_indices()
    for given in (tuples.tocsr(), unmerged(tuples)):
        assert_same_arrays(spbench.csr2bsr(with_widths(given), side), expected)
    assert_same_arrays(spbench.bsr2csr(with_widths(expected.copy())), expected.tocsr())


def test_csr2bsr_rounds_the_shape_up():
    dense = np.arange(1, 21).reshape(4, 5)
    blocks = spbench.csr2bsr(sparse.csr_array(dense), 3)
    np.testing.assert_array_equal(blocks.toarray(), np.pad(dense, ((0, 2), (0, 1))))


def test_ell_and_back(tuples, with_widths):
    ell = spbench.csr2ell(with_widths(unmerged(tuples)))
    lengths = np.diff(unmerged(tuples).indptr)
    assert ell.col_idx.shape == ell.values.shape == (tuples.shape[0], lengths.max(initial=0))
    np.testing.assert_array_equal((ell.col_idx >= 0).sum(1), lengths)
    assert not ell.values[ell.col_idx < 0].any()
    assert_same_arrays(spbench.ell2csr(ell), unmerged(tuples))
    in_c_order = np.ascontiguousarray(ell.col_idx), np.ascontiguousarray(ell.values), ell.shape
    assert_same_arrays(spbench.ell2csr(in_c_order), unmerged(tuples))


@pytest.mark.parametrize("index", ["i4", "i8"])
def test_coosort_is_stable(tuples, index):
    order = np.lexsort((tuples.col, tuples.row))
    result = spbench.coosort(tuples.row.astype(index), tuples.col.astype(index), tuples.shape)
    np.testing.assert_array_equal(result, (tuples.row[order], tuples.col[order], order))


@pytest.mark.slow
def test_csrsort_is_stable(tuples, with_widths, isa):
    matrix = with_widths(unmerged(tuples))
    order = np.lexsort((matrix.indices, np.sort(tuples.row)))
    result = spbench.csrsort(matrix.indptr, matrix.indices)
    np.testing.assert_array_equal(result, (matrix.indices[order], order))


@pytest.mark.parametrize("length", [100, 1000, 200_000])
def test_csrsort_of_a_long_row_full_of_duplicates(length):
    cols = np.random.default_rng(0).integers(50, size=length)
    result = spbench.csrsort([0, 0, length], cols)
    np.testing.assert_array_equal(result.permutation, np.argsort(cols, kind="stable"))


@pytest.mark.parametrize("base", [0, 1])
@pytest.mark.parametrize("index", ["i4", "i8"])
@pytest.mark.parametrize("out", [None, "i4", "i8"])
def test_coo2csr_and_back(tuples, base, index, out):
    rows, row_ptr = np.sort(tuples.row) + base, unmerged(tuples).indptr + base
    for call, arguments, expected in (
        (spbench.coo2csr, (rows.astype(index), tuples.shape[0]), row_ptr),
        (spbench.csr2coo, (row_ptr.astype(index),), rows),
    ):
        room = out and np.empty(len(expected), out)
        result = call(*arguments, base=base, out=room)
        assert result.dtype == (out or index) and (out is None or result is room)
        np.testing.assert_array_equal(result, expected)


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", "f4", "c8", "c16", ">f8"])
def test_values_of_every_size_move(dtype):
    dense = np.random.default_rng(0).integers(3, size=(8, 6))
    matrix = sparse.csr_array(dense)
    matrix.data = matrix.data.astype(dtype)
    for result in (
        spbench.csr2csc(matrix),
        spbench.bsr2csr(spbench.csr2bsr(matrix, 2)),
        spbench.ell2csr(spbench.csr2ell(matrix)),
    ):
        assert result.dtype == np.dtype(dtype).newbyteorder("=")
        np.testing.assert_array_equal(result.toarray(), dense.astype(dtype))


def test_a_column_beyond_32_bits():
    assert spbench.csrsort([0, 2], [2**40, 3]).col_idx.tolist() == [3, 2**40]
    assert spbench.csrsort([0, 2], np.int32([2**31 - 1, 3])).col_idx.tolist() == [3, 2**31 - 1]
    assert spbench.coosort([1, 1], [2**61, 0], (2, 2**62)).permutation.tolist() == [1, 0]


def every_conversion(matrix, **keywords):
    coo = matrix.tocoo()
    return [
        spbench.csr2coo(matrix.indptr, **keywords),
        spbench.coo2csr(coo.row, matrix.shape[0], **keywords),
        *spbench.coosort(coo.row[::-1], coo.col[::-1], matrix.shape, **keywords),
        *spbench.csrsort(matrix.indptr, matrix.shape[1] - 1 - matrix.indices, **keywords),
        spbench.csr2csc(matrix, **keywords).toarray(),
        spbench.csr2bsr(matrix, 4, **keywords).toarray(),
        spbench.bsr2csr(matrix.tobsr((2, 2)), **keywords).toarray(),
        *spbench.csr2ell(matrix, **keywords)[:2],
        spbench.ell2csr(spbench.csr2ell(matrix), **keywords).toarray(),
    ]


def test_a_peer_gives_the_same_results():
    matrix = sparse.random(30, 22, 0.2, "csr", random_state=0)
    pairs = zip(every_conversion(matrix), every_conversion(matrix, backend="scipy"), strict=True)
    for ours, theirs in pairs:
        assert ours.dtype == theirs.dtype
        np.testing.assert_array_equal(ours, theirs)


def test_each_call_logs_a_command_that_runs(monkeypatch, capsys, tmp_path, spb):
    monkeypatch.setenv("SPBENCH_CACHE", str(tmp_path))
    monkeypatch.setenv("SPBENCH_LAYER", "2")
    matrix = sparse.random(30, 22, 0.2, "csr", random_state=0)
    every_conversion(matrix)
    spbench.csr2sell(matrix)
    spbench.spmv(matrix, np.ones(22), alpha=-2)
    monkeypatch.delenv("SPBENCH_LAYER")
    commands = [shlex.split(line)[1:] for line in capsys.readouterr().err.splitlines()]
    assert {words[0] for words in commands} == {*CONVERSIONS, "spmv"}
    for words in commands:
        spb(*words, "--iters", 1)


def test_dir_and_help_show_every_function():
    text = pydoc.render_doc(spbench, renderer=pydoc.plaintext)
    assert [name for name in dir(spbench) if not name.startswith("_")] == spbench.__all__
    assert len(spbench.__all__) >= 13
    for name in spbench.__all__:
        assert f"{name}(" in text
        assert inspect.getdoc(getattr(spbench, name)).splitlines()[0] in text


def test_the_header_and_the_stub_are_current():
    """If this fails, run `python -m tools.generate`."""
    header = (ROOT / "csrc/include/spbench.h").read_text()
    assert header == interfaces.header_text(header)
    assert Path(spbench.__file__).with_suffix(".pyi").read_text() == interfaces.stub_text()
