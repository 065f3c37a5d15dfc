"""What the GPU makes of its sort: coosort, csrsort and reduce per column."""

from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from engines import GPU_ENGINES

from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.algebra import builtin_monoid
from spbench.core.definitions_file import read_definitions
from spbench.core.errors import InputError
from spbench.core.matrix import Csr
from spbench.core.types import TYPES

FP64 = TYPES["fp64"]
PLUS = builtin_monoid("plus", FP64)
pytestmark = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)


@pytest.mark.parametrize(
    ("op", "spec", "options"),
    [
        ("coosort", "uniform:20,30,20000", {"base": 1}),
        ("coosort", "rmat:10", {"order": "row"}),
        ("coosort", "rmat:10", {"order": "col", "ptr": 8}),
        ("coosort", "uniform:1000000000000,1000000000000,5000", {"base": 1}),
        ("coosort", "uniform:1,4294967296,5000", {}),
        ("csrsort", "heavy:300,90000,20000", {"base": 1}),
        ("csrsort", "uniform:50,4000000000000000000,5000", {}),
        ("build", "uniform:1,4294967296,5000", {}),
    ],
)
def test_sorts_of_several_tiles_and_every_width_of_key(engine, op, spec, options):
    problem = sp.problem_of(op, spec, **options)
    job = engine.job(problem)
    for _ in range(2):
        problem.check(job.fetch(), strict=True)


def test_columns_may_be_unsorted_and_repeated(engine):
    row_ptr, col_idx = np.array([0, 3, 5], np.int32), np.array([2, 0, 2, 2, 0], np.int32)
    matrix = Csr((2, 4), row_ptr, col_idx, np.array([1.0, 2, 4, 8, 16]))
    result = engine.run(ReduceProblem(matrix, PLUS, "cols"))
    assert result.present.tolist() == [True, False, True, False]
    assert result.values[result.present].tolist() == [18, 13]


@pytest.mark.parametrize("column", [-1, 3, 2**20])
def test_a_column_outside_the_matrix_is_refused(engine, column):
    matrix = replace(sp.csr_of([3], np.ones(3)), col_idx=np.array([0, column, 2], np.int32))
    with pytest.raises(InputError, match="outside the matrix"):
        engine.run(ReduceProblem(matrix, PLUS, "cols"))


@pytest.mark.parametrize("position", ["i", "j"])
def test_a_map_that_reads_one_position_gets_it_on_either_axis(engine, tmp_path, position):
    path = tmp_path / "d.toml"
    path.write_text(
        f'[monoid.m]\ntype = "fp64"\nidentity = 0\nmap = "z = x * {position};"\nop = "z = x + y;"'
    )
    monoid = read_definitions([str(path)]).monoids["m"]
    matrix = sp.problem_of("reduce", "uniform:40,256,6000", base=1).matrix
    matrix = replace(matrix, values=np.arange(matrix.nnz, dtype=float))
    tuples = matrix.to_coo()
    mapped = tuples.values * {"i": tuples.rows, "j": tuples.cols}[position]
    for axis, slots in (("rows", tuples.rows), ("cols", tuples.cols)):
        result = engine.run(ReduceProblem(matrix, monoid, axis))
        np.testing.assert_array_equal(result.values, np.bincount(slots - 1, mapped))
