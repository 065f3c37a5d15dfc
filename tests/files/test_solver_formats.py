"""MATLAB's .mat files and PETSc's binary files."""

import gzip
import io
import json
import struct
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
from scipy import sparse
from test_archives import zipped

import spbench
from spbench.core.errors import InputError
from spbench.files.formats.options import Reading
from spbench.files.read.opening import read_stored

REAL = sparse.csc_array([[1.5, 0, 0, 2], [0, 0, 0, -3], [4, 0, 5, 0]])
COMPLEX = REAL * (1 - 2j)
ZEROS = sparse.csc_array(([1.0, 1.0], ([1, 2], [1, 3])), REAL.shape)
MATRICES = {
    "real": REAL,
    "complex": COMPLEX,
    "logical": REAL.astype(bool),
    "empty": sparse.csc_array((3, 4)),
    "one entry": sparse.csc_array([[7.0]]),
}
PROBLEM = {
    "Problem": {"title": "A", "b": np.ones((3, 1)), "A": REAL, "Zeros": ZEROS, "aux": {"M": REAL}}
}


def version_5(variables, compress=False):
    scipy.io.savemat(buffer := io.BytesIO(), variables, do_compression=compress)
    return buffer.getvalue()


def version_7(variables):
    return version_5(variables, compress=True)


def _as_matlab_stores(values):
    if values.dtype.kind == "c":
        return np.ascontiguousarray(values).view([("real", "f8"), ("imag", "f8")])
    return values.astype(np.uint8 if values.dtype == bool else float)


def _add_variables(group, variables):
    for name, value in variables.items():
        if isinstance(value, dict):
            item, matlab_class = group.create_group(name), "struct"
            _add_variables(item, value)
        elif isinstance(value, str):
            item, matlab_class = group.create_dataset(name, data=[[65]], dtype="u2"), "char"
        elif sparse.issparse(value):
            item = group.create_group(name)
            matlab_class = "logical" if value.dtype == bool else "double"
            item.attrs["MATLAB_sparse"] = np.uint64(value.shape[0])
            item["jc"] = value.indptr.astype(np.uint64)
            if value.nnz:
                item["ir"] = value.indices.astype(np.uint64)
                item["data"] = _as_matlab_stores(value.data)
        else:
            item = group.create_dataset(name, data=_as_matlab_stores(value.T))
            matlab_class = "double"
        item.attrs["MATLAB_class"] = np.bytes_(matlab_class)


def version_73(variables):
    with h5py.File(buffer := io.BytesIO(), "w", userblock_size=512) as file:
        _add_variables(file, variables)
    header = b"MATLAB 7.3 MAT-file".ljust(116) + bytes(8) + b"\0\2IM"
    return header + buffer.getvalue()[len(header) :]


each_version = pytest.mark.parametrize("save", [version_5, version_7, version_73])


def read(content, **choices):
    return read_stored(io.BytesIO(content), Reading(**choices))


def assert_holds(stored, expected):
    tuples = stored.tuples
    found = sparse.coo_array((tuples.values, (tuples.rows, tuples.cols)), tuples.shape)
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert np.array_equal(found.toarray(), expected.toarray())


@each_version
@pytest.mark.parametrize("kind", MATRICES)
def test_the_one_sparse_matrix_of_a_mat_file_is_read(save, kind):
    stored = read(save({"b": np.ones((3, 1)), "K": MATRICES[kind], "name": "A"}))
    assert_holds(stored, MATRICES[kind])
    assert (stored.origin.format, stored.origin.left_behind) == ("mat", ("the variables b, name",))


@each_version
@pytest.mark.parametrize("member", [None, "Problem.A"])
def test_a_problem_of_the_collection_gets_its_explicit_zeros_back(save, member):
    stored = read(save(PROBLEM), member=member)
    assert_holds(stored, REAL)
    zeros = stored.tuples.take(stored.tuples.values == 0)
    assert (zeros.rows.tolist(), zeros.cols.tolist()) == ([1, 2], [1, 3])
    assert (
        "Problem.aux.M" in stored.origin.left_behind[0]
        and "Zeros" not in stored.origin.left_behind[0]
    )


@each_version
def test_member_chooses_a_variable(save):
    content = save({"K": REAL, "S": {"M": COMPLEX}, "full": COMPLEX.toarray()})
    assert_holds(read(content, member="K"), REAL)
    assert_holds(read(content, member="S.M"), COMPLEX)
    assert_holds(read(content, member="full"), COMPLEX)
    assert_holds(read(zipped({"README": b"a", "m.mat": content}), member="S.M"), COMPLEX)
    with pytest.raises(InputError, match=r"2 matrices: K, S\.M; choose one with --member"):
        read(content)
    with pytest.raises(InputError, match=r"no matrix named 'M'; it holds K, S\.M, full"):
        read(content, member="M")
    with pytest.raises(InputError, match=r"no sparse matrix.*its dense ones: x"):
        read(save({"x": np.eye(2)}))


def test_files_from_matlab_itself_read_as_in_scipy():
    """SciPy installs them for its own tests. They have both byte orders, and narrowed numbers."""
    folder = Path(scipy.io.matlab.__file__).parent / "tests" / "data"
    paths = [path for path in folder.glob("*sparse*.mat") if "_4.2" not in path.name]
    if not paths:
        pytest.skip("this SciPy has no test files")
    for path in paths:
        (expected,) = filter(sparse.issparse, scipy.io.loadmat(path).values())
        assert np.array_equal(spbench.read(path).toarray(), expected.toarray()), path.name


@each_version
def test_a_row_outside_a_mat_files_matrix_is_refused(save):
    wrong = REAL.copy()
    wrong.indices[-1] = 3
    with pytest.raises(InputError, match=r"number 5 of the indices is 3, outside 0\.\.2"):
        read(save({"A": wrong}))


@pytest.mark.parametrize("save", [version_5, version_7])
def test_a_mat_file_that_is_cut_short_is_refused(save):
    content = save(PROBLEM)
    for length in range(len(content)):
        with pytest.raises(InputError):
            read(content[:length])


def test_a_changed_byte_in_a_compressed_variable_never_gives_another_matrix():
    content, refused = version_7({"A": REAL}), 0
    for position in range(128, len(content)):
        try:
            changed = content[:position] + bytes([content[position] ^ 4]) + content[position + 1 :]
            assert_holds(read(changed), REAL)
        except InputError:
            refused += 1
    assert refused > 50


def test_a_mat_file_that_declares_more_than_fits_is_refused():
    with h5py.File(buffer := io.BytesIO(version_73({"A": REAL})), "r+") as file:
        file["A/jc"][-1] = 2**50
    with pytest.raises(InputError, match=r"entries would need .* bytes"):
        read(buffer.getvalue())


def test_a_mat_file_of_version_4_is_read_and_one_that_is_cut_is_refused(spb, tmp_path):
    scipy.io.savemat(path := tmp_path / "old.mat", {"A": REAL, "b": [[0, 2]]}, format="4")
    assert (spbench.read(path) != REAL).nnz == 0
    assert spbench.read(path, member="b").toarray().tolist() == [[0, 2]]
    path.write_bytes(path.read_bytes()[:60])
    assert "not a whole .mat file" in spb("info", path, code=2).stderr


@pytest.mark.parametrize("flags", [[], ["--compress"]])
@pytest.mark.parametrize("kind", MATRICES)
def test_scipy_reads_the_mat_file_that_we_write(spb, tmp_path, kind, flags):
    sparse.save_npz(tmp_path / "m.npz", MATRICES[kind])
    spb("convert", tmp_path / "m.npz", tmp_path / "m.mat", *flags)
    found = scipy.io.loadmat(tmp_path / "m.mat")["A"]
    assert np.array_equal(found.toarray(), MATRICES[kind].toarray())


def test_a_matrix_too_tall_for_a_mat_file_leaves_no_output(spb, tmp_path):
    tall = "%%MatrixMarket matrix coordinate real general\n3000000000 1 1\n1 1 1\n"
    assert "at most 2 GiB" in spb("convert", "-", tmp_path / "m.mat", input=tall, code=2).stderr
    assert not list(tmp_path.iterdir())


def petsc_matrix(matrix, integer=">i4", value=None):
    csr = matrix.tocsr()
    integers = [1211216, *csr.shape, csr.nnz, *np.diff(csr.indptr), *csr.indices]
    values = csr.data.astype(value or csr.dtype.newbyteorder(">"))
    return np.array(integers, integer).tobytes() + values.tobytes()


def petsc_vector(length, integer=">i4", value=">f8"):
    return np.array([1211214, length], integer).tobytes() + np.ones(length, value).tobytes()


@pytest.mark.parametrize("integer", [">i4", ">i8"])
@pytest.mark.parametrize("value", [">f4", ">f8", ">c16"])
@pytest.mark.parametrize("vector_length", [None, *range(6)])
def test_petscs_widths_are_found_whatever_follows(integer, value, vector_length):
    """With some of these vectors, the file is as long as it would be with wider values."""
    expected = (COMPLEX if "c" in value else REAL).astype(value[1:])
    vector = b"" if vector_length is None else petsc_vector(vector_length, integer, value)
    for before in (b"", vector):
        stored = read(before + petsc_matrix(expected, integer) + vector)
        assert_holds(stored, expected)
    assert stored.origin.left_behind == (("2 vectors",) if vector else ())


def test_type_tells_petscs_single_complex_values_from_doubles(spb):
    content = petsc_matrix(COMPLEX, value=">c8")
    assert "1 1 1.5 -3\n" in spb("convert", "-", "-", "--type", "fc32", input=content).stdout


def test_member_chooses_among_petscs_matrices_by_number():
    dense = struct.pack(">4i", 1211216, 3, 4, -1) + REAL.toarray().astype(">f8").tobytes()
    content = gzip.compress(petsc_matrix(-REAL) + petsc_vector(3) + dense)
    assert_holds(read(content, member="1"), -REAL)
    assert_holds(read(content, member="2"), REAL)
    with pytest.raises(InputError, match="2 matrices: 1, 2; choose one with --member"):
        read(content)


@pytest.mark.parametrize(
    ("integers", "message"),
    [
        ([1211216, 1, 1], "ends within a header"),
        ([1211216, -1, 1, 0], "shape must be"),
        ([1211216, 1, 1, -2], "number of entries is -2"),
        ([1211216, 2**31 - 1, 1, 2**31 - 1], "cut short or damaged"),
        ([1211216, 1, 1, 1, 1, 1, 0, 0], r"indices is 1, outside 0\.\.0"),
        ([1211216, 1, 1, 1, 2, 0, 0, 0], "pointers go from 0 to 2"),
        ([1211216, 2, 1, 1, 2, -1, 0, 0, 0], "pointers descend"),
        ([1211214, 1, 0, 0], "holds no matrix"),
    ],
)
def test_a_bad_petsc_file_is_refused(integers, message):
    with pytest.raises(InputError, match=message):
        read(np.array(integers, ">i4").tobytes())


@pytest.mark.parametrize("kind", ["real", "complex", "empty"])
def test_we_write_petscs_layout(tmp_path, kind):
    spbench.write(tmp_path / "m.petsc", MATRICES[kind])
    assert (tmp_path / "m.petsc").read_bytes() == petsc_matrix(MATRICES[kind])


def test_a_matrix_too_wide_for_32_bits_gets_petscs_64(tmp_path):
    wide = sparse.csr_array(([1.0], ([0], [2**31])), (1, 2**31 + 1))
    spbench.write(tmp_path / "m.petsc", wide)
    assert (tmp_path / "m.petsc").read_bytes() == petsc_matrix(wide, ">i8")


def test_petscs_own_real_file_is_written_back_as_it_was(spb, shared, tmp_path):
    original = shared / "public/petsc/ns-real-int32-float64"
    spb("convert", original, tmp_path / "m.petsc")
    assert original.read_bytes().startswith((tmp_path / "m.petsc").read_bytes())


@pytest.mark.parametrize("output", ["m.mat", "m.mat --compress", "m.petsc"])
@pytest.mark.filterwarnings("ignore:took the values as fp64")
def test_a_large_matrix_with_explicit_zeros_comes_back(spb, tmp_path, output):
    name, *flags = output.split()
    rng = np.random.default_rng(1)
    matrix = sparse.csr_array((rng.random(300_000), rng.integers(20_000, size=(2, 300_000))))
    matrix.data[::1000] = 0
    sparse.save_npz(tmp_path / "m.npz", matrix, compressed=False)
    spb("convert", tmp_path / "m.npz", tmp_path / name, *flags)
    assert not (spbench.read(tmp_path / name) != matrix).nnz
    assert json.loads(spb("info", tmp_path / name, "--format", "json").stdout)["nnz"] == matrix.nnz
