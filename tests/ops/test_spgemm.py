"""spgemm, as a function and as a command."""

import json
import subprocess

import numpy as np
import pytest
from conftest import ROOT
from scipy import sparse

import spbench
from spbench.bench.suite.spec import read_suite
from spbench.core.errors import InputError
from spbench.core.matrix import Csr
from spbench.kernels.cpu import spgemm as kernel
from spbench.kernels.cpu.call import handle_for


def tuples(shape, count, dtype=float, seed=0):
    """Its real values have exact products in fp64, so SciPy's FMA on Arm changes no bit."""
    rng = np.random.default_rng(seed)
    values = rng.normal(size=count).astype(np.float32) + (
        1j * rng.normal(size=count) if np.dtype(dtype).kind == "c" else 0
    )
    places = [
        rng.integers(size, size=count).astype("i4" if size < 2**31 else "i8") for size in shape
    ]
    return sparse.coo_array((values.astype(dtype), places), shape)


def raw_csr(matrix):
    """With the columns in no order, and with the duplicates."""
    order = np.argsort(matrix.row, kind="stable")
    pointers = np.searchsorted(matrix.row[order], np.arange(matrix.shape[0] + 1))
    arrays = matrix.data[order], matrix.col[order], pointers.astype(matrix.col.dtype)
    return sparse.csr_array(arrays, matrix.shape)


def require_same(got, expected):
    expected.sort_indices()
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(got.indptr, expected.indptr)
    np.testing.assert_array_equal(got.indices, expected.indices)
    np.testing.assert_array_equal(got.data, expected.data)


SIZES = {
    "full rows": ((40, 30), 600, (30, 50), 900),
    "short rows": ((3000, 2000), 9000, (2000, 20_000), 8000),
    "rows of hundreds": ((300, 500), 6000, (500, 100_000), 20_000),
    "hashed": ((2000, 300), 6000, (300, 3_000_000), 3000),
    "hashed and long": ((4, 50), 100, (50, 5_000_000), 9000),
    "empty": ((5, 4), 0, (4, 3), 6),
}


@pytest.mark.parametrize("sizes", SIZES.values(), ids=SIZES)
@pytest.mark.parametrize("threads", [1, 7])
def test_the_bits_are_scipys_on_any_threads(isa, many_cores, sizes, threads):
    a, b = raw_csr(tuples(*sizes[:2])), raw_csr(tuples(*sizes[2:], seed=1))
    require_same(spbench.spgemm(a, b, threads=threads), a @ b)


@pytest.mark.parametrize("dtype", ["f4", "f8", "c8", "c16"])
@pytest.mark.parametrize("index", ["i4", "i8"])
def test_each_type_gives_the_dense_product(dtype, index):
    a, b = tuples((60, 70), 300, dtype), tuples((70, 3000), 400, dtype, seed=1).tocsr()
    b.indices, b.indptr = b.indices.astype(index), b.indptr.astype(index)
    c = spbench.spgemm(a, b)
    assert c.dtype == dtype
    np.testing.assert_allclose(c.toarray(), a.toarray() @ b.toarray(), atol=1e-5)


def test_a_mesh_gives_scipys_bits(isa):
    a = sparse.diags_array([1.5, -4.25, 1.0, 2.0], offsets=[-70, 0, 1, 70], shape=(9000, 9000))
    require_same(spbench.spgemm(a, a), a.tocsr() @ a.tocsr())


def test_entries_that_cancel_are_kept():
    c = spbench.spgemm(sparse.csr_array([[1, 1]]), sparse.csc_array([[1, 2], [-1, 3]]))
    assert (c.indices.tolist(), c.data.tolist(), c.dtype) == ([0, 1], [0, 5], np.float64)


@pytest.mark.parametrize("cols", [2**31 - 2, 2**50])
def test_a_very_wide_matrix_needs_no_slot_for_each_column(cols):
    a, b = tuples((200, 100), 900).tocsr(), tuples((100, cols), 2000, seed=1).tocsr()
    used, numbers = np.unique(b.indices, return_inverse=True)
    expected = a @ sparse.csr_array((b.data, numbers, b.indptr), (100, len(used)))
    expected.sort_indices()
    c = spbench.spgemm(a, b)
    np.testing.assert_array_equal(c.indices, used[expected.indices])
    np.testing.assert_array_equal(c.data, expected.data)


@pytest.mark.parametrize(
    ("side", "message"), [(3000, "with 9,000,000 entries, would need 108,000,000"), (10**6, "over")]
)
def test_a_product_too_large_for_memory_is_refused_with_its_size(monkeypatch, side, message):
    for module in ("spbench.core.machine", "spbench.kernels.cpu.spgemm"):
        monkeypatch.setattr(f"{module}.usable_bytes", lambda: 10**8)
    column = sparse.csr_array(np.ones((side, 1)))
    with pytest.raises(InputError, match=message):
        spbench.spgemm(column, column.T)


@pytest.mark.slow
def test_pointers_widen_past_two_to_the_31_entries(monkeypatch):
    """The columns and values would take 25 GB, so they get a stand-in."""
    side, shapes = 46_400, []
    ones, steps = np.ones(side), np.arange(side + 1, dtype=np.int32)
    a, b = (
        Csr((side, 1), steps, steps[1:] * 0, ones),
        Csr((1, side), steps[::side].copy(), steps[:-1], ones),
    )

    def empty(size, dtype, allocate=np.empty):
        shapes.append(size)
        return allocate(size if size <= side + 1 else 0, dtype)

    monkeypatch.setattr(kernel, "usable_bytes", lambda: 2**40)
    monkeypatch.setattr(kernel, "require_memory", lambda *_: None)
    monkeypatch.setattr(kernel, "_filler", lambda *_: lambda *_: 0)
    monkeypatch.setattr(kernel.np, "empty", empty)
    c, _ = kernel.multiply(a, b, handle_for(2))
    assert shapes[-1] == side**2 > 2**31
    np.testing.assert_array_equal(c.row_ptr, side * np.arange(side + 1))


def test_wrong_arguments_are_refused():
    a = tuples((5, 4), 9).tocsr()
    with pytest.raises(InputError, match="a has 4 columns, and b has 5 rows"):
        spbench.spgemm(a, a)
    with pytest.raises(InputError, match="spmv and spmm"):
        spbench.spgemm(a, np.ones((4, 2)))
    b = a.T.tocsr()
    b.indices[0] = 5
    with pytest.raises(InputError, match=r"col_idx\[0\] is 5"):
        spbench.spgemm(a, b)


def test_an_operator_multiplies_a_sparse_matrix():
    a, b = tuples((30, 30), 200, complex), tuples((30, 30), 90, seed=1).tocsr()
    operator, dense = spbench.operator(a), a.toarray()
    for ours, matrix in ((operator, dense), (operator.T, dense.T), (operator.H, dense.T.conj())):
        np.testing.assert_allclose((ours @ b).toarray(), matrix @ b, atol=1e-12)
    np.testing.assert_allclose((b @ operator).toarray(), b @ dense, atol=1e-12)


@pytest.mark.slow
@pytest.mark.parametrize("flags", ["", "--type fc32 --base 1 --index i64", "--ptr i64 --type fp32"])
def test_every_peer_verifies_even_where_entries_cancel(results, tmp_path, flags):
    matrix = tuples((40, 60), 700).tocsr().sign()
    spbench.write(tmp_path / "a.mtx", matrix)
    found = results("spgemm", tmp_path / "a.mtx", "--backend", "all", "--iters", 1, *flags.split())
    assert {"c", "scipy"} <= {each["backend"] for each in found if each["verified"]}
    assert {each["status"] for each in found} <= {"success", "not_implemented"}
    assert found[0]["matrix"]["nnz"] == matrix.nnz
    assert found[0]["product"]["nnz"] == (abs(matrix) @ abs(matrix).T).nnz > (matrix @ matrix.T).nnz


def test_the_command_takes_a_second_file_and_never_saves_over_it(spb, here):
    a, b = tuples((9, 7), 30).tocsr(), tuples((7, 11), 30, seed=1).tocsr()
    spbench.write("a.mtx", a), spbench.write("b.npz", b)
    spb("spgemm", "a.mtx", "--times", "b.npz", "--iters", 1, "--save", "c.mtx")
    require_same(spbench.read("c.mtx").tocsr(), a @ b)
    assert "b.npz" in spb("spgemm", "a.mtx", "--times", "b.npz", "--save", "b.npz", code=2).stderr
    assert "has 7 columns" in spb("spgemm", "a.mtx", "--times", "a.mtx", code=2).stderr


@pytest.mark.slow
def test_a_suite_runs_it_only_by_name_and_finds_b_beside_itself(spb, tmp_path):
    spbench.write(tmp_path / "a.mtx", tuples((9, 9), 30).tocsr())
    (suite := tmp_path / "suite.toml").write_text('matrices = ["a.mtx"]\nop = "all"')
    (tasks,) = read_suite(suite, {})
    assert "spgemm" not in {task.case.op for task in tasks}
    suite.write_text('matrices = ["a.mtx"]\nop = "spgemm"\ntimes = "a.mtx"\niters = 1')
    (found,) = json.loads(
        spb("suite", suite, "--json", tmp_path / "r.json", "--format", "json").stdout
    )["results"]
    assert (found["op"], found["verified"]) == ("spgemm", True)


def test_csrgemm_has_the_columns_of_rocsparse_bench(spb):
    lines = spb("-f", "csrgemm", "-m", 300, "-k", 200, "-n", 100, "-v", 1).stdout.splitlines()
    cells = dict(zip(lines[-2].split(), lines[-1].split(), strict=True))
    assert " ".join(cells).startswith(
        "transA transB M N K nnz_A nnz_B nnz_C nnz_D alpha beta GFlop/s"
    )
    assert [cells[name] for name in ("M", "N", "K", "nnz_B", "verified")] == [
        "300",
        "100",
        "200",
        "400",
        "yes",
    ]
    assert "--alpha must be 1" in spb("-f", "csrgemm", "--alpha", 2, code=2).stderr


C_PLUGIN = """
#include <spbench.h>
#include <string.h>
const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;
SPBENCH_EXPORT spbench_status spbench_plugin_spgemm(spbench_problem *p) {
    if (p->base || p->ptr_bytes != 4 || strcmp(p->second.type, "fp64"))
        return spbench_status_not_implemented;
    const int *a_ptr = p->input.row_ptr, *a_col = p->input.col_idx;
    const int *b_ptr = p->second.row_ptr, *b_col = p->second.col_idx;
    const double *a = p->input.values, *b = p->second.values;
    int *c_ptr = p->output.row_ptr, *c_col = p->output.col_idx, count = c_ptr[0] = 0;
    for (int i = 0; i < p->rows; c_ptr[++i] = count) {
        for (int j = 0; j < p->second_cols; j++) {
            double sum = 0;
            int terms = 0;
            for (int k = a_ptr[i]; k < a_ptr[i + 1]; k++)
                for (int t = b_ptr[a_col[k]]; t < b_ptr[a_col[k] + 1]; t++)
                    if (b_col[t] == j)
                        sum += a[k] * b[t], terms++;
            if (terms)
                c_col[count] = j, ((double *)p->output.values)[count++] = sum * FACTOR;
        }
    }
    return spbench_status_success;
}
"""


@pytest.mark.slow
@pytest.mark.parametrize(("factor", "code"), [("1", 0), ("1.000001", 1)])
def test_a_plugin_in_c_gets_b_and_is_verified(spb, here, factor, code):
    (here / "mine.c").write_text(C_PLUGIN)
    flags = "-shared", "-fPIC", f"-DFACTOR={factor}", f"-I{ROOT}/csrc/include"
    subprocess.run(["cc", "mine.c", "-o", "mine.so", *flags], check=True)
    inputs = "--gen", "uniform:20,30,90", "--times-gen", "uniform:30,40,90"
    spb("spgemm", *inputs, "--plugin", "mine=mine.so", "--iters", 1, code=code)
