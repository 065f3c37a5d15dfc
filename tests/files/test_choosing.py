"""--keep-rows, --keep-cols and --write-names."""

import shutil
import uuid

import anndata
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import scipy.io
from scipy import sparse

import spbench
from spbench.core.budget import Budget

MATRIX = sparse.random_array((40, 30), density=0.3, rng=0, format="csr")


def dense(path):
    return spbench.read(path).toarray().tolist()


@pytest.mark.parametrize("source", ["a.mtx", "a.npz", "a.csv", "a.h5ad"])
@pytest.mark.parametrize("rows", [[3, 9, 10, 39], [39, 0, 7]])
def test_a_block_is_taken_in_the_order_of_its_lists(spb, here, monkeypatch, source, rows):
    spbench.write(source, MATRIX)
    monkeypatch.setattr(Budget, "batch_size", lambda *_: 16)
    np.savetxt("rows.txt", rows, "%d")
    (here / "cols.csv").write_text("weight,col\r\n1.5,29\r\n\r\n2,4\r\n")
    words = "convert", source, "b.npz", "--keep-rows=rows.txt", "--keep-cols=cols.csv:col"
    expected = MATRIX[rows][:, [29, 4]]
    assert f"left out {MATRIX.nnz - expected.nnz} entries" in spb(*words).stderr
    assert dense("b.npz") == expected.toarray().tolist()


def test_a_symmetric_or_huge_matrix_gives_its_block(spb, here):
    last = 2**40 - 1
    (here / "a.mtx").write_text(
        f"%%MatrixMarket matrix coordinate real symmetric\n{last + 1} {last + 1} 2\n"
        f"{last + 1} 1 5\n2 2 7\n"
    )
    (here / "list").write_text(f"{last}\n0\n")
    spb("convert", "a.mtx", "b.mtx", "--keep-rows=list", "--keep-cols=list")
    assert scipy.io.mmread("b.mtx").toarray().tolist() == [[0, 5], [5, 0]]


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        ("1 2 1", "lists the row '1' more than once"),
        ("1 01", "more than once"),
        ("1 40", "has no row '40'; without names, its rows are numbers from 0 to 39"),
        ("1 -1", "has no row '-1'"),
        ("1 {x}", "has no row '{x}'"),
        ("", "lists nothing"),
        ("row", "lists none"),
    ],
)
def test_a_bad_list_is_refused(spb, here, lines, cause):
    spbench.write("a.npz", MATRIX)
    (here / "list").write_text("\n".join(lines.split()))
    assert cause in spb("convert", "a.npz", "b.npz", "--keep-rows=list", code=2).stderr
    assert not (here / "b.npz").exists()


@pytest.mark.parametrize(
    "words",
    ["a.npz", "list.csv", "b.npz --reorder=rcm", "b.npz --row-ids=r", "b.npz --compact-ids=r"],
)
def test_no_input_is_replaced_and_no_side_is_numbered_twice(spb, here, words):
    spbench.write("a.npz", MATRIX)
    (here / "list.csv").write_text("1\n")
    spb("convert", "a.npz", *words.split(), "--keep-rows=list.csv", code=2)
    assert sorted(path.name for path in here.iterdir()) == ["a.npz", "list.csv"]


def test_the_rows_are_those_of_the_output_and_genes_go_by_id_or_name(spb, here):
    var = pd.DataFrame({"gene_ids": ["E1", "E2", "E3"]}, ["A", "B", "C"])
    counts = sparse.csr_array([[1, 2, 3], [0, 0, 0], [4, 5, 6]])
    anndata.AnnData(counts, pd.DataFrame(index=[*"xyz"]), var).write_h5ad("a.h5ad")
    spb("convert", "a.h5ad", "tenx", "--to=10x")
    table = spb("reduce", "tenx", "--axis=cols", "--table=-").stdout.splitlines()
    (here / "cells.csv").write_text("\n".join(line for line in table if not line.endswith(",0")))
    (here / "genes.txt").write_text("E3\nA\n")
    spb("convert", "tenx", "b.h5ad", "--keep-rows=cells.csv", "--keep-cols=genes.txt")
    data = anndata.read_h5ad("b.h5ad")
    assert data.to_df().to_dict("index") == {"x": {"C": 3, "A": 1}, "z": {"C": 6, "A": 4}}


def test_a_dense_table_stays_one(spb, here):
    (here / "a.txt").write_text("gene\tx\ty\nA\t1\t2\nB\t3\t4\n")
    (here / "list").write_text("B\n")
    spb("convert", "a.txt", "b.csv", "--keep-rows=list", "--write-names")
    assert (here / "b.csv").read_text() == "row,col,value\nB,x,3\nB,y,4\n"


USERS = {
    "numbers": [70, 10**12, 5, 9],
    "names": ["bo, jr", "007", "#al", "new"],
}


@pytest.mark.parametrize("ending", ["csv", "parquet"])
@pytest.mark.parametrize("kind", USERS)
def test_a_test_set_is_numbered_as_its_training_set_and_gets_its_ids_back(spb, here, ending, kind):
    a, b, c, new = USERS[kind]
    tables = {
        "train": [(a, 8, 1.5), (b, 3, 2.0), (c, 8, 3.0)],
        "test": [(c, 3, 4.5), (new, 3, 1.0), (a, 3, 2.5), (a, 4, 1.0)],
    }
    for name, rows in tables.items():
        frame = pd.DataFrame(rows, columns=["user", "item", "rating"])
        getattr(frame, f"to_{ending}")(f"{name}.{ending}", index=False)
    spb("convert", f"train.{ending}", "train.npz", "--row-ids=users.txt", "--col-ids=items.txt")
    lists = "--keep-rows=users.txt", "--keep-cols=items.txt"
    assert "left out 2 entries" in spb("convert", f"test.{ending}", "test.npz", *lists).stderr
    assert spbench.read("test.npz").shape == (3, 2)
    names = "--row-names=users.txt", "--col-names=items.txt"
    spb("convert", "test.npz", f"back.{ending}", *names, "--write-names")
    back = getattr(pd, f"read_{ending}")(f"back.{ending}")
    assert set(back.itertuples(index=False, name=None)) == {(c, 3, 4.5), (a, 3, 2.5)}


def test_the_side_without_a_list_keeps_its_numbers_or_gets_a_file(spb, here):
    (here / "a.csv").write_text("source,target\nal,2\nbo,0\n")
    (here / "list").write_text("bo\ncy\nal\n")
    spb("convert", "a.csv", "b.npz", "--keep-rows=list")
    assert dense("b.npz") == [[1, 0, 0], [0, 0, 0], [0, 0, 1]]
    spb("convert", "a.csv", "b.npz", "--keep-rows=list", "--col-ids=ids")
    assert (dense("b.npz"), (here / "ids").read_text()) == ([[1, 0], [0, 0], [0, 1]], "0\n2\n")


def test_a_graph_is_symmetrized_before_its_nodes_are_chosen(spb, here):
    (here / "a.el").write_text("al bo\nbo cy\ncy cy\n")
    (here / "list").write_text("cy\nbo\n")
    flags = "--keep-rows=list", "--keep-cols=list", "--symmetrize", "--drop-diagonal"
    spb("convert", "a.el", "b.npz", "--heading=no", *flags)
    assert dense("b.npz") == [[0, 1], [1, 0]]


@pytest.mark.parametrize("heading", ["user", "id"])
def test_a_heading_never_becomes_an_empty_row(spb, here, heading):
    (here / "a.csv").write_text("user,item\nal,0\n")
    (here / "list").write_text(f"{heading}\nal\n")
    words = "convert", "a.csv", "b.npz"
    assert "may be a heading" in spb(*words, "--keep-rows=list", code=2).stderr
    spb(*words, f"--keep-rows=list:{heading}")
    assert dense("b.npz") == [[1]]


@pytest.mark.parametrize("ending", ["csv", "tsv", "el"])
def test_names_stay_text_in_an_edge_list(spb, here, ending):
    spbench.write("a.npz", sparse.csr_array([[0, 1], [2, 0], [3, 0]]))
    (here / "rows.txt").write_text('=1+1\nsay "a b"\n#x\n')
    spb("convert", "a.npz", f"b.{ending}", "--row-names=rows.txt", "--write-names")
    separator = {"csv": ",", "tsv": "\t", "el": " "}[ending]
    formula = "=1+1" if ending == "el" else "'=1+1"
    rows = pd.read_csv(f"b.{ending}", sep=separator).to_numpy().tolist()
    assert rows == [[formula, 1, 1], ['say "a b"', 0, 2], ["#x", 0, 3]]


@pytest.mark.parametrize(("output", "cause"), [("b.csv", "needs names"), ("b.mtx", "edge lists")])
def test_names_are_not_written_where_there_are_none_or_no_room(spb, here, output, cause):
    spbench.write("a.npz", MATRIX)
    assert cause in spb("convert", "a.npz", output, "--write-names", code=2).stderr


def test_uuids_and_bytes_are_ids(spb, here):
    user = uuid.UUID(int=2**127 + 255)
    columns = {"user": pa.array([user.bytes] * 3, pa.binary(16)), "item": [b"\xff", b"ab", b"0xff"]}
    pq.write_table(pa.table(columns), "a.parquet")
    spb("convert", "a.parquet", "b.npz", "--row-ids=users", "--col-ids=items")
    assert (here / "users").read_text() == f"{user}\n"
    assert (here / "items").read_text().split() == ["0xff", "ab", "0x30786666"]


@pytest.mark.parametrize(
    ("pattern", "flags"),
    [("data_{}", ()), ("part.{}", ()), ("x{}", ("--input-format=parquet",))],
)
def test_a_folder_of_parts_is_one_table(spb, here, pattern, flags):
    (here / "in").mkdir()
    for k in range(2):
        pq.write_table(pa.table({"row": [k], "col": [0]}), f"in/{pattern.format(k)}.parquet")
    if flags:
        assert "give --input-format parquet" in spb("convert", "in", "b.npz", code=2).stderr
    spb("convert", "in", "b.npz", *flags)
    assert dense("b.npz") == [[1, 0], [1, 0]]


@pytest.mark.parametrize(
    "words",
    ["convert a.zarr b.npz", "convert a.zip b.npz", "concat a.zarr -o b.npz", "info a.zarr"],
)
@pytest.mark.filterwarnings("ignore")
def test_a_zarr_store_is_called_by_its_name(spb, here, words):
    anndata.AnnData(MATRIX).write_zarr("a.zarr")
    shutil.make_archive("a", "zip", "a.zarr")
    assert "this is a Zarr store" in spb(*words.split(), code=2).stderr


def test_an_empty_comment_and_a_given_flag_get_no_note(spb, here):
    scipy.io.mmwrite("a.mtx", MATRIX)
    assert spb("convert", "a.mtx", "b.npz").stderr == ""
    assert "--transpose" not in spb("convert", "a.mtx", "b.h5ad", "--transpose").stderr
