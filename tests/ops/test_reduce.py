import contextlib
import os
from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from engines import ENGINES, GRAPHBLAS, Engine, skip_unless_available
from hypothesis import given
from hypothesis import strategies as st

from spbench.bench.problems.reduce import AXES, ReduceProblem
from spbench.core.algebra import COUNT, all_monoids, builtin_monoid
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import UnsupportedError, UnverifiableError, WrongResultError
from spbench.core.matrix import Vector
from spbench.core.types import TYPES, type_of
from spbench.kernels.compiler.library import available_isas, installed

ROUNDING = [m for m in all_monoids() if m.name in ("plus", "times") and m.type.kind in "fc"]
EXACT = [m for m in all_monoids() if m not in ROUNDING and m.name != "any"]


@st.composite
def problems(draw, monoids=None):
    monoid = draw(st.sampled_from(monoids or all_monoids()))
    source = draw(sp.types) if draw(st.integers(0, 4)) == 0 else monoid.type
    return ReduceProblem(draw(sp.matrices(source)), monoid, draw(st.sampled_from(AXES)))


def problem_of(name, values, lengths=None, axis="all"):
    matrix = sp.csr_of([len(values)] if lengths is None else lengths, values)
    return ReduceProblem(matrix, builtin_monoid(name, type_of(values.dtype)), axis)


on_each_axis = pytest.mark.parametrize(
    ("engine", "axis"),
    [(engine, axis) for axis in AXES for engine in ENGINES],
    ids=str,
    indirect=["engine"],
)


def assert_right(engine, problem):
    with contextlib.suppress(UnverifiableError):
        problem.check(engine.run(problem), strict=True)


def test_there_are_77_monoids():
    assert (len(all_monoids()), len({monoid.name for monoid in all_monoids()})) == (77, 13)


@pytest.mark.slow
@given(problem=problems())
def test_matches_the_oracle(engine, problem):
    assert_right(engine, problem)


@pytest.mark.slow
@given(problem=problems(EXACT))
def test_matches_graphblas(engine, problem):
    pytest.importorskip("suitesparse_graphblas")
    ours, theirs = engine.run(problem), GRAPHBLAS.run(problem)
    np.testing.assert_array_equal(ours.present, theirs.present)
    compared = ours.present & (theirs.values == theirs.values)  # GraphBLAS varies on all-NaN
    np.testing.assert_array_equal(ours.values[compared], theirs.values[compared])


@pytest.mark.slow
@given(problem=problems(ROUNDING))
def test_rounding_repeats_exactly(engine, problem):
    """On the CPU, across threads, paths and tiers; on a GPU, from run to run."""
    ours = engine.run(problem)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SPBENCH_ISA", "portable")
        again = Engine(engine.backend).run(problem)
    np.testing.assert_array_equal(ours.values[ours.present], again.values[again.present])


@pytest.mark.slow
@on_each_axis
def test_every_monoid(engine, axis):
    """A clone would compile each kernel, so there the narrower paths get a fifth of the monoids.
    .ci/release tries them all."""
    rng = np.random.default_rng(1)
    lengths = [0, *range(35), 0, 300, 600, 5000, 1, 0]
    is_clone = installed("kernels").exists() and "SPBENCH_LIBRARY" not in os.environ
    is_sampled = is_clone and engine.backend == "c" and engine.isa != available_isas()[-1]
    for monoid in list(all_monoids())[:: 5 if is_sampled else 1]:
        values = sp.random_values(rng, monoid.type, sum(lengths))
        problem = ReduceProblem(sp.csr_of(lengths, values), monoid, axis)
        assert_right(engine, problem)


@pytest.mark.slow
@on_each_axis
@pytest.mark.parametrize("type_name", ["bool", "int8", "uint16", "fp64"])
@pytest.mark.parametrize("names", ["sum", "count", "sum,count"])
def test_sum_does_not_wrap_and_count_counts_zeros(engine, axis, type_name, names):
    value_type, lengths = TYPES[type_name], [0, 3, 40_000, 0, 700]
    values = np.tile(np.array([0, 100, 127], value_type.dtype), 20_000)[: sum(lengths)]
    matrix = sp.csr_of(lengths, values)
    slots = {"all": np.zeros(matrix.nnz, int), "rows": matrix.to_coo().rows, "cols": matrix.col_idx}
    counts = np.bincount(slots[axis])
    expected = {"count": counts, "sum": np.bincount(slots[axis], values)}
    problem = ReduceProblem(matrix, BUILT_INS.monoid(names, value_type, None), axis)
    result = engine.run(problem)
    problem.check(result, strict=True)
    for name in names.split(","):
        got = result.values[name] if problem.parts else result.values
        np.testing.assert_array_equal(got[result.present], expected[name][counts > 0])


@pytest.mark.parametrize("peer", ["scipy", "graphblas", "mkl", "cusparse"])
@pytest.mark.parametrize("axis", AXES)
def test_a_peer_declines_count(peer, axis):
    skip_unless_available(peer)
    with pytest.raises(UnsupportedError):
        Engine(peer).run(ReduceProblem(sp.csr_of([2], np.array([5, 7])), COUNT, axis))


def test_no_entries_give_the_identity(engine):
    for monoid in all_monoids():
        problem = ReduceProblem(sp.csr_of([0, 0], np.zeros(0, monoid.type.dtype)), monoid, "all")
        problem.check(engine.run(problem), strict=True)


@pytest.mark.slow
@on_each_axis
@pytest.mark.parametrize("lengths", [[], [0, 0], [3, 600_000, 0, 2, 270_000], [40] * 9000])
def test_extreme_rows(engine, axis, lengths):
    values = sp.random_values(np.random.default_rng(2), TYPES["fp64"], sum(lengths))
    problem = problem_of("plus", values, np.array(lengths, int), axis)
    problem.check(engine.run(problem), strict=True)


@pytest.mark.parametrize("spec", ["laplace2d:750", "uniform:900,1200000,300000"])
@pytest.mark.parametrize("index", [4, 8])
def test_threads_share_the_columns_of_a_wide_matrix(spec, index):
    problem = sp.problem_of("reduce", spec, index=index, base=1, own={"axis": "cols"})
    assert problem.axis == "cols"
    problem.check(Engine("c", threads=3).run(problem), strict=True)


@pytest.mark.parametrize("place", [0, 4095, 4096, 350_000, 699_999])
def test_a_terminal_value_is_found_anywhere(engine, place):
    values = np.full(700_000, 5, np.int16)
    values[place] = -(2**15)
    problem = problem_of("min", values)
    result = engine.run(problem)
    assert result.values[0] == -(2**15)
    assert problem.stops_early(result)


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("min", np.array([np.nan, 3, np.nan, -2]), -2),
        ("max", np.array([np.nan, np.nan], np.float32), np.nan),
        ("max", np.array([-100, -7], np.int8), -7),
        ("plus", np.array([100, 100], np.int8), -56),
        ("times", np.array([65535, 65535], np.uint16), 1),
        ("plus", np.array([True, True]), True),
        ("lxnor", np.array([False, False, True]), True),
        ("bxnor", np.array([0b1100, 0b1010], np.uint8), 0b11111001),
        ("band", np.array([2**64 - 1, 2**63 + 1], np.uint64), 2**63 + 1),
    ],
)
def test_known_values(engine, name, values, expected):
    np.testing.assert_equal(engine.run(problem_of(name, values)).values.tolist(), [expected])


@pytest.mark.parametrize(
    ("name", "type_name", "count"),
    [
        ("plus", "fp64", 2_000_000),
        ("plus", "fp32", 5000),
        ("plus", "fc64", 100_000),
        ("times", "fp64", 500),
    ],
)
def test_the_bound_catches_one_dropped_entry(name, type_name, count):
    values = sp.random_values(np.random.default_rng(3), TYPES[type_name], count)
    problem = problem_of(name, values)
    problem.check(Engine("c").run(problem), strict=True)
    with pytest.raises(WrongResultError):
        problem.check(Engine("c").run(problem_of(name, values[1:])), strict=True)


def test_the_oracle_refuses_wrong_slots_and_values():
    problem = problem_of("any", np.array([4, 5, 6]), [2, 0, 1], "rows")
    right = Vector(np.array([5, 0, 6]), np.array([True, False, True]))
    problem.check(right, strict=True)
    for wrong in (
        replace(right, values=np.array([6, 0, 6])),
        replace(right, present=np.ones(3, bool)),
    ):
        with pytest.raises(WrongResultError):
            problem.check(wrong, strict=True)


def test_a_product_that_depends_on_its_order_is_not_called_verified():
    problem = problem_of("times", np.array([1e200, 1e200, 1e-200, 1e-200]))
    with pytest.raises(UnverifiableError):
        problem.check(Engine("c").run(problem), strict=True)
