"""`spbench.read`: its keywords, open files, and its warnings."""

import gzip
import io
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from scipy import sparse

import spbench

RATINGS = b"user,movie,rating,time\n1,1,4.0,96\n1,3,3.5,97\n"


@pytest.mark.filterwarnings("error")
def test_keywords_leave_nothing_to_guess():
    file = io.BytesIO(RATINGS)
    matrix = spbench.read(file, format="csv", base=1, shape=(2, 3), columns=("user", 2, "rating"))
    assert matrix.toarray().tolist() == [[4, 0, 3.5], [0, 0, 0]]
    assert not file.closed


@pytest.mark.parametrize("suffix", ["mtx", "mtx.gz", "npz", "h5", "csr", "csv", "smtx"])
def test_an_open_file_is_read_like_its_path(tmp_path, suffix):
    dense = [[0, 1, 0], [1, 0, 1]]
    spbench.write(tmp_path / f"m.{suffix}", sparse.coo_array(dense, dtype=float))
    opener = gzip.open if suffix.endswith(".gz") else open
    with opener(tmp_path / f"m.{suffix}", "rb") as file:
        assert spbench.read(file).toarray().tolist() == dense


def test_notes_are_warnings_at_the_callers_line_that_name_keywords():
    with pytest.warns(UserWarning) as caught:
        spbench.read(io.BytesIO(b"a,b\n1,2\n"), format="csv")
    assert [str(warning.message) for warning in caught] == [
        "skipped the heading 'a,b'",
        "took the edges' indices from 0, and the shape as 3 by 3; base=1 counts from 1",
    ]
    assert {warning.filename for warning in caught} == {__file__}


def test_a_note_from_any_chunk_reaches_only_its_own_caller():
    def read(number):
        text = b"0 0 1.5\n" * 200_000 * number + b"0 0 %de999\n" % number
        spbench.read(io.BytesIO(text), format="el", base=0, shape=(1, 1))

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(4) as pool:
        warnings.simplefilter("always")
        list(pool.map(read, range(1, 5)))
    told = sorted(str(warning.message).partition(" is ")[0] for warning in caught)
    assert told == [f"line {200_000 * k + 1}: '{k}e999'" for k in range(1, 5)]


@pytest.mark.parametrize(
    ("file", "keywords", "message"),
    [
        (io.BytesIO(RATINGS), {"format": "csv"}, r"with columns=\(row, col\[, value\]\)$"),
        (io.BytesIO(b"0 1\n"), {}, "give format=$"),
        (io.BytesIO(b""), {"format": "mtx", "shape": (1, 1)}, "shape= is for edge lists"),
        (io.BytesIO(b""), {"format": "xls"}, "unknown format 'xls'"),
        (io.BytesIO(b""), {"base": 2}, "base must be 0 or 1"),
        (io.BytesIO(b""), {"shape": 3}, "shape must be two whole numbers"),
        (io.BytesIO(b""), {"shape": (2.5, 3)}, "shape must be two whole numbers"),
        (io.BytesIO(b""), {"columns": (0, 1)}, "a number from 1"),
        (io.StringIO("0 1\n"), {}, "binary mode"),
        (None, {}, "a path or a binary file"),
    ],
)
def test_a_refusal_speaks_of_keywords(file, keywords, message):
    with pytest.raises(ValueError, match=message):
        spbench.read(file, **keywords)
