"""Float sums across the rows, which a GPU makes with integer atomics."""

import math

import numpy as np
import pytest
from scipy import sparse


def sums_of(gpu, columns, dtype=np.float64):
    cols = np.repeat(np.arange(len(columns), dtype=np.int32), [len(each) for each in columns])
    rows = np.concatenate([np.arange(len(each), dtype=np.int32) for each in columns])
    values = np.concatenate(columns).astype(dtype)
    matrix = sparse.coo_array((values, (rows, cols)), (rows.max() + 1, len(columns))).tocsr()
    sums, present = gpu.call("reduce", gpu.matrix(matrix), axis=0)
    assert gpu.fetch(present).tolist() == [len(each) > 0 for each in columns]
    return gpu.fetch(sums)


def test_each_sum_is_within_a_rounding_of_the_exact_one_at_any_scale(gpu):
    rng = np.random.default_rng(0)
    scales = 1e-310, 1e-300, 1e-9, 1, 1e40, 1e304
    columns = [scale * rng.normal(size=count) for scale in scales for count in (1, 2, 3, 900)]
    exact = np.array([math.fsum(column) for column in columns])
    assert (abs(sums_of(gpu, columns) - exact) <= np.spacing(abs(exact))).all()


def test_edges_are_exact(gpu):
    largest = np.finfo(float).max
    columns = [[], [0.0], [5e-324] * 3, [largest], [1e16, 1, -1e16], [largest, largest, -largest]]
    assert sums_of(gpu, columns).tolist() == [0, 0, 1.5e-323, largest, 1, largest]


def test_each_part_of_a_complex_sum_has_its_own_scale(gpu):
    assert sums_of(gpu, [[1e30 + 1e-30j] * 2], np.complex64) == np.complex64(2e30 + 2e-30j)


def test_infinities_spread_as_in_any_sum(gpu):
    sums = sums_of(gpu, [[1, np.inf], [np.inf, -np.inf], [np.nan], [2, 3]])
    np.testing.assert_array_equal(sums, [np.inf, np.nan, np.nan, 5])


@pytest.mark.parametrize(("dtype", "large"), [(np.float32, 3e38), (np.float64, 1e308)])
def test_an_overflow_is_refused(gpu, dtype, large):
    with pytest.raises(ValueError, match="a sum does not fit"):
        sums_of(gpu, [[1], [large, large]], dtype)
