import contextlib
import csv
import gzip
import json
import re

import numpy as np
import pytest
import scipy.io
import strategies as sp
from scipy import sparse

import spbench
from spbench.core.errors import InputError
from spbench.core.types import TYPES
from spbench.files.read.opening import read_stored

BANNER = "%%MatrixMarket matrix coordinate real general\n"
CLEAN = BANNER + "2 3 2\n1 3 0.5\n2 1 -400\n"
pytestmark = pytest.mark.filterwarnings("ignore:line .* is beyond the range of fp64")


def read_text(tmp_path, text):
    path = tmp_path / "m.mtx"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return spbench.read(path)


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.upper(),
        CLEAN.rstrip(),
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ","),
        CLEAN.replace(" ", "; "),
        "My matrix\n\n" + CLEAN[1:],
        CLEAN.encode().replace(b"\n2 1", b" % caf\xe9\n% more\n2 1"),
        BANNER + "2.0 3 2e0\n+1 3.0 +.5\n2 1 -4.0D+02\n",
        BANNER + "2 3 2\n1 3 5.-001\n2 1 -0.4+003\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read_text(tmp_path, text).toarray().tolist() == [[0, 0, 0.5], [-400, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no %%MatrixMarket banner"),
        (CLEAN.encode("utf-16"), "line 1: .*UTF-16"),
        (CLEAN.replace("real", "reel"), "line 1: unknown field 'reel'"),
        (BANNER, "ends before its size line"),
        (CLEAN.replace("0.5", "0,5"), "line 3: '0,5' is not a number"),
        (CLEAN.replace("0.5", "1_0"), "line 3: '1_0' is not a number"),
        (CLEAN.replace("0.5", "0.5 7"), "line 3: wrong number of items"),
        (CLEAN.replace("1 3 0", "0 3 0"), "line 3: .*indices start at 1"),
        (CLEAN.replace("2 1 -", "2 4 -"), r"line 4: '4' is outside 1\.\.3"),
        (CLEAN.replace("3 2\n", "3 9000000000\n"), "9000000000 entries promised, 2 found"),
        (CLEAN + "\n1 1 1\n", "line 6: 2 entries promised, 3 found"),
        (CLEAN.replace("real", "integer"), "line 3: '0.5' is not a whole number.*--type fp64"),
        (CLEAN.replace("general", "symmetric"), "line 2: .*not square"),
        (
            BANNER.replace("general", "symmetric") + "2 2 2\n1 2 1\n2 1 1\n",
            "line 4: both triangles",
        ),
        (BANNER.replace("general", "skew-symmetric") + "2 2 1\n1 1 1\n", "line 3: .*diagonal"),
    ],
)
def test_errors_name_the_file_the_line_and_the_cause(tmp_path, text, message):
    with pytest.raises(InputError, match=f"m.mtx.*{message}"):
        read_text(tmp_path, text)


@pytest.mark.parametrize(
    ("number", "type_name", "read"),
    [
        ("1e400", "fp64", np.inf),
        ("-1e-400", "fp64", 0),
        ("1e-60", "fp32", 0),
        ("1e39", "fp32", np.inf),
    ],
)
def test_a_value_that_becomes_infinite_or_zero_needs_lossy(spb, tmp_path, number, type_name, read):
    words = "convert", "-", tmp_path / "m.npz", "--type", type_name
    text = f"%%MatrixMarket matrix coordinate real general\n1 1 1\n1 1 {number}\n"
    refusal = spb(*words, input=text, code=2).stderr
    cause = f"line 3: '{number}'" if type_name == "fp64" else f"the value {float(number)}"
    assert f"{cause} does not fit {type_name}" in refusal and "--lossy" in refusal
    spb(*words, "--lossy", input=text)
    assert spbench.read(tmp_path / "m.npz").data.tolist() == [read]


def test_a_cut_off_archive_is_refused(tmp_path):
    (tmp_path / "m.mtx.gz").write_bytes(gzip.compress(CLEAN.encode())[:-9])
    with pytest.raises(InputError, match="cannot read"):
        spbench.read(tmp_path / "m.mtx.gz")


def test_the_samples_agree_with_scipy(request):
    paths = list((request.config.rootpath / "matrices").glob("*.mtx"))
    assert len(paths) == 6
    for path in paths:
        expected = sparse.coo_array(scipy.io.mmread(path))
        np.testing.assert_array_equal(spbench.read(path).toarray(), expected.toarray())


@pytest.mark.parametrize("value_type", TYPES.values(), ids=TYPES)
def test_every_type_comes_back_exactly(tmp_path, value_type):
    rng = np.random.default_rng(0)
    values = sp.random_values(rng, value_type, 60_000, special=True)  # more than one chunk
    matrix = sparse.coo_array((values, rng.integers(99, size=(2, len(values)))), (99, 10**12))
    spbench.write(tmp_path / "m.mtx", matrix)
    spbench.write(tmp_path / "m.npz", matrix)
    for back in spbench.read(tmp_path / "m.mtx"), sparse.load_npz(tmp_path / "m.npz"):
        assert back.shape == matrix.shape
        np.testing.assert_array_equal(back.coords, matrix.coords)
        np.testing.assert_array_equal(back.data, values, strict=True)


def test_shared_cases(shared):
    for name, expected in json.loads((shared / "cases/expected.json").read_text()).items():
        if "refuse" in expected:
            place = f"{name}, line {expected['line']}:" if expected["line"] else f"{name}:"
            with pytest.raises(InputError, match=re.escape(place)):
                spbench.read(shared / "cases" / name)
            continue
        matrix = spbench.read(shared / "cases" / name)
        matrix.sum_duplicates()
        found = zip(matrix.row + 1, matrix.col + 1, map(repr, matrix.data.tolist()), strict=True)
        assert [list(matrix.shape), list(map(list, found))] == list(expected.values()), name


def corpus(shared):
    with (shared / "corpus/EXPECTED.tsv").open() as table:
        return list(csv.DictReader(table, delimiter="\t"))


BEYOND_FP64 = "longdouble_coordinate.mtx"


def test_shared_corpus(shared):
    for row in corpus(shared):
        if row["file"].endswith(BEYOND_FP64):
            with pytest.raises(InputError, match="'1E310' does not fit fp64"):
                spbench.read(shared / "corpus" / row["file"])
        elif row["outcome"] == "refuse":
            line = re.match(r"line \d+:", row["note"])
            with pytest.raises(InputError, match=line[0] if line else row["file"]):
                spbench.read(shared / "corpus" / row["file"])
        elif row["outcome"] == "either":
            with contextlib.suppress(InputError):
                spbench.read(shared / "corpus" / row["file"])
        elif row["outcome"] == "read":
            matrix = spbench.read(shared / "corpus" / row["file"])
            matrix.sum_duplicates()
            expected = tuple(int(row[name]) for name in ("rows", "cols", "nnz"))
            assert (*matrix.shape, matrix.nnz) == expected, row["file"]


def test_the_clean_corpus_agrees_with_scipy_entry_for_entry(shared):
    paths = [shared / "corpus" / row["file"] for row in corpus(shared) if row["outcome"] == "read"]
    clean = [
        path for path in paths if path.name != BEYOND_FP64 and read_stored(path).trailer().is_plain
    ]
    assert len(clean) > 30
    for path in clean:
        ours, theirs = spbench.read(path), scipy.io.mmread(path)
        our_order, their_order = np.lexsort(ours.coords), np.lexsort(theirs.coords)
        for name in ("row", "col", "data"):
            got = getattr(ours, name)[our_order]
            expected = getattr(theirs, name)[their_order]
            np.testing.assert_array_equal(got, expected, err_msg=str(path))


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("RBio/bcsstk01.rb", "CHOLMOD/bcsstk01.rsa"),
        ("RBio/west0479.rb", "RBio/west0479.rua"),
        ("RBio/west0067.tar.gz", "UMFPACK/west0067.rua"),
    ],
)
def test_one_matrix_in_two_fortran_formats(shared, name, twin):
    folder = shared / "corpus/suitesparse"
    one, other = spbench.read(folder / name), spbench.read(folder / twin)
    np.testing.assert_array_equal(one.toarray(), other.toarray())


@pytest.mark.slow
@pytest.mark.parametrize("command", ["csr2coo", "build", "reduce --monoid min"])
def test_application_matrices_verify(spb, shared, command):
    rows = [row for row in corpus(shared) if row["note"] == "application matrix"]
    rows = [row for row in rows if "min" not in command or not row["file"].endswith(".cua")]
    inputs = [f"--mtx={shared / 'corpus' / row['file']}" for row in rows]
    output = spb(*command.split(), *inputs, "--iters=1", "--format=json").stdout
    results = json.loads(output)["results"]
    found = [(result["matrix"]["nnz"], result["verified"]) for result in results]
    assert found == [(int(row["nnz"]), True) for row in rows]
