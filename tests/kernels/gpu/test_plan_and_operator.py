"""spbench.plan and spbench.operator, for arrays on a GPU."""

import numpy as np
import pytest
from device_arrays import COUNT, SHAPE, example, tuples
from scipy import sparse

import spbench


@pytest.mark.parametrize("count", [0, COUNT])
@pytest.mark.parametrize("dup", [None, "minus"])
def test_a_plan_gives_the_bits_of_build(gpu, count, dup):
    rows, cols, values = tuples(count)
    plan = spbench.plan(gpu.array(rows), gpu.array(cols), SHAPE)
    matrix = plan.build(gpu.array(values / 7), dup=dup)
    gpu.assert_same_matrix(matrix, spbench.build(rows, cols, values / 7, SHAPE, dup=dup))
    assert plan.build(gpu.array(values / 3), dup=dup, out=matrix) is matrix
    gpu.assert_same_matrix(matrix, spbench.build(rows, cols, values / 3, SHAPE, dup=dup))


def test_a_plan_takes_another_matrix_as_out_only_if_it_has_the_pattern(gpu):
    rows, cols, values = tuples()
    plan, other = spbench.plan(gpu.array(rows), gpu.array(cols), SHAPE), example("csr")
    gpu.assert_same_matrix(plan.build(gpu.array(2 * values), out=gpu.matrix(other)), 2 * other)
    other.indices[-1] += 1
    for wrong in (gpu.matrix(other), gpu.matrix(example("csc")), example("csr")):
        with pytest.raises(ValueError, match="this plan's pattern"):
            plan.build(gpu.array(values), out=wrong)


def test_a_plan_refuses_what_build_refuses(gpu):
    rows, cols = np.int32([1, 0, 1]), np.int32([1, 0, 1])
    plan = spbench.plan(gpu.array(rows), gpu.array(cols), (2, 2))
    out = plan.build(gpu.array(np.int8([1, 2, 3])))
    with pytest.raises(ValueError, match=r"duplicates at \(2, 2\).*does not fit int8"):
        plan.build(gpu.array(np.int8([100, 2, 100])), out=out)
    gpu.assert_equal(out.data, np.int8([2, 4]))
    with pytest.raises(ValueError, match="tuple 2 is a duplicate"):
        plan.build(gpu.array(np.ones(3)), dup="error")
    with pytest.raises(ValueError, match="the plan has 3 tuples"):
        plan.build(gpu.array(np.ones(4)))
    with pytest.raises(ValueError, match=r"tuple 0 is at \(1, 1\), outside"):
        spbench.plan(gpu.array(rows), gpu.array(cols), (1, 2))


@pytest.mark.parametrize("layout", ["csr", "unsorted", "csc", "coo"])
def test_an_operator_multiplies_and_takes_a_matrix_with_its_pattern(gpu, layout):
    matrix, x, y = example("csr"), np.arange(200.0), np.arange(300.0)
    operator = spbench.operator(gpu.matrix(example(layout)))
    gpu.assert_equal(operator @ gpu.array(x), matrix @ x)
    gpu.assert_equal(operator.T @ gpu.array(y), matrix.T @ y)
    operator.update(gpu.matrix(2 * example("csc")))
    gpu.assert_equal(operator.rmatvec(gpu.array(y)), 2 * matrix.T @ y)
    operator.T.update(gpu.matrix(3 * matrix.T))
    gpu.assert_equal(operator.matvec(gpu.array(x)), 3 * matrix @ x)
    if layout == "csr":
        operator.update(gpu.array(4 * matrix.data))
        gpu.assert_equal(operator @ gpu.array(x), 4 * matrix @ x)
    with pytest.raises(ValueError, match=r"update\(matrix\)"):
        (operator.T if layout == "csr" else operator).update(gpu.array(matrix.data))
    matrix.indices[-1] += 1
    with pytest.raises(ValueError, match="another pattern"):
        operator.update(gpu.matrix(matrix))


def test_an_operator_has_long_rows_and_a_conjugate(gpu):
    matrix = sparse.csr_array(np.arange(1, 9001).reshape(3, 3000) * (1 + 2j))
    operator, x, y = spbench.operator(gpu.matrix(matrix)), np.full(3000, 1j), np.full(3, 2 + 1j)
    gpu.assert_equal(operator @ gpu.array(x), matrix @ x)
    gpu.assert_equal(operator.H @ gpu.array(y), matrix.conj().T @ y)
    gpu.assert_equal(operator.H.T @ gpu.array(x), matrix.conj() @ x)
