"""`spbench info`: headers, several inputs, and what explains a kernel's speed."""

import csv
import gzip
import io
import json
import shutil
import tarfile

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

from spbench.files.formats.registry import FOLDER_FORMATS
from spbench.files.read.opening import read_outline

BANNER = "%%MatrixMarket matrix coordinate real general\n"


@pytest.fixture
def info(spb):
    return lambda *words, **options: json.loads(
        spb("info", *words, "--format", "json", **options).stdout
    )


def assert_agrees(header, whole):
    stated = {name: value for name, value in header.items() if value is not None}
    assert {"rows", "cols"} <= stated.keys()
    assert stated.pop("stored_at_most", whole["stored"]) >= whole["stored"]
    assert stated == {name: whole[name] for name in stated}


@pytest.mark.slow
@pytest.mark.parametrize("matrix", ["counts", "ring"])
@pytest.mark.parametrize(
    "output",
    [
        *("m.mtx", "m.mtx.gz", "m.npz", "m.npz --layout coo --compress", "m.h5", "m.h5ad", "m.csr"),
        *("m.h5 --layout csc", "m.smtx --lossy", "m.csv", "m.mat", "m.mat --compress", "m.petsc"),
        "m.parquet",
        *(f"m --to {name}" for name in FOLDER_FORMATS),
    ],
)
def test_a_header_agrees_with_the_whole_file(spb, info, tmp_path, matrix, output):
    name, *flags = output.split()
    spb("convert", f"matrices/{matrix}.mtx", tmp_path / name, *flags)
    header = info(tmp_path / name, "--header")
    assert_agrees(header, info(tmp_path / name))
    assert header["type"] and (header["stored_at_most"] or name == "m.csv")


def test_the_header_of_a_triangle_counts_what_is_stored(spb, info, tmp_path):
    for name in ("m.mtx", "m.h5"):
        spb("convert", "matrices/poisson.mtx", tmp_path / name, "--symmetric")
        header = info(tmp_path / name, "--header")
        assert_agrees(header, info(tmp_path / name))
        assert header["stored_symmetry"] == "symmetric"


class CountedReads(io.BytesIO):
    bytes_read = 0

    def readinto(self, buffer):
        count = super().readinto(buffer)
        self.bytes_read += count
        return count


@pytest.mark.parametrize("pack", ["plain", "gz", "tar.gz"])
def test_a_header_is_read_without_the_entries(tmp_path, pack):
    """The entries are noise, which no reader would accept and gzip cannot shorten."""
    comments = "% a comment\n" * 6000
    content = f"{BANNER}{comments}9 8 {10**15}\n".encode() + np.random.default_rng(0).bytes(8 << 20)
    if pack == "tar.gz":
        with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w") as archive:
            member = tarfile.TarInfo("m/m.mtx")
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
        content = buffer.getvalue()
    file = CountedReads(content if pack == "plain" else gzip.compress(content, 0))
    outline = read_outline(file)
    assert (outline.shape, outline.count) == ((9, 8), 10**15)
    assert 0 < file.bytes_read < 3 << 20


def test_an_edge_list_without_a_header_says_so(spb, info, tmp_path):
    (path := tmp_path / "m.el").write_text("0 1\n5 2\n")
    assert "header          none" in spb("info", path, "--header").stdout
    assert info(path, "--header")["rows"] is None


@pytest.mark.parametrize("flags", ["--gen rmat:4", "--picture", "--png p.png", "--type fp32"])
def test_header_refuses_what_needs_the_entries(spb, flags):
    refused = spb("info", "matrices/ring.mtx", "--header", *flags.split(), code=2)
    assert "--header reads no entries" in refused.stderr


def test_a_bad_file_does_not_stop_the_rest(spb, info, tmp_path):
    inputs = "matrices/ring.mtx", "missing.mtx", tmp_path, "--gen", "laplace2d:3,3"
    ring, missing, empty, generated = info(*inputs, code=2)
    assert ring == {"name": "matrices/ring.mtx", **info("matrices/ring.mtx")}
    assert "No such file" in missing["error"] and "folder" in empty["error"]
    assert (generated["name"], generated["nnz"]) == ("laplace2d:3,3", 33)
    shown = spb("info", *inputs, code=2)
    assert [line.split()[:5] for line in shown.stdout.splitlines()] == [
        ["name", "format", "rows", "cols", "nnz"],
        ["matrices/ring.mtx", "mtx", "6", "6", "12"],
        ["laplace2d:3,3", "generated", "9", "9", "33"],
    ]
    assert shown.stderr.endswith("error: described 2 of 4 inputs\n")


def test_a_folder_gives_a_list_even_of_one_matrix(info, tmp_path):
    (tmp_path / "m.mtx").write_text(f"{BANNER}1 2 0\n")
    assert [found["cols"] for found in info(tmp_path)] == [2]
    assert len(info("matrices", "--header")) == len(list((ROOT / "matrices").glob("*.mtx")))


@pytest.mark.parametrize("shape", [(50, 70), (71, 33)])
def test_the_structure_is_what_the_dense_matrix_shows(info, tmp_path, shape):
    rng = np.random.default_rng(0)
    stored = np.triu(np.tril(rng.random(shape) < 0.3, 9), -20)
    rows, cols = np.nonzero(stored)
    values = rng.integers(2, size=len(rows))
    twice = sparse.coo_array((np.tile(values, 2), (np.tile(rows, 2), np.tile(cols, 2))), shape)
    sparse.save_npz(tmp_path / "m.npz", twice)
    found = info(tmp_path / "m.npz")
    assert found["bandwidth"] == {"lower": 20, "upper": 9}
    on_diagonal = int(stored.diagonal().sum())
    assert found["diagonal"] == {
        "entries": on_diagonal,
        "zeros": on_diagonal - np.count_nonzero(twice.diagonal()),
        "missing": min(shape) - on_diagonal,
    }
    assert found["row_lengths"]["empty"] == (~stored.any(axis=1)).sum()
    slots = shape[0] * stored.sum(axis=1).max()
    assert found["ell_padding"] == pytest.approx(1 - len(rows) / slots)
    for dim in (2, 3, 4, 8):
        padded = np.pad(stored, [(0, -size % dim) for size in shape])
        blocks = sparse.bsr_array(padded, blocksize=(dim, dim))
        assert found["bsr_fill"][str(dim)] == pytest.approx(len(rows) / blocks.data.size)


def test_the_structure_for_people(spb):
    shown = spb("info", "--gen", "fem3d:2,3").stdout
    assert "100% at 3x3" in shown and "81 stored, of which 0 zero; 0 missing" in shown


def test_every_public_file_has_its_shape_and_count(info, shared):
    with (shared / "public/SOURCES.tsv").open() as table:
        listed = [row for row in csv.DictReader(table, delimiter="\t") if row["nnz"] != "-"]
    assert listed
    for row in listed:
        path = shared / "public" / row["file"]
        whole = info(path)
        assert [str(whole[name]) for name in ("rows", "cols", "nnz")] == [
            row["rows"],
            row["cols"],
            row["nnz"],
        ], path
        assert_agrees(info(path, "--header"), whole)


def test_csv_has_a_row_for_each_sample_of_an_archive(spb, here):
    with tarfile.open("all.tar", "w") as archive:
        for name in ("counts", "ring"):
            archive.add(ROOT / f"matrices/{name}.mtx", f"={name}.mtx")
    shutil.copy(ROOT / "matrices/ring.mtx", "=a,b.mtx")
    text = spb("info", "all.tar", "=a,b.mtx", "gone.mtx", "--format=csv", code=2).stdout
    rows = list(csv.DictReader(text.splitlines()))
    names = ["all.tar:=counts.mtx", "all.tar:=ring.mtx", "'=a,b.mtx", "gone.mtx"]
    assert [row["name"] for row in rows] == names
    assert [row["row_lengths.max"] for row in rows] == ["2", "2", "2", ""]
    assert [bool(row["error"]) for row in rows] == [False, False, False, True]
