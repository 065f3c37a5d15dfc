"""The CUB peers: compiled by nvcc where there is one, and run against a stand-in for CUB."""

import re
from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from emulation import EMULATED_32, shared_library
from engines import REAL_GPUS

from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.algebra import builtin_monoid, builtin_operator
from spbench.core.errors import UnavailableError, UnsupportedError
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.notes import held_notes
from spbench.core.types import TYPES
from spbench.files.read.generators import generate
from spbench.kernels.compiler import nvcc
from spbench.kernels.gpu.memory import Transfers
from spbench.kernels.job import Settings
from spbench.kernels.peers import cub, cusparse


@pytest.mark.skipif(not nvcc.find_nvcc(), reason="there is no nvcc")
def test_nvcc_compiles_both_peers_once():
    source = cub.source_for("plus", TYPES["fc64"], KEY="uint64_t", POINTER="int32_t")
    nvcc.load_cuda_library(cub.ffi, "cub", source, "sm_90")
    library, origin = nvcc.load_cuda_library(cub.ffi, "cub", source, "sm_90")
    assert origin == "cached"
    assert library.spb_cub_build
    assert library.spb_cub_rows


def test_an_nvcc_that_fails_is_quoted(monkeypatch, tmp_path):
    (program := tmp_path / "nvcc").write_text("#!/bin/sh\necho 'error: old gcc' >&2; exit 1")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UnavailableError, match="nvcc cannot compile cub: error: old gcc"):
        nvcc.load_cuda_library(cub.ffi, "cub", "", "sm_90")


@pytest.fixture
def stand_in(monkeypatch, tmp_path):
    def load(ffi, name, source, architecture):
        source = re.sub(r"#include <(cub|cuda)/.*", "", source)
        source = re.sub(r"(\w+)<<<(\w+, \w+), 0, stream>>>", r"LAUNCH(\1, \2)", source)
        (path := tmp_path / "cub.so").write_bytes(shared_library(f'#include "cub.h"\n{source}'))
        return ffi.dlopen(str(path)), "compiled"

    monkeypatch.setattr(cub, "load_cuda_library", load)
    monkeypatch.setattr(cusparse, "CUDA", EMULATED_32.implementation)


def check_build(spec):
    fp64 = TYPES["fp64"]
    tuples = generate(spec, fp64)
    one_based = tuples.reindexed(tuples.rows.dtype, 1)
    problem = BuildProblem(one_based, builtin_operator("plus", fp64), fp64, WIDTH_PAIRS[0])
    transfers = Transfers(cusparse.CUDA.device(Settings()))
    sent = [transfers.send(array) for array in (tuples.rows, tuples.cols, tuples.values)]
    job = cub.build_job(problem, transfers, sent)
    job.run(2)
    problem.check(job.fetch(), strict=False)  # CUB adds duplicates in an order of its own.


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", ["uniform:50,33,1024", "uniform:70000,2000000,300", "uniform:1,1,9"]
)
def test_emulated_build(stand_in, spec):
    check_build(spec)


def rows_problem(name, type_name):
    rng, value_type = np.random.default_rng(0), TYPES[type_name]
    lengths = rng.integers(4, size=200)
    matrix = sp.csr_of(lengths, sp.random_values(rng, value_type, lengths.sum()), base=1)
    return ReduceProblem(matrix, builtin_monoid(name, value_type), "rows")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "type_name"), [("min", "uint64"), ("max", "fp32"), ("land", "bool")]
)
def test_emulated_rows(stand_in, name, type_name):
    problem = rows_problem(name, type_name)
    problem = replace(problem, matrix=problem.matrix.reindexed(WIDTH_PAIRS[1], 1))
    job = cusparse.CUSPARSE.operations["reduce"](problem, Settings())
    assert job.kernel.name == "cub::DeviceSegmentedReduce"
    problem.check(job.fetch(), strict=False)


@pytest.mark.skipif(
    "cuda" not in REAL_GPUS or not nvcc.find_nvcc(), reason="it needs an NVIDIA GPU and nvcc"
)
def test_both_peers_on_cuda():
    """Each is called by itself, since through the back end only the trial's winner is verified."""
    check_build("rmat:12")
    check_build("rmat:17,1")
    problem = rows_problem("min", "fp64")
    job = cub.rows_job(problem, Transfers(cusparse.CUDA.device(Settings())))
    problem.check(job.fetch(), strict=False)


def test_without_nvcc_the_peer_says_what_it_lacks(monkeypatch):
    monkeypatch.setattr(nvcc, "find_nvcc", lambda: None)
    monkeypatch.setattr(cusparse, "CUDA", EMULATED_32.implementation)
    with held_notes() as notes, pytest.raises(UnsupportedError):
        cusparse.CUSPARSE.operations["reduce"](rows_problem("min", "int16"), Settings())
    assert notes == ["cusparse runs without CUB's DeviceSegmentedReduce: nvcc was not found"]
