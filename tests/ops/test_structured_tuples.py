"""The sort's ways for assemblies and for long columns, at sizes that reach them."""

import numpy as np
import pytest
from scipy import sparse

import spbench


def elements(nodes, count, spread, rng):
    """Neighbouring elements share nodes, and one now and then names a node twice."""
    return np.arange(count)[:, None] // 2 + rng.integers(spread, size=(count, nodes))


def assembled(nodes):
    side = nodes.shape[1]
    return np.repeat(nodes.ravel(), side), np.tile(nodes, side).ravel()


def long_columns(rng, shape=(9000, 500), count=600_000):
    coo = sparse.coo_array((np.ones(count), rng.integers(shape, size=(count, 2)).T), shape)
    coo = coo.tocsc().tocoo()
    return coo.row.astype(np.int64), coo.col.astype(np.int64)


def then(first, second):
    return np.append(first[0], second[0]), np.append(first[1], second[1])


def with_a_tuple_twice(rows, cols, k):
    return np.insert(rows, k, rows[k]), np.insert(cols, k, cols[k])


def with_a_swap(rows, cols, k):
    rows[[k, k + 1]], cols[[k, k + 1]] = rows[[k + 1, k]], cols[[k + 1, k]]
    return rows, cols


def by_rows(rng):
    return assembled(elements(8, 3001, 60, rng))


def with_runs_only_where_sampled(rng):
    rows, cols = rng.integers(5000, size=(2, 210_000))
    for middle in np.linspace(0, len(rows), 8).astype(int):
        rows[max(middle - 500, 0) : middle + 500] = middle % 5000
    return rows, cols


CASES = {
    "a misleading sample": with_runs_only_where_sampled,
    "by rows": by_rows,
    "by columns": lambda rng: by_rows(rng)[::-1],
    "triangles": lambda rng: assembled(elements(3, 20_001, 9, rng)),
    "triangles by columns": lambda rng: assembled(elements(3, 20_001, 900, rng))[::-1],
    "large elements by columns": lambda rng: assembled(elements(81, 41, 4000, rng))[::-1],
    "many columns in a row": lambda rng: assembled(elements(70, 60, 300, rng)),
    "many tuples in a row": lambda rng: assembled(rng.integers(40, size=(3000, 8))),
    "colliding marks": lambda rng: (by_rows(rng)[0], rng.integers(40, size=192_064) << 32),
    "scattered columns": lambda rng: (by_rows(rng)[0], rng.integers(2**30, size=192_064)),
    "a giant row": lambda rng: then(
        by_rows(rng), (np.full(600_000, 7), rng.integers(9**6, size=600_000))
    ),
    "runs that end": lambda rng: then(
        assembled(elements(8, 9001, 60, rng)), rng.integers(999, size=(2, 90_000))
    ),
    "long columns": long_columns,
    "long columns with gaps": lambda rng: long_columns(rng) * np.array([[2], [2]]) + 9,
    "long columns with a duplicate": lambda rng: with_a_tuple_twice(*long_columns(rng), 300_000),
    "long columns with a swap": lambda rng: with_a_swap(*long_columns(rng), 123_456),
    "long columns twice": lambda rng: then(long_columns(rng), long_columns(rng)),
}


def in_input_order(rows, cols, values):
    """The entries, with the duplicates subtracted from the first one by one."""
    order = np.lexsort((cols, rows))
    rows, cols = rows[order], cols[order]
    starts = np.flatnonzero(np.diff(rows, prepend=-1) | np.diff(cols, prepend=-1))
    return rows[starts], cols[starts], np.subtract.reduceat(values[order], starts)


@pytest.mark.parametrize("case", CASES)
def test_build_folds_in_input_order(case, isa):
    rng = np.random.default_rng(0)
    rows, cols = CASES[case](rng)
    values, shape = rng.standard_normal(len(rows)), (rows.max() + 3, cols.max() + 1)
    expected = in_input_order(rows, cols, values)
    narrow = np.int32 if shape[1] < 2**31 else np.int64
    for threads, index in ((1, narrow), (2, np.int64), (5, narrow)):
        indices = rows.astype(index), cols.astype(index)
        built = spbench.build(*indices, values, shape, dup="minus", threads=threads).tocoo()
        for got, wanted in zip((built.row, built.col, built.data), expected, strict=True):
            np.testing.assert_array_equal(got, wanted)


@pytest.mark.parametrize("case", ["by rows", "by columns", "long columns"])
@pytest.mark.parametrize("wrong", [-1, -(2**31), 10**6])
def test_an_index_out_of_range_is_refused(case, wrong):
    indices = np.array(CASES[case](np.random.default_rng(0)), np.int32)
    shape, count = indices.max(1) + 1, indices.shape[1]
    for axis in (0, 1):
        for k in (0, count // 2, count - 1):
            damaged = indices.copy()
            damaged[axis, k] = wrong
            with pytest.raises(ValueError, match=f"tuple {k} is at"):
                spbench.build(*damaged, np.ones(count), shape)


@pytest.mark.parametrize("case", [case for case in CASES if case.startswith("long")])
@pytest.mark.parametrize("dtype", ["i4", "f8", "c16"])
def test_long_rows_are_transposed(case, dtype):
    cols, rows = CASES[case](np.random.default_rng(0))
    order = np.argsort(rows, kind="stable")
    row_ptr = np.searchsorted(rows[order], np.arange(rows.max() + 4))
    matrix = sparse.csr_array((np.arange(len(rows)).astype(dtype), cols[order], row_ptr))
    expected = matrix.tocsc()
    for threads in (1, 2, 7):
        result = spbench.csr2csc(matrix, threads=threads)
        for name in ("indptr", "indices", "data"):
            np.testing.assert_array_equal(getattr(result, name), getattr(expected, name))


@pytest.mark.parametrize(
    "flags", [["--base", 1], ["--ptr", "i64", "--type", "int8"], ["--type", "fc64", "--dup", "any"]]
)
@pytest.mark.parametrize(
    ("op", "spec"),
    [("build", "fem3d:14"), ("build", "counts:9000,900,1100"), ("coosort", "counts:9000,900,1100")],
)
def test_the_command_verifies_other_bases_and_types(results, op, spec, flags):
    flags = flags if op == "build" else flags[:2]
    (result,) = results(op, "--gen", spec, "--iters", 1, *flags)
    assert result["verified"]
