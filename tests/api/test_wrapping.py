"""An integer sum that wraps around is never silent, and the cure that is named works."""

import json
import warnings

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
    command = "reduce", "--mtx", path, "--iters", 1, "--format", "json", *flags
    narrow, wide = spb(*command), spb(*command, "--type", "int64")
    assert "wrapped around" in narrow.stderr and "--type int64" in narrow.stderr
    assert "wrapped" in json.loads(narrow.stdout)["results"][0]["warnings"]
    assert "wrapped" not in wide.stderr + wide.stdout
    if not flags:
        assert json.loads(narrow.stdout)["results"][0]["value"] == str(counts.sum() % 256)
        assert json.loads(wide.stdout)["results"][0]["value"] == str(counts.sum())


def test_the_command_warns_of_duplicates_in_build(spb, tmp_path):
    sparse.save_npz(path := tmp_path / "twice.npz", duplicates([100, 100], np.int8))
    assert "wrapped around" in spb("build", "--mtx", path, "--iters", 1).stderr
    assert "wrapped" not in spb("build", "--mtx", path, "--iters", 1, "--type", "int16").stderr


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize(("axis", "number"), [("all", None), ("rows", 1), ("cols", 0)])
def test_the_function_warns(counts, form, axis, number):
    def dense(result):
        return result.toarray() if sparse.issparse(result) else result

    matrix, expected = counts.asformat(form), counts.sum(number)
    with pytest.warns(RuntimeWarning, match="does not fit uint8.*dtype='int64'") as caught:
        wrapped = spbench.reduce(matrix, axis=axis)
    assert caught[0].filename == __file__
    assert np.array_equal(dense(wrapped), expected % 256)
    assert np.array_equal(dense(spbench.reduce(matrix, axis=axis, dtype="int64")), expected)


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
        lambda: spbench.reduce(row),
        lambda: spbench.reduce(row, axis="rows"),
        lambda: spbench.reduce(row.T, axis="cols"),
        lambda: spbench.reduce(row.T.tocsr(), axis="cols"),
        lambda: spbench.reduce(twice),
        lambda: spbench.reduce(twice, "max"),
        lambda: spbench.build(twice.row, twice.col, twice.data, twice.shape),
    ):
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            call()
        assert len(caught) == wraps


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
