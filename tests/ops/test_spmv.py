import json
import pickle
from dataclasses import replace

import numpy as np
import pytest
from engines import can_run
from scipy import sparse

import spbench
from spbench.bench.problems import operation
from spbench.bench.problems.operand import Operand
from spbench.bench.problems.options import Options
from spbench.bench.timing.payoff import break_even
from spbench.core.errors import InputError, WrongResultError
from spbench.core.matrix import Coo
from spbench.ops.layouts import LAYOUTS, TYPE_NAMES

FORMS = {
    "csr": lambda matrix: matrix,
    "coo": lambda matrix: matrix.tocoo(),
    "ell": spbench.csr2ell,
    "bsr": lambda matrix: spbench.csr2bsr(matrix, 2),
    "bsr10": lambda matrix: spbench.csr2bsr(matrix, 10),
    "sell": spbench.csr2sell,
    "csc": lambda matrix: matrix.tocsc(),
}


def with_row_lengths(lengths, cols, dtype=np.float64):
    """Its values are small integers, so that every order of additions gives the same sum."""
    rng = np.random.default_rng(1)
    rows = np.repeat(np.arange(len(lengths)), lengths)
    places = rows, rng.integers(0, max(cols, 1), len(rows))
    values = rng.integers(1, 4, len(rows)).astype(dtype)
    return sparse.csr_array((values, places), (len(lengths), cols))


MATRICES = {
    "no rows": with_row_lengths(np.zeros(0, int), 10),
    "no columns": with_row_lengths(np.zeros(10, int), 0),
    "many empty rows": with_row_lengths([0] * 30_000 + [5] * 10 + [0] * 30_000, 20),
    "long rows": with_row_lengths([0, 70_000, 3, 0, 30_000, 25_000, 1, 0, 0, 50_000], 200_000),
    "scattered": with_row_lengths(np.arange(40_000) % 19, 100_000),
    "narrow": with_row_lengths(np.arange(9000) % 90, 700),
    "banded": sparse.csr_array(sparse.diags([1.0, 2, 3], [-9, 0, 1], (40_000, 40_000))),
}


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", MATRICES)
def test_each_layout_gives_scipys_product(name, form, isa):
    matrix = MATRICES[name]
    x, y = (np.arange(size) % 7 - 3.0 for size in matrix.shape[::-1])
    converted = FORMS[form](matrix)
    assert np.array_equal(spbench.spmv(converted, x), matrix @ x)
    expected = 2 * (matrix @ x) - y / 2
    assert spbench.spmv(converted, x, alpha=2, beta=-0.5, out=y) is y
    assert np.array_equal(y, expected)


@pytest.mark.slow
@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["long rows", "scattered"])
def test_the_bits_depend_on_neither_threads_nor_instructions(name, form, isa, monkeypatch):
    matrix = FORMS[form](MATRICES[name] / 7)
    x = np.random.default_rng(2).standard_normal(MATRICES[name].shape[1])
    products = [spbench.spmv(matrix, x, threads=threads) for threads in (2, 3, 16)]
    monkeypatch.setenv("SPBENCH_ISA", "portable")
    alone = spbench.spmv(matrix, x, threads=1)
    assert all(product.tobytes() == alone.tobytes() for product in products)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["long rows", "scattered", "banded"])
def test_padding_does_not_turn_infinity_into_nan(name, form):
    matrix = MATRICES[name]
    x = np.ones(matrix.shape[1])
    x[::11] = x[-1] = np.inf
    y = np.full(matrix.shape[0], np.nan)
    assert np.array_equal(spbench.spmv(FORMS[form](matrix), x, out=y), matrix @ x)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stored", "x_type", "alpha", "expected"),
    [
        (np.float32, np.float32, 2.5, np.float32),
        (np.float32, np.float64, 1, np.float64),
        (np.int32, np.int64, 1, np.float64),
        (np.float32, np.float32, 1j, np.complex64),
        (np.complex128, np.float32, 1, np.complex128),
    ],
)
def test_the_type_of_the_product(stored, x_type, alpha, expected):
    matrix, x = with_row_lengths([3, 0, 20], 9, stored), np.arange(18).astype(x_type)[::2]
    y = spbench.spmv(matrix, x, alpha=alpha)
    assert y.dtype == expected
    assert np.array_equal(y, alpha * (matrix @ x))


def test_wrong_arguments_are_refused():
    matrix, x = MATRICES["banded"].copy(), np.ones(40_000)
    for keywords, message in [
        ({"x": x[1:]}, "x must have the shape"),
        ({"x": x, "beta": 1}, "needs y"),
        ({"x": x, "out": x}, "apart from x"),
        ({"x": x, "out": x.astype(np.float32)}, "of float64"),
        ({"x": x, "alpha": "2"}, "alpha must be a number"),
    ]:
        with pytest.raises(InputError, match=message):
            spbench.spmv(matrix, **keywords)
    for column in (-1, 40_000):
        matrix.indices[70_000] = column
        with pytest.raises(InputError, match=r"col_idx\[70000\]"):
            spbench.spmv(matrix, x)


@pytest.mark.parametrize("value_type", ["int8", *TYPE_NAMES])
@pytest.mark.parametrize("index", ["i32", "i64"])
def test_the_runs_of_a_stencil_are_found_in_every_type(results, value_type, index):
    flags = f"--type={value_type}", f"--index={index}", "--iters=1"
    assert results("csr2sell", "--gen=laplace2d:140", *flags)[0]["verified"]


def test_sliced_ell_from_elsewhere_is_checked():
    matrix, x = MATRICES["banded"], np.ones(40_000)
    sell = spbench.csr2sell(matrix)
    for copy in (replace(sell, values=sell.values.copy()), pickle.loads(pickle.dumps(sell))):
        assert np.array_equal(spbench.spmv(copy, x), matrix @ x)
    with pytest.raises(InputError, match="not sliced ELL"):
        spbench.spmv(replace(sell, col_runs=sell.col_runs + 5), x)


@pytest.mark.slow
@pytest.mark.parametrize("value_type", TYPE_NAMES)
@pytest.mark.parametrize("widths", ["--index=i32", "--ptr=i64", "--index=i64"])
@pytest.mark.parametrize("base", [0, 1])
def test_every_kernel_and_peer_is_verified(results, value_type, widths, base):
    flags = f"--type={value_type}", widths, f"--base={base}", "--block-dim=3", "--iters=1"
    scalars = ("--alpha=-2.5", "--beta=0.5") if base else ()
    found = results("spmv", "--gen=laplace2d:13", "--layout=all", "--backend=all", *flags, *scalars)
    assert all(result["verified"] for result in found if result["status"] != "not_implemented")
    ours = [result for result in found if result["backend"] == "c" and result["verified"]]
    assert [result["params"]["layout"] for result in ours] == list(LAYOUTS)[:-1]


@pytest.mark.slow
@pytest.mark.parametrize("value_type", TYPE_NAMES)
@pytest.mark.parametrize("flags", ["--index=i32", "--ptr=i64 --base=1 --alpha=-2.5 --beta=0.5"])
def test_every_layout_and_peer_multiplies_by_the_transpose(results, value_type, flags):
    words = "--gen=uniform:70,110,900", "--transpose", "--layout=all", f"--type={value_type}"
    found = results("spmv", *words, *flags.split(), "--backend=all", "--iters=1")
    assert all(result["verified"] for result in found if result["status"] != "not_implemented")
    assert all(result["params"]["transpose"] is True for result in found)
    ours = [result for result in found if result["backend"] == "c" and result["verified"]]
    assert [result["params"]["layout"] for result in ours] == list(LAYOUTS)
    assert [result["kernel"]["name"][:8] for result in ours[::5]] == ["spmv_csc", "spmv_csr"]


def test_defaults_stay_out_of_the_params(results):
    (found,) = results("spmv", "--gen=laplace2d:5", "--reorder=NONE", "--iters=1")
    assert list(found["params"]) == [
        "layout",
        "alpha",
        "beta",
        "type",
        "index",
        "ptr",
        "base",
        "cold",
    ]


@pytest.mark.parametrize("name", MATRICES)
def test_the_transpose_is_right_and_has_the_same_bits_on_any_threads(name, isa, many_cores):
    matrix = (MATRICES[name] / 7).T
    x = np.random.default_rng(3).standard_normal(matrix.shape[1])
    products = [spbench.spmv(matrix, x, threads=threads) for threads in (1, 2, 7, 64)]
    np.testing.assert_allclose(products[0], matrix @ x, atol=1e-11)
    assert len({product.tobytes() for product in products}) == 1


@pytest.mark.parametrize("row", [-1, 40_000])
def test_a_row_outside_csc_is_refused(row):
    matrix = MATRICES["banded"].tocsc()
    matrix.indices[70_000] = row
    for function, x in ((spbench.spmv, np.ones(40_000)), (spbench.spmm, np.ones((40_000, 3)))):
        with pytest.raises(InputError, match=r"row_idx\[70000\]"):
            function(matrix, x)


def test_the_oracle_notices_one_missing_term():
    places = np.arange(50)
    tuples = Coo((2, 50), np.ones(50, int), places, np.ones(50, np.float32))
    problem = operation("spmv").make(Operand(tuples, "a"), Options())
    x = problem.arguments.inputs["x"]
    problem.check({"y": np.array([0, x.sum()], np.float32)}, True)
    with pytest.raises(WrongResultError, match="at row 1"):
        problem.check({"y": np.array([0, x[1:].sum()], np.float32)}, True)


def test_break_even_is_the_first_count_at_which_converting_is_no_slower():
    assert break_even(10, 5, 2) == 4
    assert break_even(10, 5, 5) is None


def test_the_table_of_layouts(spb, tmp_path):
    flags = "--layout=all", "--iters=7", "--json", tmp_path / "r.json"
    heading, *rows, sentence = spb("spmv", "--mtx=matrices/poisson.mtx", *flags).stdout.splitlines()
    assert {"layout", "bytes", "padding", "convert", "median", "break-even"} < set(heading.split())
    found = json.loads((tmp_path / "r.json").read_text())["results"]
    csr, *others = found
    assert (csr["layout_bytes"], csr["convert_seconds"], len(rows)) == (145 * 4 + 672 * 12, 0, 5)
    for result in others:
        medians = csr["seconds"]["median"], result["seconds"]["median"]
        assert result["break_even"] == break_even(result["convert_seconds"], *medians)
    best = min(found, key=lambda result: result["seconds"]["median"])
    assert f"{best['params']['layout']}{best['params'].get('block_dim', '')} is fastest" in sentence


def test_a_layout_that_would_not_fit_is_skipped(results):
    csr, ell = results("spmv", "--gen=heavy:400000,400000,400000", "--layout=csr,ell", "--iters=1")
    assert csr["verified"]
    assert ell["status"] == "not_implemented"
    assert "would need" in ell["message"]


def test_a_gate_pairs_each_layout_with_the_baselines_own(results):
    flags = "--layout=csr,coo", "--backend=c", "--baseline=scipy", "--fail-above=100000%"
    found = results("spmv", "--gen=laplace2d:20", *flags, "--iters=20")
    judged = [(result["backend"], result["params"]["layout"]) for result in found if result["gate"]]
    assert judged == [("c", "csr"), ("c", "coo")]


def test_a_plugin_starts_from_the_given_y(results):
    plugin = "--plugin=mine=examples/plugins/kernels.py"
    assert results("spmv", "--gen=laplace2d:20", plugin, "--beta=2", "--iters=3")[0]["verified"]


@pytest.mark.slow
def test_a_suite_sweeps_layouts(spb, tmp_path):
    text = (
        'op = "spmv"\nmatrices = "laplace2d:9"\nlayout = ["ell", "csr,sell"]\nbeta = 0.5\niters = 1'
    )
    (tmp_path / "s.toml").write_text(text)
    spb("suite", tmp_path / "s.toml", "--json", tmp_path / "r.json")
    spb("report", tmp_path / "r.json", "-o", tmp_path / "r.html")
    found = json.loads((tmp_path / "r.json").read_text())["results"]
    assert sorted(result["params"]["layout"] for result in found) == ["csr", "ell", "sell"]
    assert all(result["verified"] and result["convert_seconds"] is not None for result in found)


@pytest.mark.parametrize("backend", ["scipy", "graphblas", "mkl"])
def test_the_function_runs_on_a_peer(backend):
    if not can_run(backend):
        pytest.skip(f"{backend} cannot run here")
    matrix, x, y = MATRICES["scattered"], np.arange(100_000.0), np.ones(40_000)
    spbench.spmv(matrix, x, beta=1, out=y, backend=backend)
    assert np.array_equal(y, matrix @ x + 1)


def test_y_is_not_saved_over_the_matrix(spb, tmp_path):
    path = tmp_path / "m.mtx"
    spbench.write(path, sparse.eye_array(3))
    assert "would replace the input" in spb("spmv", "--mtx", path, "--save", path, code=2).stderr
    assert spbench.read(path).shape == (3, 3)


def test_a_complex_matrix_is_told_the_types_that_hold_it(spb, tmp_path):
    spbench.write(tmp_path / "m.mtx", sparse.eye_array(3) * 1j)
    error = spb("spmv", "--mtx", tmp_path / "m.mtx", "--type=fp64", code=2).stderr
    assert "needs --type fc32 or fc64" in error


def test_odd_factors_and_vectors():
    matrix, x = sparse.eye_array(2, format="csr"), np.ones(2)
    assert spbench.spmv(matrix, x, alpha=np.array(2.0)).tolist() == [2, 2]
    for arguments, message in [
        ({"x": x, "alpha": 10**400}, "alpha is beyond the range"),
        ({"x": [1, [2]]}, "is ragged"),
        ({"x": x, "out": np.zeros(4)[::2]}, "contiguous, aligned and writable$"),
    ]:
        with pytest.raises(InputError, match=message):
            spbench.spmv(matrix, **arguments)


def test_csv_has_the_cost_of_a_layout_and_one_sample_names_no_sure_winner(spb):
    words = "spmv", "--gen=laplace2d:9", "--layout=csr,ell", "--iters=1"
    assert "too few samples" in spb(*words).stdout
    assert ",convert_seconds,break_even,break_even_low," in spb(*words, "--format=csv").stdout
