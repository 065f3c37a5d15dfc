"""spmv on the GPUs, and its peers there against stand-ins for their libraries."""

import gc
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pytest
from emulation import EMULATED_32, EMULATED_64
from engines import GPU_ENGINES, Engine, skip_unless_available
from scipy import sparse

import spbench
from spbench.bench.problems.options import Variant
from spbench.bench.problems.product import Operands, ProductProblem
from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.algebra import builtin_monoid
from spbench.core.errors import UnavailableError, UnsupportedError
from spbench.core.matrix import WIDTH_PAIRS, Csr
from spbench.core.types import TYPES
from spbench.kernels.backends import BACKENDS
from spbench.kernels.gpu.row_sums import PIECE
from spbench.kernels.job import Settings
from spbench.kernels.peers import cusparse, cusparse_spmv, rocsparse

on_gpus = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)
NARROW, MIXED, WIDE = WIDTH_PAIRS
LENGTHS = {
    "no rows": [],
    "no entries": [0] * 2000,
    "rows at the edges of pieces": [PIECE - 1, PIECE, 2 * PIECE, 2 * PIECE + 1, 0, 3 * PIECE],
    "rows at the limits of a lane and a wavefront": [1] * 900 + [16, 17, 128, 129, 32, 33] * 3,
    "rows that fill wavefronts": [6] * 300 + [7 * 32 - 1] * 9 + [7 * 64] * 9,
    "short rows": np.arange(1500) % 11,
    "huge rows among empty ones": [0] * 4000 + [34 * PIECE, 3, 33 * PIECE] + [0] * 4000 + [1, 0],
}
VARIED = [0, 5 * PIECE, *np.arange(400) % 23, 0, 0, 700]


def matrix_with(lengths, type_name="fp64", widths=NARROW, base=0, cols=97):
    """Its values are small integers, so that with such an x every sum is exact."""
    rng, dtype = np.random.default_rng(0), TYPES[type_name].dtype
    row_ptr = np.cumsum([0, *lengths])
    values = rng.integers(1, 4, row_ptr[-1]).astype(dtype)
    if dtype.kind == "c":
        values.imag = rng.integers(-3, 4, len(values))
    matrix = Csr((len(lengths), cols), row_ptr, rng.integers(cols, size=len(values)), values)
    return matrix.reindexed(widths, base)


def problem_with(matrix, alpha=1, beta=0, layout="csr"):
    return ProductProblem(Operands(matrix, alpha, beta), Variant(layout, 2 * (layout == "bsr")))


def as_scipy(matrix):
    return sparse.csr_array((matrix.values, matrix.col_idx, matrix.row_ptr), matrix.shape)


def require_exact_product(engine, lengths, alpha, beta):
    matrix = matrix_with(lengths)
    problem = problem_with(matrix, alpha, beta)
    inputs = problem.arguments.inputs
    inputs["x"] = np.arange(1.0, 98)
    expected = alpha * (as_scipy(matrix) @ inputs["x"]) + beta * inputs.get("y", 0)
    assert np.array_equal(engine.run(problem)["y"], expected)


@on_gpus
@pytest.mark.parametrize("name", LENGTHS)
@pytest.mark.parametrize(("alpha", "beta"), [(1, 0), (-2, 0.5)])
def test_each_shape_gives_scipys_product(engine, name, alpha, beta):
    require_exact_product(engine, LENGTHS[name], alpha, beta)


@on_gpus
def test_a_row_can_have_more_pieces_than_a_block_has_threads(engine):
    require_exact_product(engine, [2, 260 * PIECE, 2], 1, 1)


@on_gpus
@pytest.mark.parametrize(
    ("type_name", "widths", "base", "alpha", "beta"),
    [("fp32", MIXED, 1, 2.5, 0), ("fc32", NARROW, 1, 1, 1j), ("fc64", WIDE, 0, 2 - 1j, 0.5)],
)
def test_types_widths_and_bases(engine, type_name, widths, base, alpha, beta):
    problem = problem_with(matrix_with(VARIED, type_name, widths, base), alpha, beta)
    problem.check(engine.run(problem), strict=True)


@on_gpus
def test_each_fetch_starts_from_the_given_y_and_has_the_same_bits(engine):
    matrix = matrix_with(VARIED)
    problem = problem_with(replace(matrix, values=matrix.values / 7), 0.3, 2)
    job = engine.job(problem)
    first = job.fetch()
    problem.check(first, strict=True)
    assert job.fetch()["y"].tobytes() == first["y"].tobytes()
    job.run(2)
    assert job.fetch()["y"].tobytes() == first["y"].tobytes()


@on_gpus
def test_the_function_keeps_an_infinity_in_its_rows(engine):
    matrix, x = as_scipy(matrix_with(VARIED)), np.ones(97)
    x[5] = np.inf
    y = np.full(len(VARIED), np.nan)
    assert spbench.spmv(matrix, x, out=y, backend=engine.backend) is y
    assert np.array_equal(y, matrix @ x)
    with pytest.raises(UnsupportedError, match="takes the layout csr, and not ell"):
        spbench.spmv(spbench.csr2ell(matrix), x, backend=engine.backend)


@pytest.fixture
def emulated_gpus(monkeypatch):
    """The emulators stand for cuda and hip, and their libraries for the peers'."""
    libraries = {}
    for module, name, emulated in (
        (cusparse_spmv, "cuda", EMULATED_32),
        (rocsparse, "hip", EMULATED_64),
    ):
        backend = replace(emulated, name=name, device_owner=name)
        stand_in = module.ffi.dlopen(module.ffi.cast("void *", backend.library._handle))
        monkeypatch.setitem(BACKENDS, name, backend)
        monkeypatch.setattr(module, name.upper(), backend.implementation)
        monkeypatch.setattr(module, "_library", lambda stand_in=stand_in: stand_in)
        libraries[name] = backend.library
    monkeypatch.setattr(cusparse.CUSPARSE, "probe", lambda _: "stand-in")
    return {"cusparse": libraries["cuda"], "rocsparse": libraries["hip"]}


@pytest.mark.usefixtures("emulated_gpus")
def test_an_emulated_gpu_declines_the_other_layouts(spb, results):
    words = "spmv", "--gen=laplace2d:9", "--backend=cuda", "--iters=1"
    csr, *others = results(*words, "--layout=all")
    assert csr["verified"]
    assert csr["kernel"]["name"] == "spmv_csr_fp64_i32_i32"
    assert [result["status"] for result in others] == ["not_implemented"] * 4
    assert "takes the layout csr, and not ell" in spb(*words, "--layout=ell", code=3).stderr


@pytest.mark.usefixtures("emulated_gpus")
@pytest.mark.parametrize("function", ["csrmv", "coomv", "ellmv", "bsrmv"])
def test_an_emulated_gpu_is_the_default_only_for_its_layout(spb, function):
    run = spb("-f", function, "-r", "d", "-v", "1", "-i", "1")
    assert ("emulator" in run.stdout) == (function == "csrmv")
    assert ("the CPU is timed" in run.stderr) == (function != "csrmv")


@pytest.mark.parametrize("peer", ["cusparse", "rocsparse"])
@pytest.mark.parametrize("layout", ["csr", "optimized"])
@pytest.mark.parametrize(
    ("type_name", "base", "alpha", "beta"),
    [("fp32", 0, 1, 0), ("fp64", 1, -2, 0.5), ("fc32", 1, 1j, 0), ("fc64", 0, 2, 1 - 1j)],
)
def test_an_emulated_peer_analyses_only_for_its_own_layout(
    emulated_gpus, peer, layout, type_name, base, alpha, beta
):
    library = emulated_gpus[peer]
    problem = problem_with(matrix_with(VARIED, type_name, NARROW, base), alpha, beta, layout)
    job = Engine(peer).job(problem)
    job.run(2)
    products = library.analysed_product_count()
    problem.check(job.fetch(), strict=True)
    assert library.analysed_product_count() - products == (layout == "optimized")
    assert (job.run_conversion is not None) == (layout == "optimized")


@pytest.mark.parametrize(("ours", "peer"), [("cuda", "cusparse"), ("hip", "rocsparse")])
def test_an_emulated_peers_analysis_is_timed_as_a_conversion(emulated_gpus, results, ours, peer):
    found = results("spmv", "--gen=laplace2d:9", f"--backend={ours},{peer}", "--iters=2")
    assert [(result["backend"], result["params"]["layout"]) for result in found] == [
        (ours, "csr"),
        (peer, "csr"),
        (peer, "optimized"),
    ]
    assert all(result["verified"] for result in found)
    assert [result["convert_seconds"] > 0 for result in found] == [False, False, True]
    gc.collect()
    assert emulated_gpus[peer].descriptor_count() == 0


@pytest.mark.usefixtures("emulated_gpus")
def test_the_widths_that_the_emulated_peers_take():
    wide = problem_with(matrix_with(VARIED, widths=WIDE))
    wide.check(Engine("cusparse").run(wide), strict=True)
    with pytest.raises(UnsupportedError, match="32-bit indices only"):
        Engine("rocsparse").run(wide)
    with pytest.raises(UnsupportedError, match="of one width only"):
        Engine("cusparse").run(problem_with(matrix_with(VARIED, widths=MIXED)))


@pytest.mark.usefixtures("emulated_gpus")
def test_without_nvcc_emulated_cusparse_still_sums_rows(monkeypatch):
    monkeypatch.setattr("spbench.kernels.compiler.nvcc.find_nvcc", lambda: None)
    monkeypatch.setattr(cusparse, "CUDA", cusparse_spmv.CUDA)
    monoid = builtin_monoid("plus", TYPES["fc32"])
    problem = ReduceProblem(matrix_with(VARIED, "fc32"), monoid, "rows")
    job = Engine("cusparse").job(problem)
    assert job.kernel.name.startswith("cusparseSpMV")
    problem.check(job.fetch(), strict=True)


@pytest.mark.usefixtures("emulated_gpus")
@pytest.mark.parametrize("type_name", ["fp32", "fc64"])
def test_emulated_cusparse_sums_rows_by_a_product_with_ones(monkeypatch, type_name):
    matrix, value_type = matrix_with(VARIED, type_name, base=1), TYPES[type_name]
    problem = ReduceProblem(matrix, builtin_monoid("plus", value_type), "rows")
    monkeypatch.setattr(cusparse, "CUDA", cusparse_spmv.CUDA)
    monkeypatch.setattr(cusparse.cub, "rows_job", Mock(side_effect=UnavailableError("no nvcc")))
    job = Engine("cusparse").job(problem)
    assert job.kernel.name.startswith("cusparseSpMV")
    problem.check(job.fetch(), strict=True)
    for declined, reason in [
        (ReduceProblem(matrix, builtin_monoid("times", value_type), "rows"), "only sums rows"),
        (
            ReduceProblem(replace(matrix, shape=(len(VARIED), 2**30)), problem.monoid, "rows"),
            "ones",
        ),
    ]:
        with pytest.raises(UnsupportedError, match=reason):
            cusparse_spmv.row_sums_job(declined, Settings())


@pytest.mark.parametrize(("ours", "peer"), [("cuda", "cusparse"), ("hip", "rocsparse")])
@pytest.mark.parametrize("flags", ["--type=fp32", "--type=fc64 --base=1 --alpha=2 --beta=0.5"])
def test_a_real_gpu_and_its_peer_verify(results, ours, peer, flags):
    skip_unless_available(peer)
    found = results(
        "spmv", "--gen=rmat:14", f"--backend={ours},{peer}", *flags.split(), "--iters=2"
    )
    assert [result["verified"] for result in found] == [True] * 3
