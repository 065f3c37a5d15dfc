"""Each format through `spbench convert`: round trips, other programs' files, and bad ones."""

import bz2
import gzip
import io
import json
import lzma
import struct
import tarfile

import binsparse
import h5py
import numpy as np
import pytest
import scipy.io
import strategies as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

import spbench
from spbench.bench.problems.read import require_same_tuples
from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import TYPES
from spbench.files.flow.batches import batches_of
from spbench.files.flow.stored import Stored
from spbench.files.formats.options import Reading
from spbench.files.formats.text import chunks
from spbench.files.read.opening import read_stored
from spbench.files.write.arranging import Writing
from spbench.files.write.target import checked_target
from spbench.files.write.writing import write_stored

pytestmark = pytest.mark.filterwarnings("ignore:(took the edges|skipped the heading)")

ANY = list(TYPES.values())
REAL = [value_type for value_type in ANY if value_type.kind != "c"]
HOLDS = {
    **dict.fromkeys(("mtx", "mtx.gz", "mtx.bz2", "mtx.xz", "mtx.zst", "npz", "h5"), ANY),
    **dict.fromkeys(("tsv", "csv", "el.gz"), REAL),
    **dict.fromkeys(("csr", "csr.zst"), (TYPES["fp64"], TYPES["fc64"])),
}
DENSE = [[1.5, 0, -2], [0, 0, 0], [4, 0.25, 0], [0, 0, 7]]


def store(path, stored, **choices):
    write_stored(path, stored, Writing(**choices))
    return read_stored(path)


@pytest.mark.slow
@pytest.mark.parametrize("suffix", [*HOLDS, "smtx"])
@settings(max_examples=25)
@given(data=st.data())
def test_a_round_trip_loses_nothing(tmp_path, suffix, data):
    value_type = data.draw(st.sampled_from(HOLDS.get(suffix, [TYPES["fp64"]])))
    tuples = data.draw(sp.tuples(value_type, unique=True, wide=False))[0].reindexed(
        np.dtype("i4"), 0
    )
    stored, path = Stored(batches_of(tuples.take(slice(20_000)))), tmp_path / f"m.{suffix}"
    can_be_pattern = value_type.name == "fp64" and not suffix.startswith(("npz", "csr"))
    if suffix == "smtx" or (can_be_pattern and data.draw(st.booleans())):
        stored = Stored(stored.with_values(np.ones(stored.tuples.count)).batches, pattern=True)
    layout = data.draw(st.sampled_from(checked_target(path, Writing()).format.layouts))
    back = store(
        path,
        stored,
        layout=layout,
        compress=checked_target(path, Writing()).format.compresses and data.draw(st.booleans()),
    )
    require_same_tuples(back.tuples, stored.tuples)
    if suffix.startswith("csr") and not stored.tuples.count:
        value_type = TYPES["fp64"]  # Only the length of the values would tell their type.
    assert (back.tuples.values.dtype, back.pattern) == (value_type.dtype, stored.pattern)
    assert np.signbit(back.tuples.values.real).sum() == np.signbit(stored.tuples.values.real).sum()


@pytest.mark.parametrize("suffix", ["mtx", "h5"])
@pytest.mark.parametrize(
    ("symmetry", "dense"),
    [
        ("symmetric", [[1, 2j], [2j, 0]]),
        ("hermitian", [[1, 2j], [-2j, 3]]),
        ("skew-symmetric", [[0, -5], [5, 0]]),
    ],
)
def test_one_triangle_is_stored_on_request(spb, tmp_path, suffix, symmetry, dense):
    path = tmp_path / f"half.{suffix}"
    spbench.write(tmp_path / "m.npz", sparse.coo_array(np.array(dense)))
    spb("convert", tmp_path / "m.npz", path, "--symmetric")
    stored = read_stored(path)
    assert stored.symmetry == symmetry
    assert spbench.read(path).toarray().tolist() == dense
    assert suffix == "h5" or scipy.io.mmread(path).toarray().tolist() == dense


@pytest.mark.slow
@pytest.mark.parametrize("value_type", ANY, ids=TYPES)
def test_scipy_and_the_binsparse_reference_open_what_we_write(spb, tmp_path, value_type):
    values = sp.random_values(np.random.default_rng(0), value_type, 4)
    matrix = sparse.coo_array((values, ([0, 0, 2, 3], [1, 2, 0, 2])), (5, 3))
    spbench.write(tmp_path / "m.mtx", matrix)
    assert (scipy.io.mmread(tmp_path / "m.mtx").data.astype(value_type.dtype) == values).all()
    for layout in ("csr", "csc", "coo"):
        for name in ("m.npz", "m.h5"):
            spb("convert", tmp_path / "m.mtx", tmp_path / name, "--layout", layout, "--compress")
        expected = matrix.asformat(layout)
        loaded = sparse.load_npz(tmp_path / "m.npz")
        assert (type(loaded), loaded.dtype) == (type(expected), value_type.dtype)
        assert (loaded != expected).nnz == 0
        tensor = binsparse.load_binsparse(tmp_path / "m.h5")
        assert (tensor.format[:3], tensor.shape) == (layout.upper(), (5, 3))
        np.testing.assert_array_equal(tensor.values, expected.data, strict=True)
        indices = expected.col if layout == "coo" else expected.indices
        np.testing.assert_array_equal(tensor.indices_1, indices)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "dia"])
def test_scipys_files_are_read(tmp_path, layout):
    sparse.save_npz(tmp_path / "m.npz", sparse.coo_matrix(DENSE).asformat(layout))
    assert spbench.read(tmp_path / "m.npz").toarray().tolist() == DENSE


def binsparse_file(
    path,
    form,
    shape=(4, 3),
    group="/",
    values=(1.5, -2, 4, 0.25, 7),
    kind="float64",
    extra=None,
    **arrays,
):
    header = {"version": "0.1", "format": form, "shape": shape, "data_types": {"values": kind}}
    with h5py.File(path, "w") as file:
        inner = file.require_group(group)
        inner.attrs["binsparse"] = np.bytes_(json.dumps({"binsparse": header | (extra or {})}))
        for name, array in {**arrays, "values": values}.items():
            inner[name] = np.asarray(array)
    return path


COLUMNS = [0, 2, 0, 1, 2]


@pytest.mark.parametrize(
    "arguments",
    [
        {
            "form": "DCSR",
            "indices_0": [0, 2, 3],
            "pointers_to_1": [0, 2, 4, 5],
            "indices_1": COLUMNS,
        },
        {
            "form": "CSR",
            "pointers_to_1": np.uint8([0, 2, 2, 4, 5]),
            "indices_1": COLUMNS,
            "group": "a/b",
        },
        {"form": "COOC", "indices_0": [0, 2, 0, 1, 2], "indices_1": [0, 0, 2, 2, 3]},
        {"form": "DMATC", "values": np.array(DENSE).ravel("F")},
    ],
)
def test_other_binsparse_forms_are_read(tmp_path, arguments):
    assert spbench.read(binsparse_file(tmp_path / "m.h5", **arguments)).toarray().tolist() == DENSE


def test_one_value_for_all_in_an_upper_triangle(tmp_path):
    arrays = {"indices_0": [0, 0], "indices_1": [0, 1], "values": np.int8([7])}
    path = binsparse_file(
        tmp_path / "m.h5",
        "COO",
        (2, 2),
        kind="iso[int8]",
        extra={"structure": "symmetric_upper"},
        **arrays,
    )
    assert spbench.read(path).toarray().tolist() == [[7, 7], [7, 0]]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"pointers_to_1": [0, 2, 1, 4, 5]}, "descend"),
        ({"pointers_to_1": [0, 2, 2, 4, 9]}, "expected 0 to 5"),
        ({"indices_1": [0, 2, 0, 1, 3]}, "number 5 of the indices is 3"),
        ({"kind": "int8"}, "values of float64"),
        ({"extra": {"version": "2.0"}}, "version 2.0"),
        ({"extra": {"fill": True}, "fill_value": [1.0]}, "fill value"),
        ({"extra": {"number_of_stored_values": 6}}, "6 entries promised, 5 found"),
        ({"extra": {"structure": "symmetric_lower"}}, "not square"),
        ({"extra": {"data_types": {}}}, "lack 'values'"),
    ],
)
def test_bad_binsparse_is_refused(tmp_path, changes, message):
    arrays = {"pointers_to_1": [0, 2, 2, 4, 5], "indices_1": COLUMNS} | changes
    with pytest.raises(InputError, match=f"m.h5: .*{message}"):
        spbench.read(binsparse_file(tmp_path / "m.h5", "CSR", **arrays))


@pytest.mark.parametrize(("indptr", "indices"), [([0, 9, 2], [0, 1]), ([0, 1, 2], [0, 99])])
def test_a_bad_npz_reaches_no_kernel(tmp_path, indptr, indices):
    np.savez(
        tmp_path / "m.npz", indptr=indptr, indices=indices, data=[1, 2], shape=(2, 2), format=b"csr"
    )
    with pytest.raises(InputError, match=r"m\.npz: .*(descend|outside)"):
        spbench.read(tmp_path / "m.npz")


def rocalution(version, size_code):
    head = b"#rocALUTION binary csr file\n" + struct.pack(f"=i3{size_code}", version, 4, 3, 5)
    return head + struct.pack("=10i5d", 0, 2, 2, 4, 5, *COLUMNS, 1.5, -2, 4, 0.25, 7)


HB = """A title                                                                 KEY
             5             1             1             2             1
RUA                        4             3             5             0
(4I1)           (5I1)           (1P,3D8.2)          (3D8.2)
F                          1             0
1346
13314
0.15D+01    4000    2.50
-.2+001 0.70E 01
right-hand sides, which are skipped
"""
EDGES = "0 0 1.5\n0 2 -2\n2 0 4\n2 1 0.25\n3 2 7\n"
FILES = {
    "narrow.csr": rocalution(10602, "i"),
    "wide.csr": rocalution(30000, "q"),
    "fields.rua": HB.encode(),
    "windows.rb": HB.replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("pack", [bytes, gzip.compress, bz2.compress, lzma.compress])
def test_a_format_is_known_by_its_content_on_standard_input(spb, tmp_path, name, pack):
    spb("convert", "-", tmp_path / "m.npz", input=pack(FILES[name]))
    assert sparse.load_npz(tmp_path / "m.npz").toarray().tolist() == DENSE


def test_what_we_write_is_rocalutions_layout(tmp_path):
    spbench.write(tmp_path / "m.csr", sparse.coo_array(DENSE))
    assert (tmp_path / "m.csr").read_bytes() == FILES["narrow.csr"]


@pytest.mark.parametrize(
    "text",
    [
        EDGES,
        "# Directed graph\n# FromNodeId\tToNodeId\n" + EDGES.replace(" ", "\t"),
        "\ufeffMy graph, 2024\n\nsource;target;weight\r\n"
        + EDGES.replace(" ", ";").replace("\n", ";\r\n"),
        '"from","to","w"\n' + EDGES.replace(" ", '","').replace("\n", '"\n,,\n"').join('""')[:-2],
        "% a comment\n" + EDGES.replace("\n", " # and more\n\n").rstrip(),
    ],
)
def test_edge_lists_as_people_save_them(tmp_path, text, caplog):
    caplog.set_level("INFO", "spbench")
    (tmp_path / "g.csv").write_bytes(text.encode())
    assert spbench.read(tmp_path / "g.csv").toarray().tolist() == [[*row, 0] for row in DENSE]
    assert "from 0, and the shape as 4 by 4" in caplog.text


def test_an_edge_lists_base_and_whole_weights(spb):
    text = "1 2 9007199254740993\n2 1 -4\n"
    output = spb(
        "convert", "-", "-", "--input-format", "el", "--input-base", "1", input=text
    ).stdout
    assert output == "%%MatrixMarket matrix coordinate integer general\n2 2 2\n" + text


def test_one_late_fraction_makes_all_weights_real(tmp_path):
    (tmp_path / "g.el").write_text("0 1 2\n" * 400_000 + "3000000000 0 0.5\n")
    matrix = spbench.read(tmp_path / "g.el")
    assert (matrix.shape[0], matrix.row[-1], matrix.data.sum()) == (
        3 * 10**9 + 1,
        3 * 10**9,
        800_000.5,
    )


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.el", "a b\nb c\n", "line 2: no edge was found: nodes must be numbers"),
        ("g.el", "0 1\n1 x\n", "line 2: 'x' is not a number"),
        ("g.el", "0 1\n1 2 3\n", "line 2: wrong number of items"),
        ("g.el", "0 1 2 3\n", "line 1: an edge has 2 or 3 items"),
        ("g.el", "0 -1\n", "line 1: '-1' is outside 0"),
        ("g.csv", "#N/A,1\n2,3\n", "line 1: a cell holds a spreadsheet's error"),
        ("g.csv", "2,3\n#REF!,1\n", "line 2: a cell holds a spreadsheet's error"),
        ("g.csv", "0,,3\n", "line 1: a cell is empty"),
        ("g.csv", "0;1;2,5\n", "line 1: '2,5' is not a number .write a decimal point"),
        ("m.smtx", "2, 2, 2\n0 1 2\n0\n", "5 pointers and columns promised, 4 found"),
        ("m.smtx", "2, 2, 2\n0 1 2\n0 x\n", "line 3: 'x' is not a number"),
        ("m.smtx", "2, 2, 2\n0 1 2\n0 2\n", "number 2 of the indices is 2, outside 0..1"),
        ("m.rua", HB.replace("0.15D", "0.1?D"), r"line 8: '0.1\?D\+01' is not a number"),
        ("m.rua", HB.replace("13314", "13319"), "number 5 of the indices is 9"),
        ("m.rua", HB.partition("-.2")[0], "5 values promised, 3 found"),
        ("m.rua", HB.replace("(5I1)", "(5Q1)"), "line 4: cannot follow the Fortran format"),
        ("m.rua", HB.replace("RUA", "RUE"), "line 3: elemental"),
        ("m.csr", FILES["narrow.csr"][:-3], "4 rows and 5 entries take 124 bytes"),
        ("m.csr", "text", "does not begin with"),
        ("m.npz", b"PK\x03\x04 and no more", "not a whole file"),
        ("m.h5", "text", "not a whole Binsparse file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(InputError, match=f"{name}.*{message}"):
        spbench.read(tmp_path / name)


def archive(path, **members):
    with tarfile.open(path, "w:gz") as tar:
        for name, text in members.items():
            member = tarfile.TarInfo(f"m/{name}.mtx")
            member.size = len(text)
            tar.addfile(member, io.BytesIO(text.encode()))
    return path


def test_an_archive_gives_its_matrix_and_not_its_right_hand_side(tmp_path):
    text = "%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {}\n"
    path = archive(tmp_path / "m.tar.gz", m_b=text.format(1), m=text.format(2))
    assert spbench.read(path).data.tolist() == [2]
    assert list(tmp_path.iterdir()) == [path]
    with pytest.raises(InputError, match=r"m.tar.gz: m.mtx, line 3: 'x' is not"):
        spbench.read(archive(path, m=text.format("x")))


@pytest.mark.slow
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r", "\n\n% c\n"])
@pytest.mark.parametrize("packed", [False, True])
@given(size=st.integers(1, 90), threads=st.sampled_from([1, 2, 7]))
@settings(max_examples=12)
def test_chunks_may_end_anywhere(tmp_path, end, packed, size, threads):
    lines = ["%%MatrixMarket matrix coordinate integer symmetric", "300 300 299"]
    lines += [f"{k + 1} {k} {k * k}" for k in range(1, 300)]
    path, pack, k = tmp_path / "m.mtx", gzip.compress if packed else bytes, np.arange(299)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(chunks, "CHUNK_BYTES", size)
        path.write_bytes(pack(end.join(lines).encode()))
        got = read_stored(path, Reading(threads=threads)).tuples
        require_same_tuples(got.take(slice(299)), Coo((300, 300), k + 1, k, (k + 1) ** 2))
        for bad, cause in (("9 9 x", "'x' is not"), ("1 2 1", "both triangles")):
            path.write_bytes(pack(end.join([*lines[:200], bad, *lines[201:]]).encode()))
            with pytest.raises(
                InputError, match=f"line {200 * max(end.count(chr(10)), 1) + 1}: {cause}"
            ):
                read_stored(path, Reading(threads=threads))


def test_smtx_lines_are_as_long_as_the_matrix_needs_and_others_are_not(tmp_path):
    matrix = sparse.coo_array((np.ones(400_000), (np.arange(400_000) // 9, np.arange(400_000))))
    spbench.write(tmp_path / "m.smtx", matrix)
    assert (spbench.read(tmp_path / "m.smtx") != matrix).nnz == 0
    (tmp_path / "m.el").write_text("0 1\n0 1 #" + "x" * 4_000_000 + "\n")
    with pytest.raises(InputError, match="line 2: the line is longer than 1,048,576"):
        spbench.read(tmp_path / "m.el")


@pytest.mark.slow
@pytest.mark.parametrize("array", ["data", "indices", "indptr"])
def test_a_changed_byte_in_a_large_npz_is_found(spb, tmp_path, array):
    matrix = sparse.csr_array(
        (np.ones(3_000_000), np.zeros(3_000_000, np.int32), [0, 5, 3_000_000]), (2, 2)
    )
    sparse.save_npz(path := tmp_path / "m.npz", matrix, compressed=False)
    content = bytearray(path.read_bytes())
    content[
        content.index(b"\n", content.index(b"'shape'", content.index(f"{array}.npy".encode())))
        + 1
        + 8 * (array == "indptr")
    ] ^= 1
    path.write_bytes(content)
    assert "Bad CRC-32" in spb("convert", path, tmp_path / "m.mtx", code=2).stderr
