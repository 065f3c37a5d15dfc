"""What is particular to the GPU back ends. The kernel tests run on them too."""

import gc
import json
from dataclasses import replace

import numpy as np
import pytest
import strategies as sp
from emulation import EMULATED_32, EMULATED_64
from engines import GPU_ENGINES, REAL_GPUS, Engine
from hypothesis import given

from spbench.bench.problems.build import BuildProblem
from spbench.bench.problems.coo2csr import Coo2csrProblem
from spbench.bench.problems.csr2coo import Csr2cooProblem
from spbench.bench.problems.reduce import ReduceProblem
from spbench.core.algebra import builtin_monoid, builtin_operator
from spbench.core.errors import KernelError, WrongResultError
from spbench.core.matrix import WIDTH_PAIRS
from spbench.core.types import TYPES
from spbench.files.read.generators import generate
from spbench.kernels.backends import BACKENDS
from spbench.kernels.gpu import csr2coo, sort
from spbench.kernels.peers import rocsparse

FP64 = TYPES["fp64"]
on_gpus = pytest.mark.parametrize("engine", GPU_ENGINES, ids=str, indirect=True)


@on_gpus
@pytest.mark.parametrize("algorithm", ["lanes", "balanced"])
@given(matrix=sp.matrices(TYPES["bool"]))
def test_each_csr2coo_algorithm(engine, algorithm, matrix):
    problem = Csr2cooProblem(matrix, algorithm)
    job = engine.job(problem)
    assert job.kernel.name.endswith(algorithm)
    problem.check(job.fetch(), strict=True)


@on_gpus
@pytest.mark.parametrize("algorithm", ["lanes", "balanced"])
@pytest.mark.parametrize("tiles", [1, 2, 7])
def test_huge_rows_among_runs_of_empty_ones(engine, monkeypatch, algorithm, tiles):
    monkeypatch.setattr(csr2coo, "tiles_per_block", lambda *_: tiles)
    short = np.random.default_rng(tiles).integers(5, size=30_000)
    lengths = np.concatenate([[0] * 70_000, [200_000], short, [1024] * 20, [0] * 9000, [1, 0]])
    problem = Csr2cooProblem(sp.csr_of(lengths, np.zeros(lengths.sum(), bool), base=1), algorithm)
    problem.check(engine.run(problem), strict=True)


@pytest.mark.parametrize(
    ("mean", "wave", "lanes"),
    [(0, 32, 2), (3, 32, 2), (4, 32, 4), (31, 64, 16), (64, 32, 32), (64, 64, 64), (999, 64, 64)],
)
def test_a_row_gets_the_lanes_that_rocsparse_gives_it(mean, wave, lanes):
    assert 1 << csr2coo.group_bits(100, 100 * mean, wave) == lanes


@on_gpus
@pytest.mark.parametrize("name", ["plus", "times", "min", "bxnor"])
def test_a_reduction_can_be_repeated(engine, name):
    value_type = TYPES["uint8"]
    values = sp.random_values(np.random.default_rng(0), value_type, 300_000)
    values[200_000] = 0
    problem = ReduceProblem(
        sp.csr_of([len(values)], values), builtin_monoid(name, value_type), "all"
    )
    job = engine.job(problem)
    for _ in range(4):
        problem.check(job.fetch(), strict=True)


@on_gpus
def test_a_block_of_the_sort_can_take_several_tiles(engine, monkeypatch):
    monkeypatch.setattr(sort, "_SORT_BLOCKS", 1)
    count = 2_000_000 if engine.backend in REAL_GPUS else 50_000
    tuples = generate(f"uniform:30,900,{count}", FP64)
    problem = BuildProblem(tuples, builtin_operator("minus", FP64), FP64, WIDTH_PAIRS[0])
    problem.check(engine.run(problem), strict=True)


def problems():
    lengths = np.random.default_rng(0).integers(90, size=401)
    matrix = sp.csr_of(lengths, sp.random_values(np.random.default_rng(0), FP64, lengths.sum()))
    plus = builtin_operator("plus", FP64)
    return {
        "csr2coo": Csr2cooProblem(matrix, "balanced"),
        "reduce": ReduceProblem(matrix, builtin_monoid("plus", FP64), "all"),
        "build": BuildProblem(generate("uniform:9,900,5000", FP64), plus, FP64, WIDTH_PAIRS[0]),
    }


@pytest.mark.parametrize(
    ("op", "old", "new", "symptom"),
    [
        ("reduce", "group_total(value, SPB_WAVE)", "group_total(value, 32)", "expected"),
        (
            "reduce",
            "of_wave[WAVE] = value;\n    __syncthreads();",
            "of_wave[WAVE] = value;",
            "expected",
        ),
        (
            "reduce",
            "value = group_total(value, SPB",
            "if (LANE) value = group_total(value, SPB",
            "diverg",
        ),
        ("reduce", "if (last < p.values_size)", "if (last < p.values_size + 9)", "bad address"),
        ("csr2coo", "window[k] = {};", ";", "expected"),
        ("csr2coo", " && mine + k + l < end", "", "bad address"),
        (
            "build",
            "EARLIER_LANES);\n    sync_wave();",
            "EARLIER_LANES);",
            "expected|address",
        ),
    ],
    ids=["fixed 32", "no barrier", "divergence", "read", "unset", "write", "no wave barrier"],
)
def test_the_emulation_catches_a_planted_fault(monkeypatch, op, old, new, symptom):
    problem = problems()[op]
    monkeypatch.setitem(BACKENDS, "emulated", EMULATED_64)
    problem.check(Engine("emulated").run(problem), strict=True)
    monkeypatch.setitem(BACKENDS, "emulated", replace(EMULATED_64, fault=(old, new)))
    with pytest.raises((WrongResultError, KernelError), match=symptom):
        problem.check(Engine("emulated").run(problem), strict=True)


@pytest.fixture
def as_cuda(monkeypatch):
    def install(**changes):
        backend = replace(EMULATED_32, name="cuda", device_owner="cuda", **changes)
        monkeypatch.setitem(BACKENDS, "cuda", backend)
        return backend

    return install


@pytest.mark.parametrize(
    ("changes", "flags", "message"),
    [
        ({"devices": 0}, "", "finds no NVIDIA GPU"),
        ({}, "--device 1", "there is no device 1: give --device below 1"),
        ({"wave": 16}, "", "arch_mismatch"),
        ({"memory": 2000}, "", "too little memory on emulator"),
    ],
)
def test_a_gpu_that_cannot_run_exits_3(spb, as_cuda, changes, flags, message):
    as_cuda(**changes)
    result = spb("reduce", "--gen", "laplace2d:20", "--backend", "cuda", *flags.split(), code=3)
    (line,) = result.stderr.splitlines()
    assert message in line


@pytest.mark.parametrize("name", ["cuda", "hip", "cusparse", "rocsparse"])
def test_without_a_device_the_reason_is_given(spb, name):
    if BACKENDS[name].device_owner in REAL_GPUS:
        pytest.skip("there is one here")
    (line,) = spb("csr2coo", "-q", "--backend", name, code=3).stderr.splitlines()
    listed = {row["name"]: row for row in json.loads(spb("backends", "--format", "json").stdout)}
    assert not listed[name]["available"]
    assert listed[name]["detail"] in line
    assert "install" in line or "check" in line


@pytest.mark.parametrize("command", ["build --cold", "reduce --monoid min,max", "csr2coo"])
def test_the_runner_reports_transfers_and_frees_the_memory(spb, as_cuda, command):
    backend = as_cuda(memory=2**29 + len(command))  # so that no other test shares it
    flags = *command.split(), "--gen", "rmat:6", "--backend", "cuda", "--iters", "1"
    for result in json.loads(spb(*flags, "--format", "json").stdout)["results"]:
        assert result["verified"]
        assert result["transfer_seconds"] > 0
        assert result["kernel"]["origin"] in ("compiled", "cached")
        assert result["device"].startswith("emulator")
    assert "transfer" in spb(*flags).stdout
    gc.collect()
    evictor, idle_queue = 4 << 16 if "cold" in command else 0, 256 + backend.chunk_bytes
    assert backend.library.bytes_in_use() == evictor + idle_queue


def test_rocsparse_is_called_as_its_header_says(monkeypatch):
    monkeypatch.setattr(rocsparse, "HIP", EMULATED_64.implementation)
    stand_in = rocsparse.ffi.dlopen(rocsparse.ffi.cast("void *", EMULATED_64.library._handle))
    monkeypatch.setattr(rocsparse, "_library", lambda: stand_in)
    matrix = problems()["csr2coo"].matrix.reindexed(WIDTH_PAIRS[0], 1)
    for problem in (Csr2cooProblem(matrix), Coo2csrProblem(matrix)):
        problem.check(Engine("rocsparse").run(problem), strict=True)


@pytest.mark.skipif("cuda" not in REAL_GPUS, reason="there is no NVIDIA GPU")
@pytest.mark.parametrize(
    "command", ["build", "csr2coo", "coo2csr", "csr2csc", "reduce", "reduce --monoid min,max"]
)
@pytest.mark.parametrize("flags", ["--type fp64", "--type int8 --base 1", "--type fp32 --cold"])
def test_cuda_and_its_peer_verify(spb, command, flags):
    pytest.importorskip("cupy")
    if "int8" in flags and command == "csr2csc":
        flags = "--base 1"  # cuSPARSE moves no integers.
    if "int8" in flags and command == "reduce":
        flags += " --monoid plus"  # The default sum would refuse to wrap around.
    words = *command.split(), *flags.split(), "--gen", "rmat:12", "--gen", "laplace2d:90"
    run = spb(*words, "--backend", "cuda,cusparse", "--iters", "2", "--format", "json")
    results = json.loads(run.stdout)["results"]
    assert {result["backend"] for result in results} == {"cuda", "cusparse"}
    assert all(result["verified"] and result["seconds"]["median"] > 0 for result in results)
