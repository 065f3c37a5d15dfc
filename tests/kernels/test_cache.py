"""The cache of compiled kernels, in processes of their own, and the commands around it."""

import errno
import json
import os
import shlex
import subprocess
import sys
from contextlib import contextmanager

import numpy as np
import pytest
from conftest import ROOT

import spbench
from spbench.bench import kernel_names
from spbench.core.atomic import atomic_write
from spbench.core.definitions import BUILT_INS
from spbench.core.definitions_file import read_definitions
from spbench.kernels.compiler import cache, cc
from spbench.kernels.compiler.library import available_isas

DEFINITION = (
    '[monoid.m]\ntype = "fp64"\nmap = "z = {};"\nop = "z = y > x ? y : x;"\nidentity = "0"\n'
)


class Sandbox:
    def __init__(self, folder):
        self.cache, self.definitions = folder / "a cache", folder / "d.toml"
        self.define("fabs(x)")

    def define(self, mapped):
        self.definitions.write_text(DEFINITION.format(mapped))

    def start(self, *flags, **variables):
        command = [sys.executable, "-m", "spbench", "reduce", "--format", "json", "--iters", "1"]
        command += ["--mtx", ROOT / "matrices/poisson.mtx", "--define", self.definitions]
        environment = os.environ | {"SPBENCH_CACHE": str(self.cache)} | variables
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [*command, "--monoid", "m", *flags], env=environment, text=True, **pipes
        )

    def finish(self, process):
        out, self.stderr = process.communicate()
        assert process.returncode == 0, self.stderr
        result = json.loads(out)["results"][0]
        assert result["verified"]
        self.value = result["value"]
        return result["kernel"]["origin"]

    def origin(self, *flags, **variables):
        return self.finish(self.start(*flags, **variables))

    def files(self):
        return [path for path in self.cache.rglob("*") if path.is_file()]


@pytest.fixture
def box(tmp_path):
    return Sandbox(tmp_path)


@pytest.mark.slow
def test_the_origin_follows_the_cache_and_the_flag(box):
    modes = ["load", "on", "on", "off", "load"]
    origins = [box.origin("--jit", mode) for mode in modes]
    assert origins == ["generic", "compiled", "cached", "generic", "cached"]


@pytest.mark.slow
def test_eight_processes_start_cold_on_one_cache(box):
    assert "compiled" in [box.finish(run) for run in [box.start() for _ in range(8)]]
    assert box.origin() == "cached"
    assert {path.suffix for path in box.files()} == {".so"}


@pytest.mark.slow
@pytest.mark.parametrize("damage", [lambda data: data[: len(data) // 2], lambda data: data[::-1]])
def test_a_damaged_entry_is_rebuilt(box, damage):
    box.origin()
    for path in box.files():
        path.write_bytes(damage(path.read_bytes()))
    assert [box.origin(), box.origin()] == ["compiled", "cached"]


@pytest.mark.slow
def test_edited_text_never_gets_the_old_kernel(box):
    assert (box.origin(), box.value) == ("compiled", "4.0")
    box.define("x * x")
    assert (box.origin(), box.value) == ("compiled", "16.0")


@pytest.mark.slow
def test_other_flags_or_instructions_never_get_the_old_kernel(box):
    box.origin()
    assert box.origin(CC="cc -DANOTHER") == "compiled"
    for isa in available_isas()[:-1]:
        assert box.origin(SPBENCH_ISA=isa) == "compiled"


@pytest.mark.parametrize(
    ("name", "other"), [("cpu_features", lambda: "older"), ("templates", lambda _: {"a": "edited"})]
)
def test_the_key_covers_the_processor_and_the_templates(box, monkeypatch, name, other):
    monkeypatch.setenv("SPBENCH_CACHE", str(box.cache))
    assert [cc.load_library("k", "int k;", [])[1] for _ in range(2)] == ["compiled", "cached"]
    monkeypatch.setattr(cc, name, other)
    assert cc.load_library("k", "int k;", [])[1] == "compiled"


def test_a_cache_that_cannot_be_written_does_not_stop_the_run(box):
    box.cache.write_text("a file, since root may write to a read-only folder")
    assert box.origin() == "compiled"
    assert box.stderr.count("cannot be written") == 1


def test_a_full_cache_keeps_no_half_written_file(box, monkeypatch):
    @contextmanager
    def write_half(path):
        with atomic_write(path) as stream:
            yield stream
            stream.truncate(100)
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setenv("SPBENCH_CACHE", str(box.cache))
    monkeypatch.setattr("spbench.kernels.compiler.cache.atomic_write", write_half)
    assert cc.load_library("k", "int k;", [])[1] == "compiled"
    assert box.files() == []


@pytest.mark.slow
@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
@pytest.mark.parametrize("flags", ["--monoid min --type fp32 --from-type int8", "--monoid min,max"])
def test_built_ins_run_without_a_compiler(box, compiler, flags):
    assert box.origin(*flags.split(), "--threads", "1,2", CC=compiler) == "generic"
    assert box.stderr.count("the slower path") == 1


@pytest.mark.slow
def test_a_warm_cache_needs_no_compiler_and_users_text_otherwise_does(box):
    cold = box.start(CC="no-such-compiler")
    assert ("no C compiler" in cold.communicate()[1], cold.returncode) == (True, 3)
    box.origin()
    assert box.origin(CC="no-such-compiler") == "cached"


@pytest.mark.slow
def test_no_shell_sees_the_compilers_words(box, tmp_path):
    box.origin("--monoid", "min,max", CC=f"cc ; touch {tmp_path}/a $(touch {tmp_path}/b)")
    assert not (tmp_path / "a").exists()
    assert not (tmp_path / "b").exists()


@pytest.mark.slow
def test_the_cache_command_warms_shows_and_clears_only_its_own(box, spb, monkeypatch):
    monkeypatch.setenv("SPBENCH_CACHE", str(box.cache))
    command = [sys.executable, "-m", "spbench", "cache", "warm", "--define", box.definitions]
    assert subprocess.check_output(command, text=True).count("compiled") == 4
    assert box.origin("--jit", "load", "--axis", "cols") == "cached"
    assert "reduce_rows_fp64_m" in spb("cache").stdout
    strangers = [box.cache / "notes.txt", next(cache.entries()).folder / "mine.so"]
    for path in strangers:
        path.touch()
    assert spb("cache", "clear").stdout == "removed 6 files\n"
    assert sorted(box.files()) == sorted(strangers)


def test_the_registry_lists_three_kinds_in_order(spb):
    listed = json.loads(spb("kernels", "--format", "json").stdout)
    kinds = dict.fromkeys(kernel["kind"] for kernel in listed)
    assert list(kinds) == ["regular", "fused", "service"]
    assert len({kernel["hash"] for kernel in listed}) == len(listed)
    assert (
        "Did you mean 'reduce_all_min_fp64'?" in spb("kernels", "reduce_al_min_fp64", code=2).stderr
    )


@pytest.mark.parametrize(
    ("name", "gpu"),
    [
        ("reduce_cols_plus_fp32_from_int8", False),
        ("build_minus_int16_from_fc64_to_bool", False),
        ("build_fp64_to_int32_mean2", False),
        ("build_range_first", False),
        ("reduce_all_plus+times_fc32", False),
        ("reduce_rows_located+fp64_argmin+max", False),
        ("sort_i64_i32_key128_item8", True),
        ("reduce_all_located_from_int64_i64_i64_argmin", True),
    ],
)
def test_any_kernel_that_a_result_names_is_found(name, gpu):
    examples = read_definitions([str(ROOT / "examples/definitions.toml")])
    assert kernel_names.find(name, examples, "cuda" if gpu else "c").name == name


def test_a_kernel_shows_its_block_and_asserts_each_offset(spb):
    name = "reduce_rows_min+max+plus_fp64"
    assert f"{kernel_names.find(name, BUILT_INS).hash:x}" in spb("kernels", name).stdout
    details = json.loads(spb("kernels", name, "--source", "--format", "json").stdout)
    for member in details["params"]:
        assert f"SPB_ASSERT_OFFSET({member['name']}, {member['offset']});" in details["source"]
    with pytest.raises(spbench.core.errors.CompileError, match="offset of values"):
        cc.load_library("k", details["source"].replace("(values, ", "(values, 8 + "), [])


def test_the_layer_traces_a_call_before_it_is_checked(monkeypatch, capsys):
    monkeypatch.setenv("SPBENCH_LAYER", "1")
    with pytest.raises(ValueError, match="base"):
        spbench.csr2coo(np.array([0, 2], np.int32), base=7)
    (line,) = capsys.readouterr().err.splitlines()
    assert line.startswith("spbench.csr2coo(row_ptr=int32[2]@0x")
    assert "base=7" in line


def test_the_layer_logs_commands_that_replay_python_calls(box, spb, monkeypatch, capsys):
    monkeypatch.setenv("SPBENCH_CACHE", str(box.cache))
    monkeypatch.setenv("SPBENCH_LAYER", "2")
    matrix = spbench.build(
        [1, 0, 1], [2, 0, 2], np.int8([5, -3, 9]), (2, 4), dup="max", dtype="fp32"
    )
    assert spbench.reduce(matrix, "plus", dtype="int64") == 6
    spbench.csr2coo([1, 1, 4], base=1, threads=2)
    monkeypatch.delenv("SPBENCH_LAYER")
    commands = [shlex.split(line) for line in capsys.readouterr().err.splitlines()]
    runs = [spb(*words[1:], "--iters", "1", "--format", "json") for words in commands]
    built, reduced, expanded = (json.loads(run.stdout)["results"][0] for run in runs)
    assert (built["params"]["dup"], built["params"]["from_type"], built["matrix"]["tuples"]) == (
        "max",
        "int8",
        3,
    )
    assert reduced["value"] == "6"
    assert (expanded["matrix"]["nnz"], expanded["params"]["base"], expanded["threads"]) == (3, 1, 2)


def test_the_layer_works_on_the_command_line(spb, monkeypatch):
    monkeypatch.setenv("SPBENCH_LAYER", "3")
    run = spb("csr2coo", "--gen", "laplace2d:3", "--iters", "1", "--format", "json")
    bench, trace = (x for x in run.stderr.splitlines() if not x.startswith("warning:"))
    assert bench == json.loads(run.stdout)["results"][0]["replay"]
    assert trace.startswith("spbench.csr2coo(matrix='laplace2d:3', m=9, n=9, nnz=33")
