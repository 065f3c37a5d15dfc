import numpy as np
import pytest
import strategies as sp
from engines import GRAPHBLAS
from hypothesis import given

import spbench
from spbench.bench.problems.csr2coo import Csr2cooProblem
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.types import TYPES


@pytest.mark.slow
@given(matrix=sp.matrices(TYPES["bool"]))
def test_matches_graphblas(engine, matrix):
    pytest.importorskip("suitesparse_graphblas")
    problem = Csr2cooProblem(matrix)
    np.testing.assert_array_equal(engine.run(problem)["row_idx"], GRAPHBLAS.run(problem)["row_idx"])


@pytest.mark.parametrize("widths", WIDTH_PAIRS, ids=str)
@pytest.mark.parametrize("lengths", [[], [0, 0], [0, 300_000, 0, 1], [0] * 9000 + [2] + [0] * 9000])
def test_extreme_rows(engine, widths, lengths):
    matrix = sp.csr_of(np.array(lengths, int), np.zeros(sum(lengths), bool), widths, base=1)
    problem = Csr2cooProblem(matrix)
    problem.check(engine.run(problem), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize(("mean", "nnz"), [(2, 200_000), (7, 7_000_000), (40, 7_000_000)])
def test_writes_nothing_outside_its_output(isa, threads, mean, nnz):
    """The larger outputs take the path that bypasses the cache."""
    lengths = np.random.default_rng(mean).poisson(mean, nnz // mean)
    row_ptr = np.concatenate([[0], np.cumsum(lengths)]).astype(np.int32)
    guarded = np.full(row_ptr[-1] + 70, -1, np.int32)
    spbench.csr2coo(row_ptr, out=guarded[3:-67], threads=threads)
    assert (guarded[3:-67] == np.repeat(np.arange(len(lengths)), lengths)).all()
    assert (guarded[:3] == -1).all()
    assert (guarded[-67:] == -1).all()
