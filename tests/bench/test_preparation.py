"""A plugin's untimed hooks: prepare is reported and gated, and export copies a result out."""

import pytest

CSR2COO = """
import time
import numpy as np
is_prepared = False

def prepare(p):
    global is_prepared
    assert not is_prepared
    is_prepared = True
    time.sleep({seconds})

def free(p):
    global is_prepared
    is_prepared = False

def csr2coo(p):
    assert is_prepared
    p.state = np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr))

def export(p):
    time.sleep(0.2)
    p.output.row_idx[:] = p.state
"""
BUILD = """
from scipy import sparse

def build(p):
    tuples = p.input.values, (p.input.row_idx, p.input.col_idx)
    p.state = sparse.csr_array(tuples, (p.rows, p.cols))

def export(p):
    {export}
"""
SAMPLE = "matrices/poisson.mtx"


@pytest.fixture
def plugin(tmp_path):
    def write(name, text):
        (tmp_path / f"{name}.py").write_text(text)
        return f"--plugin={name}={tmp_path}/{name}.py"

    return write


@pytest.mark.slow
def test_prepare_is_reported_and_export_is_outside_the_clock(results, spb, plugin):
    words = "csr2coo", SAMPLE, plugin("a", CSR2COO.format(seconds=0.1)), "--iters=5"
    (found,) = results(*words)
    assert found["verified"]
    assert found["prepare_seconds"] >= 0.1
    assert found["seconds"]["min"] < 0.2
    assert "prepare" in spb(*words).stdout.splitlines()[0].split()


@pytest.mark.slow
@pytest.mark.parametrize(
    "export",
    [
        "return p.state.indptr, p.state.indices, p.state.data",
        "out, n = p.output, p.state.nnz; out.row_ptr[:] = p.state.indptr; "
        "out.col_idx[:n] = p.state.indices; out.values[:n] = p.state.data",
    ],
)
def test_builds_export_returns_its_arrays_or_fills_them(results, plugin, export):
    words = "build", "matrices/assembly.mtx", plugin("a", BUILD.format(export=export))
    assert results(*words, "--iters=2")[0]["verified"]


@pytest.mark.slow
def test_a_c_export_is_called_and_can_fail(results, c_plugin):
    version = "const int spbench_plugin_version"
    for name, body, status in [
        ("spoils", "((int *)p->output.row_idx)[3] = 9; return 0;", "wrong"),
        ("fails", "return spbench_status_internal_error;", "error"),
    ]:
        hook = f"spbench_status spbench_plugin_export(spbench_problem *p) {{ {body} }}"
        library = c_plugin(name, (version, f"{hook}\n{version}"))
        (found,) = results("csr2coo", SAMPLE, f"--plugin=a={library}", "--iters=1", code=1)
        assert found["status"] == status


@pytest.mark.slow
def test_the_gate_judges_prepare(spb, results, plugin):
    old, new = (
        plugin("old", CSR2COO.format(seconds=0.005)),
        plugin("new", CSR2COO.format(seconds=0.1)),
    )
    words = "csr2coo", SAMPLE, old, new, "--fail-above=300%"
    assert "prepare is slower by more than 300%" in spb(*words, "--baseline=old", code=1).stderr
    for flags in (["--baseline=new"], ["--baseline=old", "--prepare-above=10000%"]):
        (verdict,) = [each["gate"] for each in results(*words, *flags) if each["gate"]]
        assert verdict["preparation"]["verdict"] == "pass"
    assert "prepare is inconclusive" in spb(*words, "--baseline=old", "--iters=9", code=4).stderr
