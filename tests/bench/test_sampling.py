"""The timing rules, on a clock that only the jobs advance."""

import itertools

import numpy as np
import pytest

from spbench.bench.timing.sampling import Clock, Sampler, Timing, sample
from spbench.bench.timing.statistics import summarise


class Bench:
    def __init__(self):
        self.now, self.log = 0.0, []

    def job(self, name, costs, **options):
        costs = itertools.cycle(costs)

        def run(count):
            self.log.append((name, count))
            seconds = next(costs) * count
            self.now += seconds
            return seconds

        return Sampler(run, **options)

    def sample(self, *samplers, **timing):
        pause = lambda _: self.log.append(("pause", 0))  # noqa: E731
        return sample(samplers, Timing(**timing), Clock(lambda: self.now, pause))


def test_short_calls_are_batched():
    bench = Bench()
    (seconds,) = bench.sample(bench.job("a", [1e-7]), iters=5)
    assert seconds.samples == pytest.approx([1e-7] * 5)
    assert bench.log[-1][1] >= 2000


def test_jobs_take_turns_with_a_pause_after_one_whose_threads_linger():
    bench = Bench()
    bench.sample(bench.job("a", [1e-3], linger=0.01), bench.job("b", [1e-3]), iters=20)
    turns = [name for name, _ in itertools.groupby(name for name, _ in bench.log)]
    assert turns == ["a", "pause", "b"] * 4


def test_a_stable_job_stops_early_and_a_noisy_one_at_its_budget():
    stable, noisy = Bench(), Bench()
    stable.sample(stable.job("a", [4e-3]), budget=0.5)
    noisy.sample(noisy.job("a", np.geomspace(3e-3, 4e-3, 11)), budget=0.5)
    assert stable.now < 0.25
    assert 0.5 < noisy.now < 0.75


def test_an_erratic_job_gets_more_samples_and_so_does_its_rival():
    bench = Bench()
    erratic, steady = bench.job("a", [0.1, 0.07, 0.28, 0.42, 0.15]), bench.job("b", [0.2])
    assert [len(seconds.samples) for seconds in bench.sample(erratic, steady, budget=0.5)] == [
        21,
        21,
    ]


def test_cold_calls_are_single_and_each_follows_an_eviction():
    bench = Bench()
    bench.sample(bench.job("a", [1e-6], evict=lambda: bench.log.append("evict")), iters=4)
    assert bench.log[-8:] == ["evict", ("a", 1)] * 4


@pytest.mark.parametrize("count", [6, 9, 24, 200])
def test_the_interval_covers_the_true_median(count):
    draws = np.random.default_rng(0).lognormal(size=(2000, count))
    covered = np.mean([s.ci_low <= 1 <= s.ci_high for s in map(summarise, draws.tolist())])
    assert 0.94 <= covered < 1
