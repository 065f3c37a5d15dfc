"""Plugins that run on a GPU, through the stand-in driver."""

import gc
import os
import re
import runpy
import shutil
import subprocess
import sys
import textwrap
from types import ModuleType

import pytest
from conftest import ROOT
from emulation import EMULATED_32, EMULATED_64, shared_library

from spbench.bench.plugins.library import Library
from spbench.kernels.gpu import backend

EXAMPLES, STAND_INS = ROOT / "examples/plugins", ROOT / "tests/emulation/plugins"
CUPY_EXAMPLE = EXAMPLES / "cupy_kernels.py"
INCLUDE = f"-I{ROOT}/csrc/include"
MATRIX = "--gen", "rmat:6", "--iters", 2
PYTHON_PLUGIN = """
import ctypes
import numpy as np
from cupy import asarray
from emulation import EMULATED_32
from spbench.kernels.gpu.memory import Transfers

SPBENCH_RUNS_ON = "cuda"

def csr2coo(p):
    row_ptr, row_idx = asarray(p.input.row_ptr).on_host, asarray(p.output.row_idx).on_host
    address = p.output.row_idx.__cuda_array_interface__["data"][0]
    rows = np.repeat(np.arange(p.rows) + p.base, np.diff(row_ptr)).astype(row_idx.dtype)
    row_idx[:] = rows
"""
BUILD_PLUGIN = """
from cupy import asarray
from scipy import sparse
from spbench.kernels.gpu.memory import Transfers

SPBENCH_RUNS_ON = "cuda"

def build(p):
    if (p.dup, p.base, p.input.type, p.output.type) != ("plus", 0, "fp64", "fp64"):
        raise NotImplementedError
    rows, cols, values = (
        asarray(array).on_host for array in (p.input.row_idx, p.input.col_idx, p.input.values)
    )
    matrix = sparse.coo_array((values, (rows, cols)), (p.rows, p.cols)).tocsr()
    arrays = matrix.indptr, matrix.indices, matrix.data
    p.state = not p.state
    if p.state:
        return tuple(map(Transfers(p.input.values.device).send, arrays))
    for output, array in zip((p.output.row_ptr, p.output.col_idx, p.output.values), arrays):
        asarray(output).on_host[: len(array)] = array
"""


@pytest.fixture(autouse=True)
def emulated_gpus(monkeypatch):
    monkeypatch.setattr(backend, "CUDA", EMULATED_32.implementation)
    monkeypatch.setattr(backend, "HIP", EMULATED_64.implementation)
    monkeypatch.setenv("PYTHONPATH", f"{STAND_INS}{os.pathsep}{ROOT / 'tests'}")
    # A check with --in-process imports the stand-in for CuPy here.
    stand_in = ModuleType("cupy")
    vars(stand_in).update(runpy.run_path(str(STAND_INS / "cupy.py")))
    monkeypatch.setitem(sys.modules, "cupy", stand_in)


@pytest.fixture
def library(tmp_path):
    """The CUDA example, compiled for the CPU."""

    def build(runs_on="cuda"):
        text = (EXAMPLES / "kernels.cu").read_text().replace('"cuda"', f'"{runs_on}"')
        text = re.sub(r"(\w+)<<<(.*)>>>", r"launch(\1, \2)", text)
        (path := tmp_path / "gpu.so").write_bytes(shared_library(text, f"-I{STAND_INS}", INCLUDE))
        return f"mine={path}"

    return build


@pytest.fixture
def script(tmp_path):
    """A right csr2coo that goes on with these lines."""

    def write(lines=""):
        (path := tmp_path / "plugin.py").write_text(
            PYTHON_PLUGIN + textwrap.indent(lines, "    ") + "\n"
        )
        return f"mine={path}"

    return write


@pytest.fixture
def check(spb, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    return lambda plugin, *words, **options: spb("check", "--plugin", plugin, *words, **options)


@pytest.fixture
def matrix(tmp_path):
    """One entry, given twice."""
    (path := tmp_path / "one.mtx").write_text(
        "%%MatrixMarket matrix coordinate real general\n1 1 2\n1 1 2\n1 1 3\n"
    )
    return path


def test_a_library_is_timed_and_gated_beside_our_kernel(results, library):
    gate = "--baseline", "cuda", "--fail-above", "5%"
    words = "--plugin", library(), "--backend", "cuda", "--threads", "1,2", "--gen", "rmat:6"
    by_name = {result["backend"]: result for result in results("csr2coo", *words, *gate)}
    ours, mine = by_name["cuda"], by_name["mine"]
    assert (mine["status"], mine["verified"], mine["threads"]) == ("success", True, 1)
    assert mine["device"] == ours["device"]
    assert "emulator" in mine["device"]
    assert mine["seconds"]["median"] == 1e-3  # The stand-in's events are always this far apart.
    assert mine["floor_fraction"] == ours["floor_fraction"]
    assert mine["transfer_seconds"] > 0
    assert mine["gate"]


@pytest.mark.parametrize("beta", [0, 2])
def test_a_library_multiplies_on_hip(results, library, beta):
    scalars = "--alpha", 3, "--beta", beta, "--layout", "csr"
    [mine] = results("spmv", "--plugin", library("hip"), *scalars, "--cold", *MATRIX)
    assert (mine["status"], mine["verified"]) == ("success", True)


def test_the_cupy_example_runs_in_a_process_of_its_own(results):
    [mine] = results("reduce", "--plugin", f"mine={CUPY_EXAMPLE}", "--monoid", "plus", *MATRIX)
    assert (mine["status"], mine["verified"]) == ("success", True)
    assert "emulator" in mine["device"]


def test_build_may_fill_its_outputs_or_return_shorter_ones(check, matrix, tmp_path):
    (tmp_path / "build.py").write_text(BUILD_PLUGIN)
    report = check("mine=build.py", "--in-process", "--mtx", matrix).stdout
    assert "build: 3 cases right" in report  # one for each pair of widths


@pytest.mark.slow
def test_both_examples_pass_a_check(check, library):
    for plugin in (library(), f"mine={CUPY_EXAMPLE}"):
        report = check(plugin, "--in-process").stdout
        counts = re.findall(r"(\d+) cases right", report)
        assert len(counts) == 2
        assert min(map(int, counts)) > 100


def test_a_case_frees_its_memory_without_a_garbage_collection(check, script, matrix):
    before = EMULATED_32.library.bytes_in_use()
    gc.disable()
    try:
        check(script(), "--in-process", "--mtx", matrix)
        assert EMULATED_32.library.bytes_in_use() == before
    finally:
        gc.enable()


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("if address: ctypes.memset(address + rows.nbytes + 4000, 0, 1)", "past the end of output"),
        ("if address: ctypes.memset(address - 1, 0xA5, 1)", "before the start of output.row_idx"),
        ("row_ptr[0] = 7", "changed input.row_ptr"),
        ("if p.state: row_idx[:1] += 1\np.state = True", "in call 2, row_idx[0]"),
        ("return rows", "row_idx is not on the GPU"),
        (
            "kept = asarray(Transfers(p.output.row_idx.device).send(rows))\n"
            "kept.__cuda_array_interface__['strides'] = (0,)\nreturn kept",
            "not a contiguous 1-D array",
        ),
    ],
)
def test_a_check_finds(check, script, lines, message):
    assert message in check(script(lines), "--in-process", code=1).stdout


def test_a_fault_is_a_crash_and_the_next_matrix_gets_a_new_process(results, script):
    plugin = script("if p.rows == 64: EMULATED_32.library.fail_stream(); raise OSError")
    crashed, fine = results("csr2coo", "--plugin", plugin, *MATRIX, "--gen", "rmat:5", code=1)
    assert crashed["status"] == "crashed"
    assert "a kernel faulted on the GPU: cuStreamSynchronize returned bad" in crashed["message"]
    assert (fine["status"], fine["verified"]) == ("success", True)


def test_a_check_reports_a_fault_as_a_crash(check, script, matrix):
    plugin = script("if rows.size: EMULATED_32.library.fail_stream()")
    report = check(plugin, "--mtx", matrix, code=1).stdout
    assert "crashed on" in report
    assert "1 by 1, with 1 tuple" in report
    assert "a kernel faulted on the GPU" in report


def test_a_missing_gpu_is_named(spb, check, script):
    assert "there is no device 3" in check(script(), "--in-process", "--device", 3, code=3).stderr
    refusal = spb("csr2coo", "--plugin", script(), "--device", 3, *MATRIX, code=3).stderr
    assert "mine cannot run here: there is no device 3" in refusal


def test_an_unknown_kind_of_device_is_refused(check, library):
    refusal = check(library("gpu"), "--in-process", code=2).stderr
    assert """spbench_plugin_runs_on is 'gpu'; make it "cuda" or "hip\"""" in refusal


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("nvcc"), reason="there is no nvcc")
def test_nvcc_builds_the_cuda_example(tmp_path):
    flags = "-arch=sm_90", "-shared", "-Xcompiler", "-fPIC", "-Werror", "all-warnings", INCLUDE
    subprocess.run(["nvcc", *flags, EXAMPLES / "kernels.cu", "-o", tmp_path / "gpu.so"], check=True)
    loaded = Library(str(tmp_path / "gpu.so"))
    assert loaded.runs_on == "cuda"
    assert loaded.function_name("csr2coo")
