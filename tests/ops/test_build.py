from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from engines import GRAPHBLAS, Engine
from hypothesis import given
from hypothesis import strategies as st

import spbench
from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.operand import in_order
from spbench.core.algebra import all_operators, builtin_operator
from spbench.core.errors import InputError
from spbench.core.matrix import WIDTH_PAIRS, Coo
from spbench.core.types import TYPES
from spbench.files.read.generators import generate

FP64 = TYPES["fp64"]


@st.composite
def problems(draw, operators=None):
    dup = draw(st.sampled_from(operators or all_operators()))
    # A complex product is checked within a bound, which a cast afterwards would blur.
    casts = draw(st.integers(0, 3)) == 0 and (dup.name, dup.type.kind) != ("times", "c")
    source, target = (draw(sp.types) if casts else dup.type for _ in range(2))
    tuples, widths = draw(sp.tuples(source))
    return BuildProblem(tuples, dup, target, widths)


def summing(tuples, widths=WIDTH_PAIRS[0], dup="plus"):
    return BuildProblem(tuples, builtin_operator(dup, FP64), FP64, widths)


def bits(values):
    """NaN has no one representation."""
    parts = values.view(values.real.dtype)
    return np.where(parts != parts, 0, parts).tobytes()


@pytest.mark.slow
@given(problem=problems())
def test_matches_the_oracle(engine, problem):
    before = problem.tuples.values.tobytes()
    problem.check(engine.run(problem), strict=True)
    assert problem.tuples.values.tobytes() == before


@pytest.mark.slow
@given(problem=problems())
def test_has_the_same_bits_everywhere(engine, problem):
    assert bits(engine.run(problem).values) == bits(Engine("c").run(problem).values)


@pytest.mark.slow
@given(problem=problems([op for op in all_operators() if op.type.kind != "c"]))
def test_matches_graphblas(engine, problem):
    pytest.importorskip("suitesparse_graphblas")
    if problem.tuples.shape[1] > 2**60:  # the largest that GraphBLAS takes
        tuples = problem.tuples
        problem = replace(problem, tuples=replace(tuples, shape=(tuples.shape[0], 2**60)))
        problem.tuples.cols[:] = problem.tuples.cols // 16 + tuples.base
    ours, theirs = engine.run(problem), GRAPHBLAS.run(problem)
    for name in ("row_ptr", "col_idx", "values"):
        np.testing.assert_array_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.slow
def test_every_operator(engine):
    rng = np.random.default_rng(0)
    rows, cols = rng.integers(9, size=(2, 300), dtype=np.int32)
    for dup in all_operators():
        tuples = Coo((9, 9), rows, cols, sp.random_values(rng, dup.type, 300, special=True))
        problem = BuildProblem(tuples, dup, dup.type, WIDTH_PAIRS[0])
        problem.check(engine.run(problem), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spec", "order"),
    [
        ("laplace2d:300", "row"),
        ("laplace2d:300", "col"),
        ("laplace2d:300", "shuffled"),
        ("rmat:15", "file"),
        ("rmat:15", "row"),
        ("rmat:15", "col"),
        ("uniform:1,2000000000,400000", "file"),
        ("uniform:3,1,400000", "file"),
        ("uniform:3000000,2000000000,300000", "file"),
    ],
)
def test_large_inputs_in_each_order(engine, spec, order):
    problem = summing(in_order(generate(spec, FP64), order, 0), dup="minus")
    problem.check(engine.run(problem), strict=True)


@pytest.mark.parametrize("spec", ["laplace2d:300", "uniform:500,900,30000", "uniform:900,1,9000"])
def test_by_column_with_rows_descending(engine, spec):
    tuples = generate(spec, FP64)
    problem = summing(tuples.take(np.lexsort((-tuples.rows, tuples.cols))), dup="minus")
    problem.check(engine.run(problem), strict=True)


@pytest.mark.slow
@pytest.mark.parametrize("type_name", ["int8", "int16", "fp32", "fc64"])
def test_batches_of_every_value_size(engine, type_name):
    """So many tuples are staged past the cache, in whole lines."""
    value_type = TYPES[type_name]
    tuples = generate("uniform:9000,900000,300000", value_type)
    problem = BuildProblem(
        tuples, builtin_operator("second", value_type), value_type, WIDTH_PAIRS[0]
    )
    problem.check(engine.run(problem), strict=True)


@pytest.mark.parametrize("shape", [(0, 0), (0, 4), (4, 0), (5, 5)])
def test_no_tuples(engine, shape):
    none = np.zeros(0, np.int32)
    result = engine.run(summing(Coo(shape, none, none, np.zeros(0), base=1)))
    assert (result.row_ptr.tolist(), result.nnz) == ([1] * (shape[0] + 1), 0)


@pytest.mark.slow
@given(data=st.data())
def test_an_index_out_of_range_is_named(engine, data):
    tuples, widths = data.draw(sp.tuples(FP64).filter(lambda drawn: drawn[0].count))
    axis = data.draw(st.integers(0, 1))
    k = data.draw(st.sampled_from([0, tuples.count // 3, tuples.count - 1]))
    limits = np.iinfo(widths.index_dtype)
    bad = [tuples.base - 1, tuples.shape[axis] + tuples.base, limits.min, limits.max]
    (tuples.rows, tuples.cols)[axis][k] = data.draw(st.sampled_from(bad))
    with pytest.raises(InputError, match=f"tuple {k} is at"):
        spbench_run(engine, summing(tuples, widths))


def spbench_run(engine, problem):
    if engine.backend == "c":
        return engine.run(problem)
    tuples = problem.tuples.reindexed(np.dtype(np.int64), 0)
    return spbench.build(
        tuples.rows, tuples.cols, tuples.values, tuples.shape, backend=engine.backend
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "source", "dup", "target", "expected"),
    [
        ([0.6, 0.6], "fp64", "plus:fp64", "int32", 1),
        ([0.6, 0.6], "fp64", "plus", "int32", 0),
        ([100, 100], "fp64", "plus:fp64", "int8", 127),
        ([1, -1], "fp64", "plus:fp64", "bool", False),
        ([100, 10, 1], "int32", "minus", "int32", 89),
        ([5], "int32", "minus", "int32", 5),
        ([1, 2, 3], "fp32", "any", "fp32", 3),
        ([1, 2, 3], "fp32", "first", "fp32", 1),
        ([np.nan, 2, np.nan], "fp64", "min", "fp64", 2),
        ([np.nan], "fp64", "plus", "int16", 0),
        ([np.nan], "fp64", "plus", "bool", True),
        ([2.0**63], "fp64", "plus", "int64", 2**63 - 1),
        ([-1.5], "fp32", "plus", "uint64", 0),
        ([300], "int32", "plus", "uint8", 44),
        ([2 + 3j], "fc64", "plus", "fp32", 2),
        ([3j], "fc32", "plus", "bool", True),
        ([1 + 2j, 3 - 1j], "fc64", "times", "fc64", 5 + 5j),
    ],
)
def test_folds_and_casts(engine, values, source, dup, target, expected):
    at, values = [0] * len(values), np.array(values, TYPES[source].dtype)
    result = spbench.build(at, at, values, (1, 1), dup=dup, dtype=target, backend=engine.backend)
    assert (result.data.tolist(), result.dtype) == ([expected], TYPES[target].dtype)


@pytest.mark.slow
def test_a_sum_wraps_in_the_operators_type_and_warns(engine):
    arguments = [0, 0], [0, 0], np.array([100, 100], np.int8), (1, 1)
    with pytest.warns(RuntimeWarning, match="does not fit int8"):
        result = spbench.build(*arguments, dup="plus:int8", dtype="int32", backend=engine.backend)
    assert (result.data.tolist(), result.dtype) == ([-56], np.int32)


def test_error_names_the_first_duplicate(engine):
    arguments = [2, 0, 1, 2, 0], [1, 0, 1, 1, 0], [1.0] * 5, (3, 3)
    with pytest.raises(InputError, match=r"tuple 3 is a duplicate, at \(2, 1\)"):
        spbench.build(*arguments, dup="error", backend=engine.backend)
