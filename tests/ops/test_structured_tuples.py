"""The sort's methods and the plan, on tuples of many structures, at sizes that reach them."""

import sys
from pathlib import Path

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


def sweeps(nodes):
    """Vectorised code gives one local (i, j) for all elements, and then the next."""
    return tuple(each.reshape(len(nodes), -1).T.ravel() for each in assembled(nodes))


def diagonals(offsets, side=60_000):
    rows = np.tile(np.arange(side), len(offsets))
    return rows, rows + np.repeat(offsets, side)


def in_row_order(rows, cols):
    order = np.lexsort((cols, rows))
    return rows[order], cols[order]


def with_a_stray(rows, cols):
    return then((rows, cols), (rows[:1], cols[1:2]))


def with_hidden_hub(rng):
    """No sample of the zones' map falls on row 500, so its strip needs a second try."""
    rows = np.arange(400_000) // 400
    places = np.arange(len(rows))
    rows[(places < 300_000) & (places % 128 != places // 128 % 128)] = 500
    return rows, rng.integers(3000, size=len(rows))


def crowded(rng):
    """Many bins of rows are too full, and are partitioned again."""
    return rng.integers(12, size=900_000) * 9000 + rng.integers(3, size=900_000), rng.integers(
        999, size=900_000
    )


CASES = {
    "sweeps": lambda rng: sweeps(elements(4, 20_001, 30, rng)),
    "sweeps of large elements": lambda rng: sweeps(elements(17, 1500, 40, rng)),
    "sweeps of a regular mesh": lambda rng: sweeps(np.arange(9000)[:, None] + [0, 1, 20, 21, 7]),
    "sorted diagonals": lambda rng: diagonals([0, 1, 300]),
    "diagonals": lambda rng: diagonals([300, 0, 1, 0, 9]),
    "empty rows": lambda rng: np.array(diagonals([5, 0])) * 9 + 70_000,
    "a stray": lambda rng: with_a_stray(*in_row_order(*diagonals([0, 1, 300]))),
    "a stray among wide columns": lambda rng: with_a_stray(
        *in_row_order(np.arange(200_000) // 40, rng.integers(2**62, size=200_000))
    ),
    "a stray by columns": lambda rng: with_a_stray(*in_row_order(*diagonals([0, 1, 300]))[::-1]),
    "wide columns": lambda rng: (
        rng.integers(3000, size=200_000),
        rng.integers(99, size=200_000) * 2**55 + 1,
    ),
    "a hub that no sample sees": with_hidden_hub,
    "crowded bins": crowded,
    "shuffled": lambda rng: rng.integers(9000, size=(2, 400_000)),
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


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_build_and_a_plan_fold_in_input_order(case, isa, many_cores):
    rng = np.random.default_rng(0)
    rows, cols = CASES[case](rng)
    values, shape = rng.standard_normal(len(rows)), (rows.max() + 3, cols.max() + 1)
    expected = in_input_order(rows, cols, values)
    narrow = np.int32 if shape[1] < 2**31 else np.int64
    for threads, index in ((1, narrow), (2, np.int64), (7, narrow)):
        indices = rows.astype(index), cols.astype(index)
        for built in (
            spbench.build(*indices, values, shape, dup="minus", threads=threads).tocoo(),
            spbench.plan(*indices, shape, threads=threads).build(values, dup="minus").tocoo(),
        ):
            for got, wanted in zip((built.row, built.col, built.data), expected, strict=True):
                np.testing.assert_array_equal(got, wanted)


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("threads", [7, 64])
def test_many_real_threads_give_the_bits_of_one(case, threads, many_cores):
    """.ci/run also runs this under ThreadSanitizer."""
    rng = np.random.default_rng(0)
    rows, cols = CASES[case](rng)
    values, shape = (
        rng.standard_normal(len(rows)),
        (rows.max() // 2 * 2 + 2, cols.max() // 2 * 2 + 2),
    )

    def arrays(threads):
        built = spbench.build(rows, cols, values, shape, threads=threads)
        cast = spbench.build(rows, cols, values, shape, dup="lxor", threads=threads)
        plan = spbench.plan(rows, cols, shape, threads=threads)
        matrices = [
            built,
            cast,
            plan.build(values, out=built * 0),
            spbench.csr2bsr(built, 2, threads=threads),
        ]
        if shape[1] < 2**24:
            matrices.append(spbench.csr2csc(built, threads=threads))
        if np.diff(built.indptr).max() < 20:
            matrices.append(
                spbench.ell2csr(spbench.csr2ell(built, threads=threads), threads=threads)
            )
        return [
            array for matrix in matrices for array in (matrix.indptr, matrix.indices, matrix.data)
        ]

    for got, wanted in zip(arrays(threads), arrays(1), strict=True):
        assert np.array_equal(got, wanted)
    assert sys.platform != "linux" or len(list(Path("/proc/self/task").iterdir())) > 2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("case", "method"),
    [
        ("sweeps", "zones"),
        ("large elements", "runs"),
        ("long columns", "scatter"),
        ("shuffled", "buckets"),
    ],
)
def test_a_result_names_its_method(results, tmp_path, case, method):
    rng = np.random.default_rng(0)
    rows, cols = CASES.get(
        case, lambda rng: assembled(rng.permutation(elements(8, 9001, 60, rng)))
    )(rng)
    sparse.save_npz(
        path := tmp_path / "m.npz", sparse.coo_array((np.ones(len(rows)), (rows, cols)))
    )
    for order, expected in (("file", method), ("row", "ordered")):
        (result,) = results("build", "--mtx", path, "--order", order, "--iters=1")
        assert result["kernel"]["method"] == expected


@pytest.mark.parametrize("case", ["by rows", "by columns", "long columns", "sweeps", "shuffled"])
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


@pytest.mark.slow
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


@pytest.mark.slow
@pytest.mark.parametrize(
    "flags", [["--base", 1], ["--ptr", "i64", "--type", "int8"], ["--type", "fc64", "--dup", "any"]]
)
@pytest.mark.parametrize(
    ("op", "spec"),
    [
        ("build", "fem3d:14"),
        ("build", "fem3d:24"),
        ("rebuild", "fem3d:14"),
        ("build", "counts:9000,900,1100"),
        ("coosort", "counts:9000,900,1100"),
    ],
)
def test_the_command_verifies_other_bases_and_types(results, op, spec, flags):
    flags = flags if op != "coosort" else flags[:2]
    (result,) = results(op, "--gen", spec, "--iters", 1, *flags)
    assert result["verified"]
