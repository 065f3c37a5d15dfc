"""The products and the sweeps that rocSPARSE's own scripts ask for."""

import json
import shlex
from pathlib import Path

import pytest
from conftest import ROOT

import spbench
from spbench.bench.timing.payoff import Payoff
from spbench.cli.rocsparse_case import FUNCTIONS

LAST_HEADINGS = "GFlop/s GB/s msec iter verified function import ctype itype jtype"
SCRIPT_FLAGS = "--precision d --device 0 --alpha 1 --beta 0 --iters 1000 --rocalution a.csr"
PLUGIN = f"mine={ROOT}/examples/plugins/kernels.py"


@pytest.fixture
def run(spb, tmp_path, monkeypatch):
    """a.csr is 144 by 144, with 672 entries and at most 5 in a row. b.csr is 5 by 5, with 13."""
    monkeypatch.chdir(tmp_path)
    Path("DIR").mkdir()
    for name, source in (("a", "poisson"), ("b", "assembly"), ("DIR/a", "poisson")):
        spbench.write(f"{name}.csr", spbench.read(ROOT / f"matrices/{source}.mtx"))
    return lambda words, *more, **options: spb(*words.split(), *more, **options)


def tables(done):
    lines = done.stdout.splitlines()
    return [
        dict(zip(line.split(), lines[number + 1].split(), strict=True))
        for number, line in enumerate(lines)
        if line.startswith("M ")
    ]


def stored(name="out.json"):
    return json.loads(Path(name).read_text())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "headings", "cells"),
    [
        ("csrmv", "nnz_A alpha beta algorithm", "672 1.00 0.00 default"),
        ("coomv --spmv_alg 5", "nnz_A alpha beta", "672 1.00 0.00"),
        ("ellmv", "ell_nnz ell_width alpha beta", "720 5 1.00 0.00"),
        ("bsrmv --blockdim 4", "bdim_A bdir_A alpha beta", "4 row 1.00 0.00"),
    ],
)
def test_the_lines_of_the_scripts(run, words, headings, cells):
    Path("a.csr").unlink()
    done = run(f"--matrices-dir DIR -f {words} {SCRIPT_FLAGS}")
    (table,) = tables(done)
    assert " ".join(table) == f"M N {headings} {LAST_HEADINGS}"
    assert min(float(table.pop(name)) for name in ("msec", "GB/s", "GFlop/s")) >= 0
    function = words.split()[0]
    assert " ".join(table.values()) == f"144 144 {cells} 1000 no {function} a f64_r i32 i32"
    assert ("chooses nothing" in done.stderr) == ("--spmv_alg" in words)


@pytest.mark.parametrize(
    ("words", "flops", "size"),
    [
        ("csrmv", 2 * 672, (145 + 672) * 4 + (672 + 288) * 8),
        ("csrmv --beta -2", 2 * 672 + 144, (145 + 672) * 4 + (672 + 432) * 8),
        ("coomv", 2 * 672, 2 * 672 * 4 + (672 + 288) * 8),
        ("ellmv", 2 * 720, 720 * 4 + (720 + 288) * 8),
        ("bsrmv --blockdim 150 --beta 1", 2 * 150**2 + 150, 3 * 4 + (150**2 + 450) * 8),
    ],
)
def test_rates_follow_the_formulas(run, words, flops, size):
    (table,) = tables(run(f"-f {words} -r d -v 1 --rocalution a --bench-o out.json"))
    timing = stored()["results"][0]["timing"]
    milliseconds = float(timing["time"][0])
    assert float(timing["flops"][0]) == pytest.approx(flops / milliseconds / 1e6, rel=1e-4)
    assert float(timing["bandwidth"][0]) == pytest.approx(size / milliseconds / 1e6, rel=1e-4)
    assert float(table["GFlop/s"]) == pytest.approx(float(timing["flops"][0]), abs=0.006)
    assert table["verified"] == "yes"


@pytest.mark.slow
def test_the_sweep_of_the_samples(run):
    words = "-f csrsort --bench-x --rocalution a.csr b.csr --iters 400 --bench-n 10"
    done = run(words, "--bench-o", "out.json", "--json", "ours.json")
    assert [table["import"] for table in tables(done)] == ["a"] * 10 + ["b"] * 10
    sweep, results = stored(), stored("ours.json")["results"]
    assert (sweep["xargs"], sweep["yargs"]) == (["a.csr", "b.csr"], [""])
    assert sweep["cmdline"].startswith(f"spbench {words}")
    for point, runs in zip(sweep["results"], (results[:10], results[10:]), strict=True):
        times = sorted(1e3 * result["seconds"]["median"] for result in runs)
        expected = [(times[4] + times[5]) / 2, times[1], times[8]]
        assert list(map(float, point["timing"]["time"])) == pytest.approx(expected, rel=1e-5)
        assert point["timing"]["flops"] == ["0"] * 3
        median, low, high = map(float, point["timing"]["bandwidth"])
        assert low <= median <= high


def test_the_x_axis_changes_fastest_and_then_the_earlier_flag(run):
    done = run("-f coomv -r s d --bench-x -m 20 30 --alpha -1 -.5 --bench-o out.json")
    found = [(table["M"], table["ctype"], table["alpha"]) for table in tables(done)]
    alphas, types = ("-1.00", "-0.50"), ("f32_r", "f64_r")
    assert found == [(m, name, alpha) for alpha in alphas for name in types for m in ("20", "30")]
    titles = ["r=s,alpha=-1", "r=d,alpha=-1", "r=s,alpha=-.5", "r=d,alpha=-.5"]
    (again,) = tables(run("", *shlex.split(stored()["results"][3]["cmdline"])[1:]))
    assert (again["M"], again["ctype"], again["alpha"]) == found[3]
    assert stored()["yargs"] == titles


def test_nothing_that_is_repeated_is_dropped_in_silence(run):
    done = run("-f csr2coo --rocalution a.csr -i 2 --rocalution=b.csr -i3 --file= --mtx c.mtx")
    assert [(table["import"], table["iter"]) for table in tables(done)] == [("a", "3"), ("b", "3")]
    assert "-i is repeated" in done.stderr
    assert "--mtx is unused" in done.stderr
    assert "note" not in run("-qf csr2coo -i 2 -i 3").stderr


def test_a_missing_file_leaves_a_gap_and_loses_no_earlier_result(run):
    done = run("-f csrmv --bench-x --rocalution a none --bench-o out.json", code=2)
    first, second = (point["timing"]["time"][0] for point in stored()["results"])
    assert (float(first) > 0, second, len(tables(done))) == (True, "nan", 1)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "backends"),
    [("", ["mine"]), ("--backend c", ["c", "mine"]), ("--backend MINE c", ["mine", "c"])],
)
def test_a_plugin_is_a_back_end(run, words, backends):
    run(f"-f csr2coo -v 1 --json out.json {words} --plugin", PLUGIN)
    found = [(result["backend"], result["verified"]) for result in stored()["results"]]
    assert found == [(name, True) for name in backends]


def test_only_the_product_is_timed(run, monkeypatch):
    monkeypatch.delattr(Payoff, "_costs_of")
    monkeypatch.delattr(Payoff, "_start")
    run("-f bsrmv --json out.json")
    assert [result["convert_seconds"] for result in stored()["results"]] == [None]


def test_onemkl_is_not_also_timed_optimized(run, results):
    layouts = {
        result["params"]["layout"]
        for result in results("spmv", "--gen=rmat:4", "--iters=1", "--backend=all")
    }
    if "optimized" not in layouts:
        pytest.skip("oneMKL is not installed")
    assert [table["algorithm"] for table in tables(run("-f csrmv --backend mkl"))] == ["default"]


def test_spmv_prints_the_same_tables(run):
    ours = tables(run("spmv --mtx a.csr --layout all --iters 2 --format rocsparse"))
    theirs = tables(run("-f csrmv coomv ellmv bsrmv -r d -v 1 -i 2 --rocalution a"))
    for table in ours + theirs:
        del table["msec"], table["GB/s"], table["GFlop/s"]
    assert ours[:4] == theirs
    assert ours[4]["function"] == "sellmv"


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--bench-x", "before the flag"),
        ("--bench-x -m 1 2 --bench-x -n 1 2", "must stand once"),
        ("--bench-x a.csr", "follows no flag"),
        ("--bench-n 1 2", "takes one value"),
        ("--bench-n 99999999999", "at most 10,000 runs"),
        ("-m", "needs a value"),
        ("-m 5 x", "'x' is not a valid"),
        ("--alpha 1j", "--precision c or z"),
        ("--mtx - --bench-n 2", "only once"),
        ("--rocalution b a --bench-o a.csr", "would replace"),
        ("--bench-o out.json --json out.json", "both name"),
    ],
)
def test_a_bad_line_is_refused_before_any_run(run, words, message):
    done = run(f"-f csrmv {words}", code=2)
    assert message in done.stderr
    assert not done.stdout


@pytest.mark.parametrize("page", ["docs/rocsparse.md"])
def test_the_docs_name_every_function(page):
    assert ", ".join(FUNCTIONS[:-1]) + f" and {FUNCTIONS[-1]}" in (ROOT / page).read_text()
