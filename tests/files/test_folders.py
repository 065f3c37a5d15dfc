"""A matrix as a folder: the npy format, what a folder stands for, and whole-or-absent output."""

import resource
import signal
import subprocess
import sys
import zipfile
from pathlib import Path

import numpy as np
import pytest
from scipy import sparse

import spbench
from spbench.bench.suite.spec import sources_for
from spbench.core.atomic import all_or_none
from spbench.core.errors import InputError
from spbench.files.read.inputs import sources_at

MATRIX = sparse.csr_array(np.array([[0, 2, 0], [3, 0, 4]], np.int16))


@pytest.fixture
def source(tmp_path):
    spbench.write(tmp_path / "m.npz", MATRIX)
    return tmp_path / "m.npz"


@pytest.fixture
def arrays(spb, source, tmp_path):
    spb("convert", source, tmp_path / "arrays", "--to", "npy")
    return tmp_path / "arrays"


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_scipy_uses_the_mapped_arrays_without_a_copy(arrays):
    data, indices, indptr, shape = (
        np.load(arrays / f"{name}.npy", mmap_mode="r")
        for name in ("data", "indices", "indptr", "shape")
    )
    matrix = sparse.csr_array((data, indices, indptr), tuple(shape))
    assert matrix.toarray().tolist() == [[0, 2, 0], [3, 0, 4]]
    assert np.shares_memory(matrix.indices, indices) and matrix.dtype == np.int16
    assert spbench.read(arrays).toarray().tolist() == [[0, 2, 0], [3, 0, 4]]


def test_a_matrix_without_entries_keeps_its_shape(spb, tmp_path):
    spbench.write(tmp_path / "m.npz", sparse.csr_array((0, 4)))
    spb("convert", tmp_path / "m.npz", tmp_path / "arrays", "--to", "npy")
    assert spbench.read(tmp_path / "arrays").shape == (0, 4)


def test_an_unpacked_npz_of_columns_is_not_taken_for_rows(tmp_path):
    sparse.save_npz(tmp_path / "m.npz", sparse.csc_array([[0, 1], [2, 0]]))
    zipfile.ZipFile(tmp_path / "m.npz").extractall(tmp_path / "arrays")
    assert spbench.read(tmp_path / "arrays").toarray().tolist() == [[0, 1], [2, 0]]


def test_big_endian_arrays_are_read(arrays):
    for path in arrays.iterdir():
        array = np.load(path)
        np.save(path, array.astype(array.dtype.newbyteorder(">")))
    assert spbench.read(arrays).toarray().tolist() == [[0, 2, 0], [3, 0, 4]]


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("indices", [1, 0, 3], "number 3 of the indices is 3, outside 0..2"),
        ("indices", [1.0, 0.0, 2.0], "expected integers"),
        ("indptr", [0, 4, 3], "pointers descend"),
        ("shape", [2, 3, 4], "holds 3 numbers"),
        ("shape", [2**60, 3], "there are 3 pointers"),
        ("data", ["a", "b", "c"], "the values are <U1"),
        ("data", 5, "0 dimensions"),
        ("data", [None, 1, 2], "not a whole .npy file of numbers"),
    ],
)
def test_wrong_arrays_are_refused(arrays, name, array, cause):
    np.save(arrays / f"{name}.npy", np.array(array))
    with pytest.raises(InputError, match=cause):
        spbench.read(arrays)


def test_a_cut_or_missing_array_is_named(arrays):
    whole = (arrays / "data.npy").read_bytes()
    for length in range(len(whole)):
        (arrays / "data.npy").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"data\.npy is not a whole"):
            spbench.read(arrays)
    (arrays / "data.npy").unlink()
    with pytest.raises(InputError, match=r"data\.npy is missing"):
        spbench.read(arrays)


@pytest.mark.parametrize("to", ["npy", "10x"])
def test_a_folder_is_rewritten_in_place(spb, source, tmp_path, to):
    spb("convert", source, tmp_path / "out", "--to", to)
    spb("convert", tmp_path / "out", tmp_path / "out", "--to", to, "--type", "fp32")
    assert spbench.read(tmp_path / "out").dtype == np.float32
    assert set(tmp_path.iterdir()) == {source, tmp_path / "out"}


@pytest.mark.parametrize("held", ["notes.txt", "data.npy", "deep/data.npy"])
def test_a_folder_with_other_files_is_left_alone(spb, source, tmp_path, held):
    (tmp_path / "out" / held).parent.mkdir(parents=True)
    (tmp_path / "out" / held).write_text("mine")
    error = spb("convert", source, tmp_path / "out", "--to", "npy", code=2).stderr
    assert f"it holds {Path(held).parts[0]}, which would be lost" in error
    assert contents(tmp_path / "out") == {tmp_path / "out" / held: b"mine"}


@pytest.mark.parametrize("to", ["npy", "10x"])
@pytest.mark.parametrize("exists", [False, True])
def test_a_full_disk_leaves_the_old_folder_or_none(spb, source, tmp_path, to, exists):
    if exists:
        spb("convert", source, tmp_path / "out", "--to", to)
    spbench.write(source, sparse.random_array((300, 300), density=0.2, rng=0))
    before, names = contents(tmp_path), set(tmp_path.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        error = spb("convert", source, tmp_path / "out", "--to", to, code=2).stderr
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "cannot write" in error
    assert (contents(tmp_path), set(tmp_path.iterdir())) == (before, names)


def test_ctrl_c_between_the_two_renames_puts_the_old_folder_back(arrays, monkeypatch):
    before, rename = contents(arrays.parent), Path.rename

    def interrupted(path, target):
        if path.name == "new":
            raise KeyboardInterrupt
        return rename(path, target)

    monkeypatch.setattr(Path, "rename", interrupted)
    with pytest.raises(KeyboardInterrupt), all_or_none() as drafts, drafts.folder(arrays) as draft:
        (draft / "data.npy").write_text("new")
    assert contents(arrays.parent) == before


def test_a_signal_that_ends_the_process_removes_the_draft(tmp_path):
    script = (
        "import pathlib, signal; from spbench.core.atomic import all_or_none\n"
        "with all_or_none() as drafts, drafts.folder(pathlib.Path('out')) as draft:\n"
        "    (draft / 'data.npy').touch(); signal.raise_signal(signal.SIGTERM)"
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path)
    assert (done.returncode, list(tmp_path.iterdir())) == (-signal.SIGTERM, [])


def test_a_folder_of_one_matrix_is_one_input(spb, results, arrays, source, tmp_path):
    spb("convert", source, tmp_path / "counts", "--to", "10x")
    assert [found.name for found in sources_at(str(tmp_path))] == ["arrays", "counts", "m.npz"]
    for folder in arrays, tmp_path / "counts":
        (result,) = results("read", "--mtx", folder, "--iters", 1)
        assert (result["matrix"]["name"], result["matrix"]["nnz"]) == (folder.name, 3)


def test_no_result_replaces_a_file_of_an_input_folder(spb, source, tmp_path):
    spb("convert", source, tmp_path / "counts", "--to", "10x")
    output = tmp_path / "counts/matrix.mtx.gz"
    error = spb("reduce", "--mtx", output.parent, "--axis", "rows", "--save", output, code=2).stderr
    assert "would replace the input" in error


def test_a_suite_finds_in_a_folder_what_a_command_does(spb, arrays, source, tmp_path):
    spb("convert", source, tmp_path / "counts", "--to", "10x")
    spb("convert", source, tmp_path / "m.h5ad")

    def names(text):
        return [found.name for found in sources_for(text, tmp_path)]

    assert names(".") == ["arrays", "counts", "m.h5ad", "m.npz"]
    assert names("counts") == ["counts"]
    assert names("arrays") == ["arrays"]
    assert names("*.h5ad") == ["m.h5ad"]
