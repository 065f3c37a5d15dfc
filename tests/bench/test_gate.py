"""The gate's rules on a simulated machine, and its exit codes."""

import itertools
import json
import math
import os
import random
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

from spbench.bench.timing.gate import Gate, judge
from spbench.bench.timing.rounds import take_round
from spbench.bench.timing.sampling import Clock, Sampler, Timing
from spbench.bench.timing.statistics import median_bounds
from spbench.core import machine
from spbench.core.errors import CrashError
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler import library

SAMPLE = "--mtx", "matrices/poisson.mtx"


def fake_times(monkeypatch, backend, costs):
    """The back end's calls of csr2coo claim to take these many milliseconds, in a cycle."""
    operations = BACKENDS[backend].implementation.operations
    honest, milliseconds = operations["csr2coo"], itertools.cycle(costs)

    def prepare(problem, settings):
        job = honest(problem, settings)
        return replace(job, run=lambda count: next(milliseconds) * count * 1e-3)

    monkeypatch.setitem(operations, "csr2coo", prepare)


class Process:
    """A plugin's process on the simulated machine. An unlucky one takes 2.4 times as long."""

    prepare_seconds = 0

    def __init__(self, machine, unlucky_share, start_seconds):
        self.machine, self.share, self.start_seconds = machine, unlucky_share, start_seconds
        self.restart(0)

    def restart(self, seed):
        self.luck = 2.4 if self.machine.rng.random() < self.share else 1
        self.machine.now += self.start_seconds

    def await_start(self):
        pass

    def prepare(self):
        pass


class Machine:
    """Its speed drifts by a third, and a call is now and then held up."""

    def __init__(self, seed, noise=0.03, unlucky_share=0, start_seconds=0):
        self.rng, self.noise, self.now, self.speed, self.log = random.Random(seed), noise, 0, 1, []
        self.processes = unlucky_share, start_seconds

    def job(self, cost):
        process = Process(self, *self.processes)

        def run(count):
            self.speed = min(max(self.speed * self.rng.lognormvariate(0, 0.01), 1), 1.33)
            delay = process.luck * (3 if self.rng.random() < 0.05 else 1)
            seconds = (
                5e-3 * count * cost * self.speed * delay * self.rng.lognormvariate(0, self.noise)
            )
            self.now += seconds
            self.log.append(cost)
            return seconds

        return Sampler(run, hosted=process)

    def judge(self, *others, timing=None, **gate):
        base, clock = self.job(1), Clock(lambda: self.now)
        pairs = [(base, job if isinstance(job, Sampler) else self.job(job)) for job in others]
        return judge(pairs, Gate("base", **gate), timing or Timing(), clock, self.rng)


@pytest.mark.parametrize(("cost", "verdict"), [(1, "pass"), (0.5, "pass"), (1.1, "slower")])
def test_the_verdict_holds_through_drift(cost, verdict):
    assert Counter(Machine(seed).judge(cost)[0].verdict for seed in range(100)) == {verdict: 100}


@pytest.mark.parametrize(("cost", "verdict"), [(1, "pass"), (1.1, "slower")])
def test_the_luck_of_a_process_decides_nothing(cost, verdict):
    found = (Machine(seed, unlucky_share=0.3).judge(cost)[0] for seed in range(50))
    counts = Counter(each.verdict for each in found)
    assert counts[verdict] >= 45
    assert counts[verdict] + counts["inconclusive"] == 50


@pytest.mark.parametrize("error", [0.009, 0.0003])
def test_looking_after_every_pair_keeps_the_chance_of_a_false_alarm(error):
    """`chances[k]` is the exact chance of no alarm so far, with k samples below the true median."""
    chances = np.ones(1)
    for count in range(1, 600):
        chances = np.convolve(chances, [0.5, 0.5])
        low, _ = median_bounds(range(count), error, sequential=True)
        chances[: int(max(low + 1, 0))] = 0
    assert error / 4 < 1 - chances.sum() <= error


def test_the_cases_of_a_command_share_the_chance_of_a_false_alarm():
    few, many = (Machine(0, 0).judge(9, cases=cases)[0].pairs for cases in (1, 1000))
    assert many >= few + math.log2(1000)


def test_it_samples_on_until_it_can_tell_or_the_budget_ends():
    clear, close, edge = (Machine(1, 0.1).judge(cost, budget=9)[0] for cost in (2, 1.12, 1.05))
    assert (clear.verdict, close.verdict, edge.verdict) == ("slower", "slower", "inconclusive")
    assert clear.pairs < close.pairs < edge.pairs < 250
    assert edge.low < 1.05 < edge.high


def test_a_plugin_that_is_slow_to_start_still_gets_a_verdict():
    assert Machine(0, start_seconds=30).judge(1)[0].verdict == "pass"


def test_sides_of_similar_speed_have_one_batch():
    """Both are faster in a batch, and one call alone would be long enough for one of them."""

    def side(seconds):
        return Sampler(lambda count: seconds * (count + 1))

    (found,) = judge([(side(0.99e-4), side(1.01e-4))], Gate("base"), Timing(iters=3))
    assert found.ratio == pytest.approx(1.01 / 0.99)


def test_too_few_pairs_give_no_interval():
    (verdict,) = Machine(0).judge(3, timing=Timing(iters=4))
    assert (verdict.verdict, verdict.pairs, verdict.low) == ("inconclusive", 4, None)


def test_each_side_goes_first_about_half_the_time():
    simulated = Machine(0)
    sides = [simulated.job(9), simulated.job(10)]
    last = Counter()
    for _ in range(400):
        take_round(sides, Timing(), Clock(lambda: simulated.now), simulated.rng)
        last[simulated.log[-1]] += 1
    assert 160 < last[9] < 240


def test_a_crash_ends_only_its_own_pair():
    calls = itertools.count()

    def crashing(count):
        if next(calls) > 10:
            raise CrashError("died")
        return 1e-3

    crashed, sound = Machine(0).judge(Sampler(crashing), 1)
    assert (crashed, sound.verdict) == (None, "pass")


@pytest.mark.parametrize("count", [11, 20, 333, 2560])
def test_the_bounds_are_scipys(count):
    samples = [random.Random(k).random() for k in range(count)]
    assert median_bounds(samples, 0.001) == stats.quantile_test(samples).confidence_interval(0.998)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("costs", "code", "verdict"),
    [([1.04], 0, "pass"), ([1.06], 1, "slower"), ([0.5] * 50 + [2] * 50, 4, "inconclusive")],
)
def test_exit_codes(results, monkeypatch, costs, code, verdict):
    fake_times(monkeypatch, "scipy", [1])
    fake_times(monkeypatch, "c", costs)
    ours, base = results(
        "csr2coo", *SAMPLE, "--baseline=scipy", "--fail-above=5%", "--iters=20", code=code
    )
    assert (ours["gate"]["verdict"], base["gate"]) == (verdict, None)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("csr2coo --baseline c", "nothing to compare"),
        ("build --dup max --baseline scipy", "compared nothing"),
        ("csr2coo --fail-above 5%", "need a --baseline"),
        ("csr2coo --baseline scipy --fail-above 0.05", "such as 5%"),
        ("csr2coo --baseline scipy --fail-above nan%", "such as 5%"),
        ("csr2coo --baseline scipy --budget nan", "seconds above 0"),
        ("csr2coo --baseline spicy", "unknown back end"),
        ("reduce --expect abc", "not a value of the type fp64"),
        ("reduce --expect 1,5", "decimal point"),
        ("reduce --expect 1 --monoid min,max", "each of min,max"),
        ("reduce --expect 1 --axis rows", "--axis all"),
        ("reduce --expect 1 --rtol -1", "--rtol takes"),
        ("reduce --rtol 1", "needs --expect"),
    ],
)
def test_a_check_that_checks_nothing_exits_2(spb, words, message):
    assert message in spb(*words.split(), *SAMPLE, code=2).stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "code"),
    [
        ("--expect 48", 0),
        ("--expect 48.001 --no-verify", 1),
        ("--expect 48.001 --rtol 1e-4", 0),
        ("--expect inf --rtol 1", 1),
        ("--expect nan", 1),
        ("--expect 4.8e1 --type int8", 0),
        ("--expect 304 --type int8", 1),
        ("--expect (48+0j) --type fc32", 0),
        ("--expect TRUE --monoid lor", 0),
        ("--expect -1,4 --monoid min,max", 0),
        ("--expect -1,5 --monoid min,max", 1),
        ("--mtx matrices/counts.mtx --monoid bor --expect 18446744073709551615", 0),
        ("--mtx matrices/counts.mtx --monoid bor --expect 18446744073709551614", 1),
    ],
)
def test_expect(results, words, code):
    source = () if "--mtx" in words else SAMPLE
    result = results("reduce", *source, *words.split(), "--iters=1", code=code)[0]
    assert result["status"] == ("error" if code else "success")
    assert result["verified"] is (None if "--no-verify" in words else True)


@pytest.mark.parametrize(
    ("files", "warned"),
    [
        ({"cpu.max": "150000 100000\n"}, True),
        ({"cpu.max": "max 100000\n", "job/cpu.max": "50000 100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "100000\n", "cpu/cpu.cfs_period_us": "100000\n"}, True),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, False),
        ({"cpu.max": "200000 100000\n"}, False),
    ],
)
def test_a_cpu_quota_below_the_threads_is_warned_of(spb, monkeypatch, tmp_path, files, warned):
    for name, text in {**files, "own": "0::/job/step\n"}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    assert ("CPU quota" in spb("csr2coo", *SAMPLE, "--threads=2", "--iters=1").stderr) == warned


@pytest.mark.parametrize(
    ("costs", "flags", "expected"),
    [([1], "", ["cached"]), ([1], "--cold", []), ([1, 2, 3], "--cold", ["noisy"])],
)
def test_warnings_of_noise_and_cache(results, monkeypatch, costs, flags, expected):
    monkeypatch.setattr("spbench.bench.timing.findings.largest_cache", lambda: 1 << 20)
    fake_times(monkeypatch, "c", costs)
    (result,) = results("csr2coo", *SAMPLE, "--iters=6", "--threads=1", *flags.split())
    assert [name for name in result["warnings"] if name != "quota"] == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "change",
    [("spbench_plugin_csr2coo(", "spbench_plugin_csr2co("), ("p->ptr_bytes != 4", "p->rows > 20")],
    ids=["misspelt", "declines"],
)
@pytest.mark.parametrize("command", ["csr2coo", "suite"])
def test_a_declined_case_does_not_pass_unseen(spb, c_plugin, tmp_path, change, command):
    (suite := tmp_path / "s.toml").write_text('op = "csr2coo"\nmatrices = ["rmat:4", "rmat:5"]')
    inputs = (
        [suite, "--json", tmp_path / "r.json"]
        if command == "suite"
        else ["--gen=rmat:4", "--gen=rmat:5"]
    )
    words = (
        command,
        *inputs,
        f"--plugin=new={c_plugin('new', change)}",
        "--fail-above=9999%",
        "--iters=20",
        "-q",
    )
    done = spb(*words, f"--plugin=old={c_plugin('old')}", "--baseline=old", code=1)
    assert "verdict: FAILED" in done.stderr and "declined a case that old ran" in done.stderr
    if "rows" in change[1]:
        assert "1 passed, 1 declined" in spb(*words, "--baseline=c").stderr


LOGGING = """
import os
import numpy as np
with open(__file__ + ".log", "a") as log:
    print(os.getpid(), os.getppid(), os.environ["OMP_NUM_THREADS"], file=log)

def csr2coo(p):
    return np.repeat(np.arange(p.rows), np.diff(p.input.row_ptr))
"""


@pytest.mark.slow
def test_each_pair_has_fresh_processes_from_one_parent(results, tmp_path, monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "64")
    (plugin := tmp_path / "p.py").write_text(LOGGING)
    flags = "--baseline=a", "--iters=10", "--fail-above=9999%", "--threads=1"
    found = results("csr2coo", *SAMPLE, f"--plugin=a={plugin}", f"--plugin=b={plugin}", *flags)
    own, parents, threads = np.loadtxt(f"{plugin}.log").T
    assert (len(set(own)), len(set(parents)), set(threads)) == (2 * (1 + 10), 1, {1})
    assert [len(result["seconds"]["samples"]) for result in found] == [10, 10]


def test_each_thread_count_has_its_own_environment(results, tmp_path):
    (plugin := tmp_path / "p.py").write_text(LOGGING)
    found = results("csr2coo", *SAMPLE, f"--plugin=a={plugin}", "--threads=1,2", "--iters=1")
    assert list(np.loadtxt(f"{plugin}.log", ndmin=2)[:, 2]) == [each["threads"] for each in found]


@pytest.mark.parametrize("factor", [1, 3])
def test_a_plugin_that_uses_more_cores_than_it_was_given_is_told_of(spb, tmp_path, factor):
    """Its clock claims the CPU time, which a busy machine might not grant to real threads."""
    clock = f"import time; time.process_time = lambda: {factor} * time.perf_counter()\n"
    (plugin := tmp_path / "p.py").write_text(LOGGING + clock * (factor > 1))
    errors = spb("csr2coo", *SAMPLE, f"--plugin=a={plugin}", "--threads=1", "--iters=9").stderr
    assert ("more CPU time than its threads allow" in errors) == (factor > 1)


def test_no_more_threads_are_reported_than_run(spb):
    done = spb("csr2coo", *SAMPLE, "--threads=1000", "--iters=1", "--format=json", "-q")
    assert json.loads(done.stdout)["results"][0]["threads"] == len(os.sched_getaffinity(0))
    assert "nothing runs on more threads" in done.stderr


def test_an_order_without_effect_is_told_and_not_replayed(spb):
    done = spb("spmv", *SAMPLE, "--order=shuffled", "--iters=1", "--format=json", "-q")
    assert "--order has no effect" in done.stderr
    assert "--order" not in json.loads(done.stdout)["results"][0]["replay"]


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/slurm/job/step", {"slurm/job/memory.max": "4096", "slurm/cpu.max": "150000 100000"}),
        ("0::/slurm/job/step", {"slurm/job/memory.high": "4096", "slurm/cpu.max": "150000 100000"}),
        (
            "4:memory:/job\n3:cpu,cpuacct:/job",
            {
                "memory/job/memory.limit_in_bytes": "4096",
                "cpu/job/cpu.cfs_quota_us": "150000",
                "cpu/job/cpu.cfs_period_us": "100000",
            },
        ),
    ],
)
def test_the_limits_of_the_own_control_group_are_found(monkeypatch, tmp_path, own, files):
    for name, text in {**files, "memory.max": "max", "own": own}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True, parents=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(machine, "CGROUPS", tmp_path)
    monkeypatch.setattr(machine, "OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(library, "_cores_within_quota", library._cores_within_quota.__wrapped__)
    assert (machine.memory_limits(), machine.cpu_quota()) == ([4096], 1.5)
    assert library.default_threads() == 1
