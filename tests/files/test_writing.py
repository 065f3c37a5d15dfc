"""The one way in which matrices are written."""

import gc
import signal
import zipfile

import numpy as np
import pytest
from scipy import sparse

from spbench.core.matrix import Coo
from spbench.files.flow.batches import batches_of
from spbench.files.flow.stored import Stored
from spbench.files.read.opening import read_stored
from spbench.files.write.arranging import Writing
from spbench.files.write.writing import write_matrix, write_stored


def tuples(rows, cols, size=3):
    return Coo((size, size), np.array(rows), np.array(cols), np.ones(len(rows)))


@pytest.mark.parametrize(
    ("matrix", "layout"),
    [
        (tuples([2, 0], [1, 1]), "csr"),
        (tuples([2, 2], [1, 1]), "coo"),
        (tuples([2, 0], [1, 1], size=2**40), "coo"),
    ],
)
def test_npz_is_csr_unless_that_loses_tuples_or_wastes_room(matrix, layout, tmp_path):
    write_matrix(tmp_path / "m.npz", matrix)
    written = sparse.load_npz(tmp_path / "m.npz")
    assert (written.format, written.nnz) == (layout, 2)


@pytest.mark.parametrize("name", ["m.mtx", "m.h5"])
@pytest.mark.parametrize("layout", ["coo", "csr", "csc"])
def test_one_triangle_is_merged_once(name, layout, tmp_path):
    matrix = tuples([2, 0, 2, 0, 2, 2], [0, 2, 0, 2, 2, 2], size=4)
    write_stored(
        tmp_path / name, Stored(batches_of(matrix)), Writing("plus", layout=layout, symmetric=True)
    )
    found = read_stored(tmp_path / name).tuples
    entries = sorted(zip(found.rows, found.cols, found.values, strict=True))
    assert entries == [(0, 2, 2), (2, 0, 2), (2, 2, 2)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("owner", "method"),
    [
        (zipfile._ZipWriteFile, "__init__"),
        (zipfile._ZipWriteFile, "close"),
        (zipfile.ZipFile, "close"),
    ],
)
def test_ctrl_c_as_zipfile_opens_or_closes_a_member(owner, method, tmp_path, monkeypatch):
    original = getattr(owner, method)

    def interrupted(*arguments):
        monkeypatch.setattr(owner, method, original)
        signal.raise_signal(signal.SIGINT)
        original(*arguments)

    monkeypatch.setattr(owner, method, interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_matrix(tmp_path / "m.npz", tuples([0], [1]))
    gc.collect()  # A ZipFile that was left open would complain now.
    assert not list(tmp_path.iterdir())
