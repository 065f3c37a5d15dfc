"""Archives that hold one matrix, and binary formats that are refused by name."""

import gzip
import io
import pickle
import tarfile
import zipfile

import h5py
import numpy as np
import pytest
from scipy import sparse

import spbench
from spbench.core.errors import InputError
from spbench.files.read.opening import read_stored

MTX = b"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 7\n"
OTHER = MTX.replace(b"7", b"8")


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def tarred(members):
    with tarfile.open(fileobj=(buffer := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    return buffer.getvalue()


def saved(save, value):
    save(buffer := io.BytesIO(), value)
    return buffer.getvalue()


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    "members",
    [
        {"any/where/name.mtx": MTX},
        {"README": b"Hello", "edges.csv": b"0,0,7\n"},
        {
            "f/barcodes.tsv": b"a b\n0 0\n",
            "f/matrix.mtx.gz": gzip.compress(MTX),
            "f/genes.tsv": b"",
        },
        {"g/meta.g": b"name: g", "g/out.g": b"% asym positive\n1 1 7\n"},
        {"__MACOSX/._m.mtx": b"\0\5\x16\7", "m.mtx": MTX},
        {"m/m_b.mtx": OTHER, "m/m.mtx": MTX},
        {"bundle_b.mtx": OTHER, "bundle.mtx": MTX},
        {"inner.npz": saved(sparse.save_npz, sparse.csr_array([[7]]))},
    ],
    ids=lambda members: "+".join(members),
)
def test_the_one_matrix_of_an_archive_is_read(spb, tmp_path, pack, members):
    (tmp_path / "bundle.pack").write_bytes(pack(members))
    converted = spb("convert", tmp_path / "bundle.pack", "-")
    assert converted.stdout.endswith("1 1 1\n1 1 7\n")
    assert "heading" not in converted.stderr


@pytest.mark.parametrize("pack", [zipped, tarred])
@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"a.mtx": MTX, "d/b.mtx": OTHER}, "holds 2 matrices: a.mtx, d/b.mtx"),
        ({"a/a.mtx": MTX, "b/b.mtx": OTHER}, "holds 2 matrices: a/a.mtx, b/b.mtx"),
        ({"README": b"a", "LICENSE": b"b"}, "no file that is known as a matrix: README, LICENSE"),
        ({"d/a.mtx": MTX.replace(b"7", b"x")}, "a.mtx, line 3: 'x' is not a number"),
        ({"a.csv": b"0,0\n", "b.mtx": MTX[:-6]}, "b.mtx: 1 entries promised, 0 found"),
    ],
)
def test_an_archive_without_one_good_matrix_is_refused(spb, pack, members, message):
    assert message in spb("info", "-", input=pack(members), code=2).stderr


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_a_damaged_archive_never_gives_another_matrix(tmp_path, pack):
    whole, refused = pack({"m.mtx": MTX}), 0
    for position in range(len(whole)):
        flipped = whole[:position] + bytes([whole[position] ^ 9]) + whole[position + 1 :]
        for content in (flipped, whole[:position]):
            try:
                assert read_stored(io.BytesIO(content)).tuples.values.tolist() == [7]
            except InputError:
                refused += 1
    assert refused > len(whole)


def test_the_reading_of_a_zip_can_be_timed(results, tmp_path):
    (tmp_path / "m.zip").write_bytes(zipped({"m.mtx": MTX}))
    (result,) = results("read", "--mtx", tmp_path / "m.zip", "--iters", 1)
    assert (result["matrix"]["nnz"], result["verified"]) == (1, None)


def hdf5(*groups):
    with h5py.File(buffer := io.BytesIO(), "w") as file:
        for name in groups:
            file.create_group(name)
    return buffer.getvalue()


FOREIGN = {
    "an Excel workbook,": zipped({"[Content_Types].xml": b"", "xl/workbook.xml": b""}),
    "Excel workbook or": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1\0\0",
    r"NumPy \.npy": saved(np.save, np.eye(2)),
    "pickle": pickle.dumps(sparse.eye_array(2)),
    "RDS": gzip.compress(b"X\n\0\0\0\3\0\4\3\1"),
    "Loom": hdf5("matrix", "row_attrs", "col_attrs"),
    "HDF5 file in which no group": hdf5("data"),
    "binary data in no format that spbench reads": bytes(range(256)),
}


@pytest.mark.parametrize("name", ["data", "data.csv"])
@pytest.mark.parametrize("kind", FOREIGN)
def test_a_binary_format_that_we_do_not_read_is_named(tmp_path, kind, name):
    (tmp_path / name).write_bytes(FOREIGN[kind])
    with pytest.raises(InputError, match=f"{name}.*this is .*{kind}"):
        read_stored(tmp_path / name)


SEVERAL = {"d/a.mtx": OTHER, "d/b.mtx": MTX, "x/c.mtx": OTHER, "c.mtx": MTX, "x/a.mtx": MTX}


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_member_chooses_a_file_of_an_archive(spb, pack):
    for member in ("d/b.mtx", "./d/b.mtx", "b.mtx", "c.mtx", "x/a.mtx"):
        converted = spb("convert", "-", "-", "--member", member, input=pack(SEVERAL))
        assert converted.stdout.endswith("1 1 7\n")
    for member, message in {
        "a.mtx": "2 matrices: d/a.mtx, x/a.mtx; choose one with --member",
        "z.mtx": "no matrix named 'z.mtx'; it holds d/a.mtx, d/b.mtx, x/c.mtx",
    }.items():
        assert message in spb("info", "-", "--member", member, input=pack(SEVERAL), code=2).stderr


def test_a_file_of_one_matrix_refuses_member(spb):
    assert "--member is for files" in spb("info", "-", "--member", "A", input=MTX, code=2).stderr
    with pytest.raises(InputError, match="member= is for files"):
        spbench.read(io.BytesIO(MTX), member="A")


def test_member_reaches_benchmarks_suites_and_the_function(spb, results, tmp_path, monkeypatch):
    (path := tmp_path / "m.zip").write_bytes(zipped(SEVERAL))
    assert spbench.read(path, member="b.mtx").data.tolist() == [7]
    (suite := tmp_path / "s.toml").write_text(
        'matrices = "m.zip"\nop = "csr2coo"\niters = 1\nmember = "b.mtx"\n'
    )
    monkeypatch.chdir(tmp_path)  # A suite stores its results in the current folder.
    assert results("suite", suite)[0]["matrix"]["name"] == "m.zip:b.mtx"
    monkeypatch.setenv("SPBENCH_LAYER", "2")
    logged = spb("csr2coo", "--mtx", path, "--member", "b.mtx", "--iters", 1)
    assert "--member b.mtx" in logged.stderr


def test_a_binsparse_file_is_not_replaced_by_one_of_its_groups(spb, tmp_path):
    spbench.write(tmp_path / "one.h5", sparse.eye_array(2))
    with h5py.File(tmp_path / "one.h5") as one, h5py.File(path := tmp_path / "two.h5", "w") as two:
        one.copy("/", two, "A")
        one.copy("/", two, "B")
    spb("convert", path, path, "--member", "A", "--type", "int8")
    assert [spbench.read(path, member=name).dtype for name in "AB"] == ["int8", "float64"]
