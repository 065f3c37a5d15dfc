"""spbench diff."""

from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from scipy import sparse

from spbench.core.matrix import Coo
from spbench.files.commands import diff
from spbench.files.flow.batches import batches_of
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Stored


@pytest.fixture
def compare(spb, tmp_path, monkeypatch):
    """Compares two Matrix Market files, each given as its field and its entries."""
    monkeypatch.chdir(tmp_path)

    def run(left, right, *flags, code, shape="3 3"):
        for name, (field, *entries) in {"a.mtx": left, "b.mtx": right}.items():
            banner = f"%%MatrixMarket matrix coordinate {field} general"
            lines = [banner, f"{shape} {len(entries)}", *entries, ""]
            (tmp_path / name).write_text("\n".join(lines))
        spb("diff", "b.mtx", "a.mtx", *flags, code=code)
        return spb("diff", "a.mtx", "b.mtx", *flags, code=code)

    return run


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["real", "1 1 1", "2 1 2"], ["integer", "2 1 2", "1 1 1"]),
        (["real", "1 1 1", "1 1 2"], ["real", "1 1 3"]),
        (["real", "1 1 0", "2 2 -0.0", "3 3 1"], ["real", "1 2 0", "2 2 0", "3 3 1"]),
        (["real", "1 1 nan", "2 2 inf"], ["complex", "1 1 nan 0", "2 2 inf 0"]),
        (["pattern", "1 2"], ["integer", "1 2 1"]),
        (["integer", f"1 1 {2**53}"], ["real", f"1 1 {2**53}"]),
        (["real"], ["integer", "1 1 0"]),
        (["real"], ["real"]),
    ],
)
def test_the_same_matrix(compare, left, right):
    assert compare(left, right, code=0).stdout == "a.mtx and b.mtx hold the same 3 by 3 matrix.\n"


@pytest.mark.parametrize(
    ("left", "right"),
    [
        (["integer", f"1 1 {2**53 + 1}"], ["real", f"1 1 {2**53}"]),
        (["integer", f"1 1 {2**63 - 1}"], ["unsigned-integer", f"1 1 {2**63}"]),
        (["integer", "1 1 -1"], ["unsigned-integer", f"1 1 {2**64 - 1}"]),
        (["real", "1 1 nan"], ["real"]),
        (["real", "1 1 1.7e308"], ["real", "1 1 -1.7e308"]),
        (["real", "1 1 5e-324"], ["real"]),
        (["complex", "1 1 1.7e308 1.7e308"], ["complex", "1 1 1.7e308 1.6e308"]),
        (["complex", "1 1 nan 1"], ["complex", "1 1 nan 2"]),
        (["complex", "1 1 1 1e-300"], ["real", "1 1 1"]),
        (["pattern", "1 1"], ["real", "1 1 2"]),
    ],
)
def test_one_difference(compare, left, right):
    assert "differ at 1 of 1 position." in compare(left, right, code=1).stdout


def test_the_first_difference_is_by_row_and_has_both_values(compare):
    huge = f"{2**62} {2**62}"
    left, right = ["real", f"{2**62} 1 5", "2 9 1.5", "1 1 1"], ["integer", "1 1 1", "3 1 4"]
    assert compare(left, right, code=1, shape=huge).stdout.splitlines()[:4] == [
        "a.mtx and b.mtx differ at 3 of 4 positions.",
        "The first is at row 2, column 9, counted from 1:",
        "  a.mtx: 1.5",
        "  b.mtx: no entry",
    ]


def test_the_tolerance_is_relative_and_covers_no_infinity(compare):
    left, right = ["real", "1 1 1e300", "2 2 1e-300"], ["real", "1 1 1e300", "2 2 1.001e-300"]
    assert "difference is 0.000999." in compare(left, right, "--rtol=1e-3", code=0).stdout
    compare(left, right, "--rtol=9e-4", code=1)
    compare(["real", "1 1 inf"], ["real", "1 1 1e308"], "--rtol=10", code=1)
    compare(left, left, "--rtol=nan", code=2)


def test_a_sum_that_wraps_around_is_refused(compare):
    left = ["integer", f"1 1 {2**63 - 1}", "1 1 1"]
    assert "a.mtx: the sum" in compare(left, ["integer", f"1 1 {-(2**63)}"], code=2).stderr


def test_shapes_and_bad_input(spb):
    assert "differ in shape" in spb("diff", "matrices/ring.mtx", "matrices/spin.mtx", code=1).stdout
    spb("diff", "matrices/ring.mtx", "missing.mtx", code=2)
    spb("diff", "-", "-", code=2)


def test_reading_options_go_to_the_file_that_they_fit(spb, tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array([[0, 7, 0], [0, 0, 0]]))
    flags = "--input-format=csv", "--input-base=1", "--shape=2,3"
    spb("diff", "-", tmp_path / "a.npz", *flags, input="1,2,7\n")


@pytest.mark.slow
def test_a_large_pair_agrees_with_scipy(spb, tmp_path):
    left = sparse.random_array((2000, 3000), density=0.05, format="csr", rng=1)
    changes = sparse.random_array((2000, 3000), density=0.001, format="csr", rng=2).tolil()
    changes[:1500] = 0
    sparse.save_npz(tmp_path / "a.npz", left)
    sparse.save_npz(tmp_path / "b.npz", (left + changes).tocsc())
    text = spb("diff", tmp_path / "a.npz", tmp_path / "b.npz", code=1).stdout
    row, col = min(zip(*changes.nonzero(), strict=True))
    assert f"differ at {changes.nnz:,} of {(left + changes).nnz:,} " in text
    assert f"row {row + 1}, column {col + 1}," in text


def test_cells_by_genes_is_turned_and_names_are_shown(spb, monkeypatch):
    tuples = Coo((2, 2), np.array([0]), np.array([1]), np.array([5]))
    genes, cells = Labels(["g1", "g2"], "genes"), Labels(["c1", "c2"], "cells")
    counts = Stored(batches_of(tuples), row_labels=genes, col_labels=cells)
    files = {
        "counts": counts,
        "turned": counts.transposed(),
        "changed": counts.with_values(np.array([6])).transposed(),
        "renamed": replace(counts, col_labels=Labels(["c1", "x"], "cells")),
    }
    monkeypatch.setattr(diff, "open_stored", lambda path, reading: nullcontext(files[path]))
    assert "transposed from cells by genes" in spb("diff", "counts", "turned").stderr
    assert "row 1 (g1), column 2 (c2)" in spb("diff", "counts", "changed", code=1).stdout
    assert "The names of 1 column differ" in spb("diff", "counts", "renamed", code=1).stdout


def test_the_options_of_an_edge_list_go_to_parquet_and_not_to_a_folder(spb, tmp_path):
    pandas = pytest.importorskip("pandas")
    edges = pandas.DataFrame({"time": [7, 8], "user": [1, 2], "film": [2, 1], "stars": [4, 5]})
    edges.to_csv(tmp_path / "e.csv", index=False)
    edges.to_parquet(tmp_path / "e.parquet")
    flags = "--columns", "user,film,stars", "--input-base", "1"
    spb("convert", tmp_path / "e.csv", tmp_path / "arrays", "--to", "npy", *flags)
    for left, right in ("e.csv", "arrays"), ("e.parquet", "arrays"), ("e.csv", "e.parquet"):
        assert "same 2 by 2" in spb("diff", tmp_path / left, tmp_path / right, *flags).stdout
