"""The gate over many cases, on a simulated machine and through the commands."""

import json
import shutil
from collections import Counter
from dataclasses import replace
from types import SimpleNamespace

import pytest
from conftest import ROOT
from test_gate import Machine

from spbench.bench import running, suite
from spbench.bench.case import Case, Setup
from spbench.bench.report import json as stored
from spbench.bench.report import verdict
from spbench.bench.suite.spec import Task
from spbench.bench.suite.supervisor import Outcome
from spbench.bench.timing.gate import SURVEY_PAIRS, Gate, judge
from spbench.bench.timing.pooling import overall
from spbench.bench.timing.result import MatrixInfo, Result
from spbench.bench.timing.sampling import Clock, Timing
from spbench.cli import outcome
from spbench.files.read.inputs import Source
from spbench.kernels.backends import BACKENDS


class Simulation:
    """Stands in for a Bench. A case's name is its position among the costs."""

    def __init__(self, costs, seed=0, noise=0.03, budget=20):
        self.machine, self.costs, self.visits = Machine(seed, noise), costs, []
        setup = Setup(gate=Gate("base", 0.02, budget, len(costs), may_postpone=True))
        self.cases = [Case("csr2coo", Source(str(k), True), setup=setup) for k in range(len(costs))]

    def run(self, case, *_):
        machine, name = self.machine, case.source.name
        self.visits.append(int(name))
        pair = machine.job(1), machine.job(self.costs[int(name)])
        (found,) = judge([pair], case.setup.gate, Timing(), Clock(lambda: machine.now), machine.rng)
        matrix = MatrixInfo(name, 1, 1, 1, 1, name)
        return [Result(case.op, "new", 1, matrix, {}, "success", gate=found)]

    def close(self):
        pass

    def surveys(self):
        return [result for case in self.cases for result in self.run(case)]

    def command(self, monkeypatch):
        monkeypatch.setattr(running, "Bench", lambda: self)
        return [result for (result,) in dict(running.bench(self.cases)).values()]

    def suite(self, monkeypatch, path, resume=False):
        def outcomes(matrices):
            for (task,) in matrices:
                yield task, Outcome(self.run(task.case), [])

        monkeypatch.setattr(suite, "_on_this_machine", outcomes)
        matrices = [[Task(case.source.name, case, 600)] for case in self.cases]
        return suite.run_suite(matrices, path, resume)


@pytest.fixture(params=["command", "suite"])
def run(request, monkeypatch, tmp_path):
    if request.param == "command":
        return lambda simulation: simulation.command(monkeypatch)
    return lambda simulation: simulation.suite(monkeypatch, tmp_path / "results.json")


def test_the_mean_finds_a_small_loss_that_single_cases_do_not():
    found = [overall(Simulation([1.03] * 20, seed, 0.04).surveys()) for seed in range(40)]
    assert sum(one.pools[0].verdict == "slower" for one in found) >= 38
    assert sum(one.slower for one in found) < 0.2 * 40 * 20
    assert all(1.02 < one.pools[0].ratio < 1.04 for one in found)


@pytest.mark.parametrize("costs", [[1.02] * 3, [1.02 * 1.5, 1.02 / 1.5, 1.02]])
def test_a_mean_at_the_threshold_seldom_raises_an_alarm(costs):
    """The budget leaves each survey its least number of pairs, which makes many runs cheap."""
    found = (overall(Simulation(costs, seed, budget=0.7).surveys()) for seed in range(600))
    assert Counter(one.pools[0].verdict for one in found)["slower"] <= 3


def test_the_mean_alone_fails_a_command_and_ends_it(run):
    simulation = Simulation([1.035] * 20, noise=0.09)
    results = run(simulation)
    assert (overall(results).verdict, overall(results).slower) == ("slower", 0)
    assert outcome.exit_code(results, gated=True) == 1
    assert simulation.visits == list(range(20))


def test_only_undecided_cases_get_a_second_pass(run):
    simulation = Simulation([0.9, 1.012, 0.9])
    results = run(simulation)
    assert simulation.visits == [0, 1, 2, 1]
    assert [result.matrix.name for result in results] == ["0", "1", "2"]
    assert (overall(results).verdict, overall(results).pools[0].cases) == ("pass", 3)


def test_a_gain_elsewhere_hides_no_slower_case(run):
    simulation = Simulation([0.5, 1.028, 1.02])
    found = overall(run(simulation))
    assert (found.verdict, found.slower, found.pools[0].verdict) == ("slower", 1, "pass")
    assert simulation.visits == [0, 1, 2, 1, 2, 1]


def test_a_slower_case_is_measured_again_before_the_undecided_ones(run):
    simulation = Simulation([1.02, 0.5, 1.2])
    assert overall(run(simulation)).verdict == "slower"
    assert simulation.visits == [0, 1, 2, 2]


def test_a_slowdown_that_does_not_recur_fails_no_command(run):
    simulation = Simulation([0.9, 1.1, 0.9])
    first_visit = simulation.run

    def visit(case, *_):
        results = first_visit(case)
        simulation.costs[int(case.source.name)] = 0.9
        return results

    simulation.run = visit
    assert overall(run(simulation)).verdict == "pass"
    assert simulation.visits == [0, 1, 2, 1]


@pytest.mark.parametrize(
    ("costs", "visits", "name"),
    [
        ([1.2, 1.2], 2, "slower"),
        ([1.2, 1], 2, "pass"),
        ([1.2] * 7, 7, "slower"),
        ([1.2, 1.2, 1.2, 0.8], 7, "inconclusive"),
    ],
)
def test_a_single_case_is_slower_only_on_every_visit(run, costs, visits, name):
    simulation, left = Simulation([0]), list(costs)
    first_visit = simulation.run

    def visit(case, *_):
        simulation.costs[0] = left.pop(0)
        gate = replace(case.setup.gate, visits=visits)
        return first_visit(replace(case, setup=replace(case.setup, gate=gate)))

    simulation.run = visit
    assert (overall(run(simulation)).verdict, left) == (name, [])


def test_a_case_whose_baseline_fails_in_a_later_pass_is_not_tried_for_ever(run):
    simulation = Simulation([0.9, 1.1])
    first_visit = simulation.run

    def visit(case, *_):
        (result,) = first_visit(case)
        return [replace(result, gate=None) if case.setup.gate.budget_left else result]

    simulation.run = visit
    assert overall(run(simulation)).verdict == "slower"
    assert simulation.visits == [0, 1, 1]


def test_both_passes_share_one_budget(run):
    simulation = Simulation([1.02, 1.02], budget=5)
    assert overall(run(simulation)).verdict == "inconclusive"
    assert simulation.machine.now == pytest.approx(2 * 5, rel=0.01)


def test_a_resumed_suite_takes_up_the_second_pass_once(monkeypatch, tmp_path):
    simulation, path = Simulation([0.9, 1.02], budget=5), tmp_path / "results.json"
    stored.write(path, [replace(one, case=one.matrix.name) for one in simulation.surveys()])
    for _ in range(2):
        simulation.suite(monkeypatch, path, resume=True)
        assert simulation.visits == [0, 1, 1]


def test_a_case_that_cannot_be_run_again_goes_on_at_once():
    (found,) = Machine(0).judge(1.05, budget=5, cases=2)
    assert (found.budget_left, len(found.blocks)) == (0, 20)
    assert found.pairs > SURVEY_PAIRS
    sources = Source("-", False), Source("/dev/null", False), Source(__file__, False)
    assert [source.can_be_read_again for source in sources] == [False, False, True]


def test_an_unfinished_or_failed_run_does_not_pass():
    results = Simulation([0.5, 0.6, 0.7]).surveys()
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
    for backend, costs in (("scipy", [1, 1, 1, 1]), ("c", [1, 2, 1, 2])):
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


def test_a_suites_markdown_has_ratios_and_verdicts(spb, tmp_path):
    (tmp_path / "s.toml").write_text('matrices = ["rmat:3", "rmat:4"]\nop = "csr2coo"\niters = 20')
    flags = "--baseline=scipy", "--fail-above=99999%", "--format=markdown", "--threads=1"
    text = spb("suite", tmp_path / "s.toml", "--json", tmp_path / "out.json", *flags).stdout
    assert text.startswith("**PASS: ")
    heading, _, row = text.splitlines()[-3:]
    assert heading.endswith("| ratio | worst | worst on | verdict |")
    assert row.endswith("| 2 pass |")
