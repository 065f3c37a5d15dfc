"""What a warm call asks of the driver. Each of these costs more than a small kernel runs."""

import ctypes

import numpy as np
import pytest
from device_arrays import SHAPE, example, tuples

import spbench
from spbench.kernels.backends import BACKENDS

STREAM = 0x7000


def cost_of(call):
    """Its waits and downloads together. It may make no other slow call."""
    library = BACKENDS["cuda"].library
    kept = [call()]
    before = [library.count_of_calls(kind) for kind in range(4)]
    kept.append(call())
    waits, downloads, allocations, look_ups = (
        library.count_of_calls(kind) - count for kind, count in enumerate(before)
    )
    assert (allocations, look_ups) == (0, 0)
    return waits + downloads


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("dtype", [np.float64, np.int32, np.int64])
@pytest.mark.parametrize("axis", [None, 0, 1])
@pytest.mark.parametrize("monoid", ["sum", "max"])
def test_an_emulated_reduce_waits_once(emulated, layout, dtype, axis, monoid):
    matrix = emulated.matrix(example(layout).astype(dtype))
    assert cost_of(lambda: spbench.reduce(matrix, monoid, axis=axis, fill=1)) == 1


def test_emulated_products_and_conversions(emulated):
    csr = example("csr")
    matrix, x = emulated.matrix(csr), emulated.array(np.ones(SHAPE[1]))
    rows, cols, _ = map(emulated.array, tuples())
    sorted_rows = emulated.array(np.sort(tuples()[0]))
    assert cost_of(lambda: spbench.spmv(matrix, x)) == 1
    assert cost_of(lambda: spbench.coo2csr(sorted_rows, SHAPE[0])) == 1
    assert cost_of(lambda: spbench.csr2coo(matrix.indptr)) == 2
    assert cost_of(lambda: spbench.csr2csc(matrix)) == 2
    assert cost_of(lambda: spbench.coosort(rows, cols, SHAPE)) == 2
    assert cost_of(lambda: spbench.csrsort(matrix.indptr, matrix.indices)) == 3


@pytest.mark.parametrize("dtype", [np.float64, np.int64])
@pytest.mark.parametrize(("order", "waits"), [("shuffled", 2), ("by row", 3), ("long rows", 3)])
def test_an_emulated_build(emulated, dtype, order, waits):
    rows, cols, values = tuples()
    if order == "by row":
        rows, cols, _ = spbench.coosort(rows, cols, SHAPE)
    arrays = [rows % 4 if order == "long rows" else rows, cols, values.astype(dtype)]
    arrays = list(map(emulated.array, arrays))
    assert cost_of(lambda: spbench.build(*arrays, SHAPE)) == waits


@pytest.mark.parametrize("stream", [1, STREAM])
def test_an_emulated_plan_and_operator_only_queue_work_on_the_callers_stream(emulated, stream):
    library, handle = BACKENDS["cuda"].library, ctypes.c_size_t(0 if stream == 1 else stream)
    rows, cols, values = (emulated.array(array, stream=stream) for array in tuples())
    x = emulated.array(np.ones(SHAPE[1]), stream=stream)
    plan = spbench.plan(rows, cols, SHAPE)
    matrix = plan.build(values)
    operator = spbench.operator(matrix)
    assert not library.has_work_on(handle)
    assert cost_of(lambda: plan.build(values, out=matrix)) == 0
    assert library.has_work_on(handle)
    assert cost_of(lambda: plan.build(values)) == 0
    assert cost_of(lambda: operator @ x) == 0
    y = operator @ x
    assert cost_of(lambda: operator.T @ y) == 0
    assert y.__cuda_array_interface__["stream"] == stream
