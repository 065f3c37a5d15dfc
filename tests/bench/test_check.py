"""`spbench check` finds each planted fault, and passes correct kernels."""

import shlex
import subprocess

import pytest
from click.testing import CliRunner
from conftest import ROOT

import spbench
from spbench.cli.main import main
from spbench.core.operations import OPERATIONS

EXAMPLES = ROOT / "examples/plugins"
STORE = "row_idx[k - base] = row + base;"
END = "int32_t *row_idx = p->output.row_idx;"


@pytest.fixture
def check(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*words, code):
        result = CliRunner().invoke(main, ["check", *map(str, words)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result.output

    return run


@pytest.fixture
def cpp_plugin(tmp_path):
    def build(old="", new=""):
        text = (EXAMPLES / "kernels.cpp").read_text()
        assert old in text
        (source := tmp_path / "sort.cpp").write_text(text.replace(old, new))
        flags = "-O1", "-shared", "-fPIC", f"-I{ROOT}/csrc/include"
        subprocess.run(["c++", source, *flags, "-o", tmp_path / "sort.so"], check=True)
        return tmp_path / "sort.so"

    return build


def script(tmp_path, text):
    (tmp_path / "mine.py").write_text("import numpy as np\n" + text)
    return tmp_path / "mine.py"


def finds_and_replays(check, path, op, *phrases):
    """Returns the shrunk matrix."""
    output = check("--plugin", f"mine={path}", "--op", op, code=1)
    assert all(phrase in output for phrase in (f"mine, {op}: ", *phrases)), output
    replay = shlex.split(output.partition("replay: ")[2])
    assert phrases[0] in check(*replay[2:], code=1)
    return spbench.read(replay[-1])


@pytest.mark.slow
def test_the_examples_pass(check, c_plugin, cpp_plugin, tmp_path):
    paths = {"in_c": c_plugin("good"), "cpp": cpp_plugin(), "python": EXAMPLES / "kernels.py"}
    output = check(*(f"--plugin={name}={path}" for name, path in paths.items()), code=0)
    lines = dict(line.split(": ") for line in output.splitlines())
    kernels = ["in_c, reduce", "in_c, csr2coo", "cpp, coosort", "python, build", "python, rebuild"]
    kernels += ["python, spmv", "python, spmm", "python, spgemm", "python, csr2coo"]
    assert list(lines) == kernels
    assert lines["cpp, coosort"].endswith(", 0 declined")
    assert lines["in_c, csr2coo"].endswith(", 4 declined")
    assert not (tmp_path / "spbench-check").exists()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("change", "phrases"),
    [
        ((END, END + "((volatile int32_t *)row_ptr)[p->rows + 1];"), ["crashed"]),
        ((END, END + "((volatile int32_t *)row_ptr)[-1];"), ["crashed"]),
        ((END, END + "row_idx[p->output.count] = 0;"), ["crashed"]),
        ((END, END + "static int n; if (++n % 5 == 0) return 0;"), ["failed", "row_idx"]),
        ((STORE, "row_idx[k - base] = row;"), ["base 1", "expected 1"]),
        ((STORE, "row_idx[k - base] += row + base;"), ["failed"]),
        (("p->ptr_bytes != 4", "p->index_bytes == 4 && p->ptr_bytes != 4"), ["index i64"]),
        ((STORE, STORE[:-1] + " + (row_ptr[p->rows] == row_ptr[p->rows - 1]);"), ["failed"]),
        ((STORE, STORE[:-1] + " + (p->threads == 3);"), ["threads 3"]),
    ],
    ids=[
        "reads past",
        "reads before",
        "writes past",
        "every fifth call",
        "base 1",
        "needs zeros",
        "i64",
        "an empty last row",
        "threads",
    ],
)
def test_a_fault_in_csr2coo(check, c_plugin, change, phrases):
    assert finds_and_replays(check, c_plugin("bad", change), "csr2coo", *phrases).nnz <= 60


@pytest.mark.slow
def test_a_fault_is_shrunk_to_its_cause(check, c_plugin):
    path = c_plugin("bad", (STORE, STORE[:-1] + " + (end - row_ptr[row] > 20);"))
    matrix = finds_and_replays(check, path, "csr2coo", "21 of 21 elements")
    assert (matrix.shape, matrix.nnz) == ((1, 21), 21)


@pytest.mark.slow
def test_an_unstable_coosort(check, cpp_plugin, spb, tmp_path, monkeypatch):
    path = cpp_plugin("stable_sort", "sort")
    timed = spb("coosort", "--plugin", f"mine={path}", "--gen", "uniform:4,4,500", code=1)
    assert "permutation" in timed.stderr
    monkeypatch.chdir(tmp_path)
    finds_and_replays(check, path, "coosort", "permutation")


def test_a_transpose_that_copies(check, tmp_path):
    text = "def csr2csc(p):\n    return tuple(vars(p.input).values())[: 3 if p.input.type else 2]\n"
    assert finds_and_replays(check, script(tmp_path, text), "csr2csc", "failed").nnz <= 2


@pytest.mark.slow
def test_a_hang_is_a_fault(check, tmp_path):
    path = script(tmp_path, "def csr2coo(p):\n    while True: pass\n")
    assert "no answer" in check("--plugin", f"mine={path}", "--timeout", 0.5, code=1)


@pytest.mark.slow
def test_a_check_that_ran_nothing(check, tmp_path):
    path = script(tmp_path, "def csr2coo(p):\n    raise NotImplementedError\n")
    assert "0 cases right" in check("--plugin", f"mine={path}", code=2)
    assert "does not define build" in check("--plugin", f"mine={path}", "--op", "build", code=2)
    assert "unknown operation" in check("--plugin", f"mine={path}", "--op", "read", code=2)


@pytest.mark.slow
def test_a_missing_extern_c_is_named(check, cpp_plugin):
    path = cpp_plugin("SPBENCH_EXPORT spbench_status", "spbench_status")
    assert 'extern "C"' in check("--plugin", f"mine={path}", code=2)


@pytest.mark.slow
def test_in_process(check, c_plugin):
    path = c_plugin("bad", (STORE, "row_idx[k - base] = row;"))
    assert "base 1" in check("--plugin", f"mine={path}", "--in-process", code=1)


@pytest.mark.slow
def test_every_operation_can_be_checked(check, tmp_path):
    """The plugin writes nothing, so each operation must be found wrong."""
    names = [name for name in OPERATIONS if name not in ("read", "write")]
    path = script(tmp_path, "".join(f"def {name}(p): pass\n" for name in names))
    output = check("--plugin", f"mine={path}", code=1)
    assert all(f"mine, {name}: failed" in output for name in names)


COO_PRODUCT = """
#include "spbench.h"
#include <string.h>
const int spbench_plugin_version = SPBENCH_PLUGIN_VERSION;
SPBENCH_EXPORT spbench_status spbench_plugin_spmv(spbench_problem *p) {
    if (strcmp(p->layout, "coo") || strcmp(p->input.type, "fp64") || p->index_bytes != 4)
        return spbench_status_not_implemented;
    const int32_t *rows = p->input.row_idx, *cols = p->input.col_idx;
    const double *values = p->input.values, *x = p->x;
    double *y = p->y, alpha = *(const double *)p->alpha, beta = *(const double *)p->beta;
    for (int64_t row = 0; row < p->rows; row++)
        y[row] = beta ? beta * y[row] : 0;
    for (int64_t k = 0; k < p->input.count; k++)
        y[rows[k] - p->base] += alpha * values[k] * x[cols[k] - p->base];
    return spbench_status_success;
}
"""


@pytest.mark.slow
def test_a_product_that_reads_y_though_beta_is_zero(check, tmp_path):
    for name, text in ("good", COO_PRODUCT), ("bad", COO_PRODUCT.replace("beta ? ", "1 ? ")):
        command = "cc", "-shared", "-fPIC", f"-I{ROOT}/csrc/include", "-xc", "-"
        subprocess.run([*command, "-o", f"{name}.so"], input=text.encode(), check=True)
    check("--plugin=mine=good.so", code=0)
    finds_and_replays(check, "bad.so", "spmv", "is nan")


SCATTERING = """
from scipy import sparse

def spmv(p):
    if p.layout != "{layout}" or p.base:
        raise NotImplementedError
    arrays = p.input.values, p.input.row_idx, p.input.col_ptr
    p.y[:] = p.alpha[0] * (sparse.csc_array(arrays, (p.rows, p.cols)) @ p.x) + p.beta[0] * p.y

def csr2coo(p):
    return np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr)) + p.base
"""


@pytest.mark.slow
def test_a_product_by_columns_must_not_read_y_when_beta_is_0(check, tmp_path):
    finds_and_replays(check, script(tmp_path, SCATTERING.format(layout="csc")), "spmv", "failed")


@pytest.mark.slow
def test_a_kernel_that_declines_every_case_fails_beside_one_that_is_right(check, tmp_path):
    output = check(f"--plugin=mine={script(tmp_path, SCATTERING.format(layout='none'))}", code=2)
    assert "mine ran nothing of spmv" in output
