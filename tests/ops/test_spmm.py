import numpy as np
import pytest
from engines import can_run
from scipy import sparse

import spbench
from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.core.errors import InputError, WrongResultError
from spbench.core.matrix import Coo
from spbench.ops.layouts import TYPE_NAMES


def block(rows, columns, dtype=np.float64):
    return np.random.default_rng(4).integers(-3, 4, (rows, columns)).astype(dtype)


def uneven(dtype=np.float64):
    """Empty rows, short ones, and one that several tasks share. All sums are exact."""
    rng = np.random.default_rng(5)
    rows = np.repeat(np.arange(3000), np.r_[0, 20_000, np.arange(2998) % 11])
    values = rng.integers(1, 4, len(rows)) * (1 + 2j if np.dtype(dtype).kind == "c" else 1)
    places = rows, rng.integers(0, 30_000, len(rows))
    return sparse.csr_array((values.astype(dtype), places), (3000, 30_000))


@pytest.mark.slow
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.complex64])
@pytest.mark.parametrize("columns", [0, 1, 2, 3, 4, 7, 8, 16, 31, 64, 127])
@pytest.mark.parametrize("transposed", [False, True])
def test_every_width_gives_scipys_product(dtype, columns, transposed, isa):
    matrix = uneven(dtype).T if transposed else uneven(dtype)
    x, y = (block(size, columns, dtype) for size in matrix.shape[::-1])
    product = spbench.spmm(matrix, x)
    assert product.dtype == dtype
    assert np.array_equal(product, matrix @ x)
    expected = 2 * product - y / 2
    assert spbench.spmm(matrix, x, alpha=2, beta=-0.5, out=y) is y
    assert np.array_equal(y, expected)


@pytest.mark.slow
@pytest.mark.parametrize("columns", [5, 8, 70])
@pytest.mark.parametrize("transposed", [False, True])
def test_the_bits_depend_on_neither_threads_nor_instructions(
    columns, transposed, isa, many_cores, monkeypatch
):
    matrix = uneven().T / 7 if transposed else uneven() / 7
    x = np.random.default_rng(6).standard_normal((matrix.shape[1], columns))
    products = [spbench.spmm(matrix, x, threads=threads) for threads in (2, 3, 16)]
    monkeypatch.setenv("SPBENCH_ISA", "portable")
    alone = spbench.spmm(matrix, x, threads=1)
    assert all(product.tobytes() == alone.tobytes() for product in products)


@pytest.mark.parametrize("layout", ["csr", "csc", "coo", "bsr", "lil"])
@pytest.mark.parametrize("shape", [(6, 4), (0, 4), (6, 0)])
def test_any_matrix_and_any_block(layout, shape):
    dense, x = block(*shape, np.int16), block(shape[1], 6, np.int64)
    matrix = sparse.coo_array(dense).asformat(layout)
    for given in (x, np.asfortranarray(x), x[:, ::2]):
        out = np.full((shape[0], given.shape[1]), np.nan)
        assert np.array_equal(spbench.spmm(matrix, given, out=out), dense @ given)


def test_wrong_arguments_are_refused():
    matrix, x = sparse.eye_array(3, format="csr"), np.ones((3, 2))
    for keywords, message in [
        ({"x": x[:, 0]}, r"shape \(3, K\), and has \(3,\)"),
        ({"x": x.T}, r"and has \(2, 3\)"),
        ({"x": matrix}, "and is sparse"),
        ({"x": x, "beta": 1}, "needs y"),
        ({"x": x, "out": x}, "apart from x"),
        ({"x": x, "out": np.ones((2, 3))}, "3 by 2 elements"),
        ({"x": x, "out": np.ones((2, 3)).T}, "contiguous"),
    ]:
        with pytest.raises(InputError, match=message):
            spbench.spmm(matrix, **keywords)
    matrix.indices[1] = 3
    with pytest.raises(InputError, match=r"col_idx\[1\]"):
        spbench.spmm(matrix, x)


@pytest.mark.parametrize("backend", ["scipy", "graphblas", "mkl"])
def test_the_function_runs_on_a_peer(backend):
    if not can_run(backend):
        pytest.skip(f"{backend} cannot run here")
    matrix, x, y = uneven(), block(30_000, 3), np.ones((3000, 3))
    spbench.spmm(matrix, x, beta=1, out=y, backend=backend)
    assert np.array_equal(y, matrix @ x + 1)


@pytest.mark.slow
@pytest.mark.parametrize("value_type", TYPE_NAMES)
@pytest.mark.parametrize(
    "flags", ["--nrhs=8", "--transpose --index=i64 --beta=1", "--nrhs=1 --ptr=i64 --base=1"]
)
def test_every_kernel_and_peer_is_verified(results, value_type, flags):
    words = "--gen=uniform:70,110,900", f"--type={value_type}", "--backend=all", "--iters=1"
    found = results("spmm", *words, *flags.split())
    verified = {result["backend"] for result in found if result["verified"]}
    assert verified == set(filter(can_run, ["c", "scipy", "graphblas", "mkl"]))


def test_the_oracle_names_the_wrong_column():
    tuples = Coo((2, 2), np.arange(2), np.arange(2), np.ones(2))
    problem = operation("spmm").make(Operand(tuples, "a"), Options(own={"nrhs": 3}))
    y = problem.arguments.inputs["x"].copy()
    problem.check({"y": y}, True)
    y[5] += 1e-9
    with pytest.raises(WrongResultError, match=r"column 2 of y.*row 1"):
        problem.check({"y": y}, True)


@pytest.mark.slow
def test_a_plugin_multiplies_blocks_and_declines_the_transpose(results):
    words = "spmm", "--gen=laplace2d:20", "--plugin=mine=examples/plugins/kernels.py", "--iters=2"
    assert results(*words, "--nrhs=3", "--beta=2")[0]["verified"]
    assert results(*words, "--transpose", code=3)[0]["status"] == "not_implemented"


@pytest.mark.parametrize(("letter", "sizes"), [("N", "NT 280 200"), ("T", "T 200 280")])
def test_rocsparses_csrmm(spb, letter, sizes):
    words = [
        "-f",
        "csrmm",
        "-m",
        "50",
        "-k",
        "70",
        "-n",
        "4",
        "-z",
        "90",
        "-v",
        "1",
        "--backend",
        "c",
        "--transposeA",
    ]
    *_, headings, cells = spb(*words, letter).stdout.splitlines()
    row = dict(zip(headings.split(), cells.split(), strict=True))
    assert [row[name] for name in ("M", "N", "K", "nnz_A")] == ["50", "4", "70", "90"]
    assert [row[name] for name in ("transA", "nnz_B", "nnz_C")] == sizes.split()
    assert (row["function"], row["verified"]) == ("csrmm", "yes")
    assert "csrmv and csrmm" in spb("-f", "ellmv", "--transposeA", "T", code=2).stderr
