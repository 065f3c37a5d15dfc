"""The gate over many cases, on a simulated machine and through the commands."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from statistics import geometric_mean
from types import SimpleNamespace

import pytest
from conftest import ROOT
from test_gate import Machine

from spbench.bench.report import verdict
from spbench.bench.timing.pooling import overall
from spbench.bench.timing.result import MatrixInfo, Result
from spbench.cli import outcome
from spbench.kernels.backends import BACKENDS


def simulated(costs, seed=0, noise=0.03, budget=20):
    """The results of a command at 2%. A case's name is its position among the costs."""
    machine, results = Machine(seed, noise), []
    for position, cost in enumerate(costs):
        (found,) = machine.judge(cost, threshold=0.02, budget=budget, cases=len(costs))
        matrix = MatrixInfo(str(position), 1, 1, 1, 1, str(position))
        results.append(Result("csr2coo", "new", 1, matrix, {}, "success", gate=found))
    return results


@pytest.mark.slow
def test_the_mean_alone_fails_a_command_for_a_small_loss_everywhere():
    commands = (simulated([1.045] * 20, seed, 0.1, budget=3) for seed in range(10))
    by_mean = [results for results in commands if overall(results).pools[0].verdict == "slower"]
    alone = [results for results in by_mean if not overall(results).slower]
    assert {outcome.exit_code(results, gated=True) for results in alone} == {1}


@pytest.mark.slow
@pytest.mark.parametrize("costs", [[1.02] * 3, [1.02 * 1.5, 1.02 / 1.5, 1.02]])
def test_a_mean_at_the_threshold_seldom_raises_an_alarm(costs):
    found = (overall(simulated(costs, seed, budget=0.6)) for seed in range(200))
    assert Counter(one.pools[0].verdict for one in found)["slower"] <= 2


@pytest.mark.parametrize("seed", range(30))
def test_the_mean_and_its_verdict_follow_from_the_rows(seed):
    results = simulated([0.8, 0.97, 1 + seed / 100, 1], seed, noise=0.1, budget=2)
    (pool,) = overall(results).pools
    assert pool.ratio == pytest.approx(geometric_mean(result.gate.ratio for result in results))
    for each in (pool, *(result.gate for result in results)):
        assert each.low <= each.ratio <= each.high
        assert (each.verdict == "pass") == (each.high <= 1.02)
        assert (each.verdict == "slower") == (each.low > 1.02)


def test_a_gain_elsewhere_hides_no_slower_case():
    found = overall(simulated([0.5, 1.1, 1]))
    assert (found.verdict, found.slower, found.pools[0].verdict) == ("slower", 1, "pass")


def test_an_unfinished_or_failed_run_does_not_pass():
    results = simulated([0.5, 0.6, 0.7])
    assert verdict.headline(results).startswith("PASS")
    assert verdict.headline(results[:2]).startswith("INCONCLUSIVE")
    assert verdict.details(results[:2])[-1] == "Case by case: 2 passed, 1 not run."
    results[0] = replace(results[0], status="wrong", gate=None)
    assert verdict.headline(results).startswith("FAILED")
    worst = verdict.worst_cases(results)
    assert (worst["matrix"], worst["verdict"]) == (["0", "2", "1"], ["WRONG", "pass", "pass"])


@pytest.fixture
def gated(spb, monkeypatch, tmp_path):
    """Gates a folder of three matrices, of which b/m.mtx takes twice the baseline's time."""
    for name, file in (
        ("a.mtx", "counts.mtx"),
        ("b/m.mtx", "poisson.mtx"),
        ("c.mtx", "counts.mtx"),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        shutil.copy(ROOT / "matrices" / file, tmp_path / name)
    (tmp_path / "notes.md").write_text("no matrix")
    for backend, costs in (("scipy", [1, 1, 1]), ("c", [1, 2, 1])):
        operations = BACKENDS[backend].implementation.operations

        def prepare(problem, settings, honest=operations["csr2coo"], costs=costs):
            cost = costs.pop(0)
            return replace(honest(problem, settings), run=lambda count: cost * count * 1e-3)

        monkeypatch.setitem(operations, "csr2coo", prepare)
    words = "csr2coo", "--mtx", tmp_path, "--baseline=scipy", "--threads=1"
    return lambda *flags: spb(*words, *flags, code=1)


def test_markdown_leads_with_the_verdict_and_the_worst_case(gated):
    lines = gated("--format=markdown").stdout.splitlines()
    assert lines[0] == "**SLOWER: a slowdown of more than 5% was found.**"
    assert "3 cases, c on 1 thread takes 1.260x the time of scipy" in lines[2]
    rows = [line for line in lines if line.startswith("|")]
    assert rows[2] == "| b/m.mtx | csr2coo | c | 1 | 2.000x | 2.000-2.000 | SLOWER |"


def test_a_terminal_leads_with_the_verdict_and_the_worst_case(gated, monkeypatch):
    terminal = SimpleNamespace(stdout=SimpleNamespace(isatty=lambda: True))
    monkeypatch.setattr(outcome, "sys", terminal)
    text = gated().stdout
    assert text.startswith("SLOWER: ")
    assert text.index("b/m.mtx") < text.index("a.mtx")


@pytest.mark.parametrize("form", ["table", "csv"])
def test_outputs_for_programs_keep_their_form(gated, form):
    done = gated(f"--format={form}")
    assert len(done.stdout.splitlines()) == 1 + 3 * 2
    assert "verdict: SLOWER: " in done.stderr


def test_json_has_the_verdict(gated):
    found = json.loads(gated("--format=json").stdout)["gate"]
    assert (found["verdict"], found["slower"], found["passed"]) == ("slower", 1, 2)
    assert found["pools"][0]["ratio"] == pytest.approx(2 ** (1 / 3))


def test_a_folder_without_matrices_is_refused(spb, tmp_path):
    assert "holds no matrix file" in spb("csr2coo", "--mtx", tmp_path, code=2).stderr


@pytest.mark.slow
def test_a_suites_markdown_has_ratios_and_verdicts(spb, tmp_path):
    (tmp_path / "s.toml").write_text('matrices = ["rmat:3", "rmat:4"]\nop = "csr2coo"\niters = 20')
    flags = "--baseline=scipy", "--fail-above=99999%", "--format=markdown", "--threads=1"
    text = spb("suite", tmp_path / "s.toml", "--json", tmp_path / "out.json", *flags).stdout
    assert text.startswith("**PASS: ")
    heading, _, row = text.splitlines()[-3:]
    assert heading.endswith("| ratio | worst | worst on | verdict |")
    assert row.endswith("| 2 pass |")
