"""The default sum is true or refused. `plus` wraps around with a warning, and reaches no file."""

import json
import warnings
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import sparse

import spbench


@pytest.fixture
def counts():
    dense = np.random.default_rng(0).poisson(2, (300, 200)).astype(np.uint8)
    return sparse.csr_array(dense)


def duplicates(values, dtype):
    zeros = np.zeros(len(values), int)
    return sparse.coo_array((np.array(values, dtype), (zeros, zeros)), (2, 2))


@pytest.mark.parametrize(
    "flags",
    [[], ["--axis", "rows"], ["--axis", "cols"], ["--monoid", "min,plus"], ["--no-verify"]],
    ids=" ".join,
)
def test_the_command_warns(spb, tmp_path, counts, flags):
    sparse.save_npz(path := tmp_path / "counts.npz", counts)
    command = "reduce", "--mtx", path, "--iters", 1, "--format=json", "--monoid=plus", *flags
    narrow, wide = spb(*command), spb(*command, "--type", "int64")
    assert "wrapped around" in narrow.stderr and "--type int64" in narrow.stderr
    assert "wrapped" in json.loads(narrow.stdout)["results"][0]["warnings"]
    assert "wrapped" not in wide.stderr + wide.stdout
    if not flags:
        assert json.loads(narrow.stdout)["results"][0]["value"] == str(counts.sum() % 256)
        assert json.loads(wide.stdout)["results"][0]["value"] == str(counts.sum())


def test_the_command_warns_of_duplicates_in_build(spb, tmp_path):
    sparse.save_npz(path := tmp_path / "twice.npz", duplicates([100, 100], np.int8))
    assert "--dup plus" in spb("build", "--mtx", path, "--iters", 1, code=2).stderr
    assert "wrapped around" in spb("build", "--mtx", path, "--iters", 1, "--dup=plus").stderr
    assert "wrapped" not in spb("build", "--mtx", path, "--iters", 1, "--type", "int16").stderr


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize(("axis", "number"), [("all", None), ("rows", 1), ("cols", 0)])
def test_the_function_warns(counts, form, axis, number):
    def dense(result):
        return result.toarray() if sparse.issparse(result) else result

    matrix, expected = counts.asformat(form), counts.sum(number)
    with pytest.warns(RuntimeWarning, match="does not fit uint8.*dtype='int64'") as caught:
        wrapped = spbench.reduce(matrix, "plus", axis=axis)
    assert caught[0].filename == __file__
    assert np.array_equal(dense(wrapped), expected % 256)
    assert np.array_equal(dense(spbench.reduce(matrix, axis=axis, dtype="int64")), expected)
    total = dense(spbench.reduce(matrix, axis=axis))
    assert np.array_equal(total, expected) and total.dtype == expected.dtype


@pytest.mark.slow
@pytest.mark.parametrize(
    ("values", "dtype", "wraps"),
    [
        ([127], np.int8, False),
        ([127, 1], np.int8, True),
        ([-128, -1], np.int8, True),
        ([100, 100, -100], np.int8, False),
        ([128, 128], np.uint8, True),
        ([2**31 - 2, 1], np.int32, False),
        ([2**31 - 1, 1], np.int32, True),
        ([2**63 - 2, 1], np.int64, False),
        ([2**63 - 1, 1], np.int64, True),
        ([-(2**63), -1], np.int64, True),
        ([2**62, 2**62, -(2**62)], np.int64, False),
        ([2**64 - 2, 1], np.uint64, False),
        ([2**64 - 1, 1], np.uint64, True),
    ],
)
def test_the_warning_comes_exactly_when_the_sum_does_not_fit(values, dtype, wraps):
    row, twice = sparse.csr_array(np.array([values], dtype)), duplicates(values, dtype)
    for call in (
        lambda name: spbench.reduce(row, name or "sum", dtype=dtype),
        lambda name: spbench.reduce(row, name or "sum", dtype=dtype, axis="rows"),
        lambda name: spbench.reduce(row.T, name or "sum", dtype=dtype, axis="cols"),
        lambda name: spbench.reduce(row.T.tocsr(), name or "sum", dtype=dtype, axis="cols"),
        lambda name: spbench.reduce(twice, name or "sum", dtype=dtype),
        lambda name: spbench.build(twice.row, twice.col, twice.data, twice.shape, dup=name),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call("plus")
        assert len(caught) == wraps
        with pytest.raises(ValueError, match="does not fit") if wraps else nullcontext():
            call(None)
    if wraps:
        for call in (lambda: spbench.reduce(twice, "max"), lambda: spbench.csr2csc(twice)):
            with pytest.raises(ValueError, match=r"duplicates.*does not fit"):
                call()
    if wraps and np.dtype(dtype).itemsize == 8:
        with pytest.raises(ValueError, match="dtype='fp64'"):
            spbench.reduce(row)
    else:
        assert spbench.reduce(row) == spbench.reduce(twice) == sum(values)


def test_the_default_sum_counts_bool_and_build_keeps_it(results, tmp_path):
    matrix = sparse.csr_array(np.ones((3, 3), bool))
    assert spbench.reduce(matrix) == 9
    assert spbench.build([0, 0], [0, 0], [True, True], (1, 1)).data.tolist() == [True]
    sparse.save_npz(path := tmp_path / "b.npz", matrix)
    assert results("reduce", "--mtx", path, "--iters=1")[0]["value"] == "9"


def test_a_float_sum_that_overflows_is_refused():
    matrix = sparse.csr_array(np.full((1, 4), 3e38, np.float32))
    with pytest.raises(ValueError, match="dtype='fp64'"):
        spbench.reduce(matrix)
    assert spbench.reduce(sparse.csr_array([[np.inf, 1.0]])) == np.inf


@pytest.mark.parametrize("type_name", ["fp64", "fp32", "int64"])
def test_the_default_has_the_params_of_plus(results, type_name):
    for op, flag in (("reduce", "--monoid"), ("build", "--dup")):
        words = op, "--gen=rmat:6", "--type", type_name, "--iters=1"
        assert results(*words)[0]["params"] == results(*words, flag, "plus")[0]["params"]


def test_a_table_has_the_true_sums_of_narrow_counts(spb, tmp_path):
    sparse.save_npz(path := tmp_path / "c.npz", sparse.csr_array(np.full((1, 9), 9999, np.uint16)))
    words = "reduce", "--mtx", path, "--axis=rows", "--table=-"
    assert spb(*words).stdout == "row,plus\n0,89991\n"
    for flag in ("--monoid=plus", "--type=uint16"):
        assert "--lossy" in spb(*words, flag, code=2).stderr
    assert spb(*words, "--monoid=plus", "--lossy").stdout == "row,plus\n0,24455\n"


@pytest.mark.parametrize(
    "flags", ["", "--dup=plus", "--dup=times", "--from-type=int8 --type=uint8"]
)
def test_no_wrapped_value_is_saved_without_lossy(spb, tmp_path, flags):
    values = [-100, 1] if "uint8" in flags else [100, 100]
    spbench.write(path := tmp_path / "w.mtx", duplicates(values, np.int8))
    before, words = path.read_bytes(), ("build", "--mtx", path, "--save", path, *flags.split())
    assert "--lossy" in spb(*words, "--iters=1", code=2).stderr
    assert path.read_bytes() == before
    spb(*words, "--iters=1", "--lossy")
    assert spbench.read(path).data[0] == {"--dup=times": 16, "": -56, "--dup=plus": -56}.get(
        flags, 157
    )


@pytest.mark.parametrize("monoid", ["min", "max"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_the_extreme_of_only_nan_is_nan(monoid, dtype):
    matrix = sparse.csr_array(np.array([[np.nan] * 99, [np.nan] * 98 + [np.inf]], dtype))
    assert np.isnan(spbench.reduce(matrix[:1], monoid))
    for found in (
        spbench.reduce(matrix, monoid, axis="rows"),
        spbench.reduce(matrix.T.tocsr(), monoid, axis="cols"),
    ):
        np.testing.assert_equal(found.toarray(), [np.nan, np.inf])


@pytest.mark.parametrize("monoid", ["plus", "max"])
@pytest.mark.parametrize(
    ("value", "stored", "wanted"),
    [
        (100, np.int8, "int64"),
        (100, np.int8, "uint8"),
        (100, np.int8, "fp32"),
        (2**62, np.int64, "fp64"),
        (2.0**127, np.float32, "fp64"),
    ],
)
def test_duplicates_are_summed_in_the_type_that_was_asked_for(monoid, value, stored, wanted):
    total = spbench.reduce(duplicates([value, value], stored), monoid, dtype=wanted)
    assert total.item() == 2 * value


def test_floats_are_still_summed_before_a_cast_to_integers():
    assert spbench.reduce(duplicates([0.6, 0.6], float), dtype="int32") == 1
