"""reduce --table."""

import csv
import gzip
from contextlib import nullcontext

import numpy as np
import pytest
from scipy import sparse

from spbench.bench import untimed
from spbench.core.matrix import Coo
from spbench.files.flow.batches import batches_of
from spbench.files.flow.labels import Labels
from spbench.files.flow.stored import Stored

WITH_AN_EMPTY_ROW = (
    "%%MatrixMarket matrix coordinate real general\n3 2 4\n1 1 1\n1 1 1\n1 2 -0.5\n3 2 4\n"
)


@pytest.fixture
def table(spb):
    def run(*flags, text=WITH_AN_EMPTY_ROW, code=0):
        return spb("reduce", "--mtx=-", "--table=-", *flags, input=text, code=code)

    return run


def test_an_empty_row_has_a_sum_and_a_count_but_no_minimum(table):
    assert table("--axis=rows", "--monoid=sum,count,min").stdout == (
        "row,sum,count,min\n0,1.5,2,-0.5\n1,0.0,0,\n2,4.0,1,4.0\n"
    )
    assert table("--axis=cols", "--base=1").stdout == "col,plus\n1,2.0\n2,3.5\n"


@pytest.mark.slow
def test_a_complex_number_and_a_struct_have_several_columns(table):
    text = "%%MatrixMarket matrix coordinate complex general\n1 1 1\n1 1 2 3\n"
    assert table("--axis=rows", text=text).stdout == "row,plus.real,plus.imag\n0,2.0,3.0\n"
    lines = table("--axis=rows", "--define=examples/definitions.toml", "--monoid=argmin").stdout
    heading, first, empty, _ = lines.splitlines()
    assert heading.startswith("row,argmin.")
    assert "-0.5" in first
    assert empty == "1" + "," * heading.count(",")


def test_names_stay_text(table, monkeypatch):
    names = Labels(["=1+1", 'a,"b";=c', "\t@x\ny"])
    named = Stored(batches_of(Coo((3, 3), *np.ones((3, 1), int))), row_labels=names)
    monkeypatch.setattr(untimed, "open_stored", lambda *_: nullcontext(named))
    lines = table("--axis=rows").stdout.splitlines()
    assert [row[0] for row in csv.reader(lines)] == ["row", "'=1+1", 'a,"b";=c', r"\t@x\ny"]


def test_a_large_table_has_scipys_sums(spb, tmp_path):
    matrix = sparse.random_array((70_000, 50), density=0.03, format="csr", rng=1)
    sparse.save_npz(tmp_path / "a.npz", matrix)
    path = tmp_path / "totals.tsv.gz"
    done = spb("reduce", "--mtx", tmp_path / "a.npz", "--axis=rows", "--table", path)
    assert done.output == ""
    with gzip.open(path) as file:
        found = np.loadtxt(file, delimiter="\t", skiprows=1)
    assert np.array_equal(found[:, 0], np.arange(70_000))
    assert np.allclose(found[:, 1], matrix.sum(axis=1), rtol=1e-14, atol=0)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--axis=all", "needs --axis rows"),
        ("--axis=rows --gen=rmat:4", "one matrix"),
        ("--axis=rows --json=never.json", "times nothing"),
        ("--axis=rows --backend=c,scipy", "one back end"),
        ("--axis=rows --table=never.xlsx", "must end in .csv"),
    ],
)
def test_refusals(table, flags, message):
    assert message in table(*flags.split(), code=2).stderr


def test_it_never_replaces_the_input(spb, tmp_path):
    (path := tmp_path / "edges.csv").write_text("0,1\n")
    spb("reduce", "--mtx", path, "--axis=rows", "--table", path, code=2)
    assert path.read_text() == "0,1\n"
