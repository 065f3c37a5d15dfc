import csv
import io
import json
import shlex
import shutil
import sys
from dataclasses import replace

import pytest
from conftest import ROOT
from rich.console import Console

import spbench
from spbench.bench.case import Case, Setup
from spbench.bench.report import terminal
from spbench.bench.running import bench
from spbench.bench.timing.sampling import Timing
from spbench.bench.timing.statistics import summarise
from spbench.files.read.inputs import Source
from spbench.kernels.backends import BACKENDS

SAMPLE = ("--mtx", "matrices/assembly.mtx", "--iters", "2")


def test_json_has_the_promised_fields(spb, tmp_path):
    spb("reduce", "--monoid", "min", *SAMPLE, "--threads", "1", "--json", tmp_path / "r.json")
    document = json.loads((tmp_path / "r.json").read_text())
    (result,) = document["results"]
    assert (document["schema"], document["spbench"]) == (1, spbench.__version__)
    assert {"cpu", "cores"} <= set(document["machine"])
    expected = {"op": "reduce", "backend": "c", "threads": 1, "status": "success", "verified": True}
    assert (expected | {"value": "-3.0", "bytes": 104}).items() <= result.items()
    matrix = {"name": "assembly.mtx", "rows": 5, "cols": 5, "nnz": 13, "tuples": 16}
    assert matrix.items() <= result["matrix"].items()
    assert {"monoid": "min", "type": "fp64"}.items() <= result["params"].items()
    assert result["kernel"] == {"name": "reduce_all_min_fp64", "origin": "prebuilt", "method": None}
    seconds = result["seconds"]
    assert len(seconds["samples"]) == 2
    assert 0 < seconds["min"] <= seconds["ci_low"] <= seconds["median"] <= seconds["ci_high"]
    assert result["gbps"] == pytest.approx(104 / seconds["median"] / 1e9)
    assert result["floor_fraction"] > 0


@pytest.mark.parametrize(
    "flags",
    [
        "build --dup min:fp32 --type int8 --from-type fp64 --order col --index i64 --base 1",
        "reduce --axis cols --monoid lor --no-verify --cold --warmup 0",
        "csr2coo --ptr i64 --seed 5",
    ],
)
def test_replay_repeats_the_case(results, flags):
    (first,) = results(*flags.split(), "--gen", "rmat:6", "--iters", "1")
    (again,) = results(*shlex.split(first["replay"])[1:])
    for key in ("params", "replay", "verified", "bytes"):
        assert again[key] == first[key]
    assert again["matrix"]["digest"] == first["matrix"]["digest"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "command", ["build", "csr2coo", "reduce", "reduce --axis rows", "reduce --axis cols"]
)
@pytest.mark.parametrize("flags", ["", "--base 1 --ptr i64", "--index i64 --type fc32"])
def test_every_back_end_verifies(results, command, flags):
    inputs = "--gen", "rmat:7", "--gen", "uniform:0,0,0", "--gen", "uniform:3,4,0", *SAMPLE
    found = results(*command.split(), *flags.split(), *inputs, "--backend", "all")
    ran = [result for result in found if result["status"] != "not_implemented"]
    assert {"c", "scipy"} <= {result["backend"] for result in ran}
    assert all(result["verified"] for result in ran)


def test_the_speed_up_is_over_the_fastest_peer(results):
    ours, *peers = results("csr2coo", *SAMPLE, "--backend", "all")
    on_cpu = ("scipy", "graphblas", "mkl")
    best = min(result["seconds"]["median"] for result in peers if result["backend"] in on_cpu)
    assert ours["speedup"]["ratio"] == pytest.approx(best / ours["seconds"]["median"])


@pytest.mark.parametrize("op", ["build", "reduce", "csr2coo"])
def test_a_wrong_back_end_exits_1_and_gets_no_time(spb, results, monkeypatch, tmp_path, op):
    operations = BACKENDS["c"].implementation.operations
    honest = operations[op]

    def prepare(problem, settings):
        job = honest(problem, settings)

        def fetch():
            output = job.fetch()
            array = output["row_idx"] if op == "csr2coo" else output.values
            array[-1] += 1
            return output

        return replace(job, fetch=fetch)

    monkeypatch.setitem(operations, op, prepare)
    wrong, right = results(op, *SAMPLE, "--backend", "c,scipy", code=1)
    assert (wrong["status"], wrong["verified"], wrong["seconds"]) == ("wrong", False, None)
    assert right["verified"]
    assert "WRONG" in spb(op, *SAMPLE, "--save", tmp_path / "x.mtx", code=1).stdout
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("csr2coo --mtx nowhere.mtx", "cannot read nowhere.mtx: No such file"),
        ("csr2coo --mtx docs", "holds no matrix file"),
        ("build --mtx LICENSE", "LICENSE: no %%MatrixMarket banner"),
        ("reduce --monoid mim", "unknown monoid 'mim'. Did you mean 'min'?"),
        ("reduce --monoid minus", "unknown monoid 'minus'"),
        ("reduce --monoid bor", "--type uint64"),
        ("reduce --monoid min --mtx matrices/spin.mtx", "'min' does not work on fc64"),
        ("reduce --monoid lor --type fp32", "--type bool"),
        ("reduce --type int8 --mtx matrices/assembly.mtx", "line 4: '1.5' is not a whole number"),
        ("reduce --type fp64 --mtx matrices/spin.mtx", "does not fit fp64"),
        ("reduce --type float", "unknown type 'float'"),
        ("build --dup error --mtx matrices/assembly.mtx", "tuple 4 is a duplicate"),
        ("build --gen rmat:x", "write rmat:SCALE"),
        ("build --gen rmat:50", "would need"),
        ("build --gen uniform:1000000000000,5,5", "row pointers"),
        ("build --gen uniform:5,9000000000,5 --index i32", "needs --index i64"),
        ("build --gen laplace2d:3 --index i64 --ptr i32", "need --ptr i64"),
        ("build --backend numpy", "unknown back end"),
        ("build --save out.xyz", "must end in"),
        ("build --json nowhere/r.json", "no folder nowhere"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2(spb, words, message):
    result = spb(*words.split(), code=2)
    (error,) = [line for line in result.stderr.splitlines() if not line.startswith("note:")]
    assert message in error
    assert result.stdout == ""


def test_a_bad_file_does_not_lose_earlier_results(results):
    assert len(results("build", *SAMPLE, "--mtx", "nowhere.mtx", code=2)) == 1


def test_a_missing_peer_exits_3_by_name_and_is_left_out_of_all(spb, monkeypatch):
    monkeypatch.delitem(sys.modules, "spbench.kernels.peers.graphblas", raising=False)
    monkeypatch.setitem(sys.modules, "suitesparse_graphblas", None)
    assert (
        "'suitesparse-graphblas<" in spb("build", *SAMPLE, "--backend", "graphblas", code=3).stderr
    )
    assert "graphblas" not in spb("build", *SAMPLE, "--backend", "all").stdout
    assert "'suitesparse-graphblas<" in spb("backends").stdout


def test_a_peer_without_the_operator_says_so(results):
    found = results("build", *SAMPLE, "--dup", "max", "--backend", "c,scipy")
    assert [result["status"] for result in found] == ["success", "not_implemented"]


@pytest.mark.parametrize(
    ("words", "value"),
    [
        ("--mtx matrices/spin.mtx", "(2.5+0j)"),
        ("--mtx matrices/ring.mtx --monoid land", "true"),
        ("--mtx matrices/counts.mtx --monoid bor", "18446744073709551615"),
        ("--gen uniform:3,3,0 --monoid min", "inf"),
        ("--mtx matrices/counts.mtx --axis rows", None),
    ],
)
def test_values_are_exact_text(results, words, value):
    assert results("reduce", *words.split(), "--iters", "1")[0]["value"] == value


def test_reduce_runs_with_no_file(spb):
    heading, row = spb("reduce", "--monoid", "min").stdout.splitlines()
    cells = dict(zip(heading.split(), row.split(), strict=True))
    assert (cells["verified"], int(cells["nnz"]) > 10**6) == ("yes", True)
    assert len(row) <= 110


def test_an_early_stop_claims_no_bandwidth(results):
    words = "--monoid", "times", "--mtx", "matrices/counts.mtx", "--iters", "1"
    (result,) = results("reduce", *words)
    assert (result["value"], result["gbps"], result["floor_fraction"]) == ("0", None, None)


def test_notes_count_duplicates_and_changed_values(spb):
    notes = spb("reduce", *SAMPLE, "--from-type", "fp64", "--type", "int32").stderr
    assert "summed 3 duplicates" in notes
    assert "the cast to int32 changed 10 values" in notes


def test_standard_input_and_a_fraction_in_an_integer_file(results):
    text = "%%MatrixMarket matrix coordinate integer general\n1 1 1\n1 1 2.75\n"
    assert results("reduce", "--mtx", "-", "--type", "fp64", input=text)[0]["value"] == "2.75"


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("build --dup max --base 1", [1.5, 2.25, 2.25, 3, 3]),
        ("csr2coo --base 1", [1.5, 3.75, 2.75, 3.5, 3]),
        ("reduce --axis rows --monoid min", [-1.5, -2.25, -2.25, -3, -3]),
    ],
)
def test_save_writes_what_was_computed(spb, tmp_path, words, expected):
    spb(*words.split(), *SAMPLE, "--save", tmp_path / "out.mtx")
    saved = spbench.read(tmp_path / "out.mtx").toarray()
    assert (saved.diagonal() if saved.shape[1] > 1 else saved[:, 0]).tolist() == expected


def test_a_matrix_name_stays_text(spb, results, tmp_path):
    path = shutil.copy("matrices/ring.mtx", tmp_path / "=a|<b>,[red]\x1b.mtx")
    words = "csr2coo", "--mtx", path, "--iters", "1", "--format"
    (row,) = csv.DictReader(io.StringIO(spb(*words, "csv").stdout))
    assert row["matrix"] == r"'=a|<b>,[red]\x1b.mtx"
    assert r"| =a\|\<b\>,\[red\]\\x1b.mtx |" in spb(*words, "markdown").stdout
    assert shlex.split(results(*words[:-1])[0]["replay"])[3] == str(path)


def on_terminal(found, width):
    console = Console(width=width, file=io.StringIO())
    console.print(terminal.render(found))
    return console.file.getvalue()


def test_a_reduction_fits_80_columns_in_one_table():
    """Its figures are fixed, since their widths depend on the machine."""
    source = Source("uniform:1000,1000,1000", True)
    (found,) = bench([Case("reduce", source, setup=Setup(["c", "scipy"], timing=Timing(2)))])
    for result in found:
        result.set_time(summarise([123e-6, 124e-6]))
        result.floor_fraction, result.value = 1, "-101.34050946260481"
    text = on_terminal(found, 80)
    (heading,) = [line.split() for line in text.splitlines() if line.startswith("backend")]
    assert heading[-1] == "value"
    assert source.text in text
    assert text.count(found[0].value) == 2


def test_plugins_lead_a_table_and_declined_cases_have_no_row(tmp_path):
    (idle := tmp_path / "idle.py").write_text("")
    plugins = {"mine": str(ROOT / "examples/plugins/kernels.py"), "idle": str(idle)}
    setup = Setup(["c", *plugins], plugins, timing=Timing(2))
    (found,) = bench([Case("csr2coo", Source("rmat:4", True), setup=setup)])
    names = [line.partition(" ")[0] for line in on_terminal(found, 200).splitlines()]
    assert [name for name in names if name in ("c", *plugins)] == ["mine", "c"]


def test_a_generated_input_and_a_flag_of_rocsparse_bench_are_explained(spb):
    assert "no matrix was given, so one is generated" in spb("csr2sell", "--iters=1").stderr
    assert "--iters" in spb("csr2coo", "-i", "100", code=2).stderr


def test_a_bare_file_is_timed_and_the_table_says_that_it_fits_in_cache(spb):
    run = spb("csr2coo", "matrices/poisson.mtx", "--iters", 1)
    row = dict(zip(*map(str.split, run.stdout.splitlines()), strict=True))
    assert (row["matrix"], row["cached"], run.stderr) == ("poisson.mtx", "yes", "")
