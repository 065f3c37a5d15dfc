"""After how many calls a preparation has earned its time: a layout's conversion, or a plan."""

import math
from collections.abc import Mapping
from dataclasses import replace

from spbench.bench.problems.problem import Problem
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Sampler
from spbench.kernels.backends import BACKENDS
from spbench.kernels.job import Job, Settings, host_timer

START = "csr"
"""The layout that a user is taken to have."""


def break_even(convert_seconds: float, before: float, after: float) -> int | None:
    """None if a product in the new layout is no faster."""
    return math.ceil(convert_seconds / (before - after)) if after < before else None


class Payoff:
    """Holds the further samplers that this takes, which run in the same turns as the products.

    A layout is compared with its back end's own CSR. If that is not among the jobs, ours on the
    same device and threads is timed for the purpose.
    """

    def __init__(
        self,
        problems: Mapping[Candidate, Problem],
        jobs: Mapping[Candidate, Job],
        samplers: Mapping[Candidate, Sampler],
        cold: bool,
    ) -> None:
        self._products = dict(samplers)
        self._conversions: dict[Candidate, Sampler] = {}
        self._pairs: dict[Candidate, tuple[Sampler, Sampler]] = {}
        self.samplers: list[Sampler] = []
        for candidate in samplers:
            if candidate.layout not in ("", START):
                problem = problems[candidate]
                conversion = self._conversion(candidate, problem, jobs[candidate], cold)
                self._pairs[candidate] = conversion, self._start(candidate, problem, cold)
            elif timer := jobs[candidate].run_without_plan:
                plan = self._conversion(candidate, problems[candidate], jobs[candidate], cold)
                self.samplers.append(replace(candidate.sampler(timer, cold), incidental=True))
                self._pairs[candidate] = plan, self.samplers[-1]

    def _conversion(self, candidate: Candidate, problem: Problem, job: Job, cold: bool) -> Sampler:
        """A layout of ours is made by our conversion on the CPU, whoever multiplies by it."""
        timer, threads = job.run_conversion, candidate.settings.threads
        if not timer:
            candidate = Candidate(BACKENDS["c"], Settings(threads), candidate.layout)
            converter = problem.converter(threads)
            assert converter, "a back end with a layout of its own times its conversion"
            timer = host_timer(converter)
        if candidate not in self._conversions:
            self._conversions[candidate] = replace(candidate.sampler(timer, cold), incidental=True)
            self.samplers.append(self._conversions[candidate])
        return self._conversions[candidate]

    def _start(self, candidate: Candidate, problem: Problem, cold: bool) -> Sampler:
        start = replace(candidate, layout=START)
        if start not in self._products:
            start = start.device_owner
        if start not in self._products:
            job = start.backend.prepare(problem.in_layout(START), start.settings)
            self._products[start] = start.sampler(job.run, cold)
            self.samplers.append(self._products[start])
        return self._products[start]

    def record(self, results: Mapping[Candidate, Result]) -> None:
        for candidate, result in results.items():
            if candidate.layout == START and result.seconds:
                result.convert_seconds, result.break_even = 0.0, 0
            elif result.op == "rebuild" and result.role == "plugin" and result.seconds:
                result.convert_seconds = result.prepare_seconds
        for candidate, (conversion, start) in self._pairs.items():
            result, cost, before = results[candidate], conversion.seconds, start.seconds
            if result.seconds and cost and before:
                result.convert_seconds = cost.median
                result.break_even = break_even(cost.median, before.median, result.seconds.median)
