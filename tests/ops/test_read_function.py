"""`spbench.read`: its keywords, open files, and its warnings."""

import gzip
import io
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from scipy import sparse

import spbench
from spbench.core.loss import losses
from spbench.core.notes import held_notes
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored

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
        "took the edges' indices from 0, and the shape as 3 by 3; base=1 counts from 1",
    ]
    assert {warning.filename for warning in caught} == {__file__}


def test_a_loss_in_any_chunk_is_accepted_only_for_its_own_caller():
    def read(number):
        text = b"0 0 1.5\n" * 200_000 * number + b"0 0 %de999\n" % number
        with losses(number % 2), held_notes() as notes, suppress(ValueError):
            read_stored(io.BytesIO(text), Reading(format="el", base=0, shape=(1, 1)))
        return notes

    with ThreadPoolExecutor(4) as pool:
        told = list(pool.map(read, range(1, 5)))
    accepted = "accepted a loss: '{}e999' does not fit fp64".format
    assert told == [[accepted(1)], [], [accepted(3)], []]


@pytest.mark.parametrize(
    ("file", "keywords", "message"),
    [
        (io.BytesIO(b"a,b,c\n1,2,3\n"), {"format": "csv"}, r"such as columns=\(1, 2, 3\)$"),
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
