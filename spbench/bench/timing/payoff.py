"""After how many calls a preparation has earned its time: an ordering, a layout or a plan."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial

from spbench.bench.problems.options import PLAIN, Variant
from spbench.bench.problems.problem import Problem
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Sampler
from spbench.bench.timing.statistics import Seconds
from spbench.core.errors import UnsupportedError
from spbench.kernels.backends import BACKENDS
from spbench.kernels.job import Job, Settings, Timer, host_timer


def break_even(convert_seconds: float, before: float, after: float) -> int | None:
    """None if a product in the new layout is no faster."""
    return math.ceil(convert_seconds / (before - after)) if after < before else None


def _record(result: Result, costs: Sequence[Seconds], before: Seconds, after: Seconds) -> None:
    least, most = map(sum, zip(*(cost.likely for cost in costs), strict=True))
    result.convert_seconds = sum(cost.median for cost in costs)
    result.break_even = break_even(result.convert_seconds, before.median, after.median)
    result.break_even_low = break_even(least, before.likely[1], after.likely[0])
    result.break_even_high = break_even(most, before.likely[0], after.likely[1])
    result.csr_seconds = before.median if result.layout else None


class Payoff:
    """Holds the further samplers that this takes, which run in the same turns as the products.

    A variant is compared with its back end's own plain CSR. If that is not among the jobs, ours on
    the same device and threads is timed for the purpose.
    """

    def __init__(
        self,
        problems: Mapping[Candidate, Problem],
        jobs: Mapping[Candidate, Job],
        samplers: Mapping[Candidate, Sampler],
        cold: bool,
    ) -> None:
        self._products, self._cold = dict(samplers), cold
        self._costs: dict[Candidate, Sampler] = {}
        self._comparisons: dict[Candidate, tuple[list[Sampler], Sampler]] = {}
        self.samplers: list[Sampler] = []
        for candidate in samplers:
            problem, job = problems[candidate], jobs[candidate]
            if timer := job.run_without_plan:
                start = replace(candidate.sampler(timer, cold), incidental=True)
                self.samplers.append(start)
            elif candidate.variant.layout and candidate.variant != PLAIN:
                try:
                    start = self._start(candidate, problem)
                except UnsupportedError:  # Our GPU kernels take fewer problems than plugins do.
                    continue
            else:
                continue
            self._comparisons[candidate] = self._costs_of(candidate, problem, job), start

    def _cost(self, payer: Candidate, timer: Timer) -> Sampler:
        if payer not in self._costs:
            self._costs[payer] = replace(payer.sampler(timer, self._cold), incidental=True)
            self.samplers.append(self._costs[payer])
        return self._costs[payer]

    def _costs_of(self, candidate: Candidate, problem: Problem, job: Job) -> list[Sampler]:
        """Orderings and our own layouts are made on the CPU, whoever multiplies by them."""
        threads, variant, costs = candidate.settings.threads, candidate.variant, []
        on_cpu = partial(Candidate, BACKENDS["c"], Settings(threads))
        if reorder := problem.reorderer(threads):
            costs.append(self._cost(on_cpu(Variant(reorder=variant.reorder)), host_timer(reorder)))
        if job.run_conversion:
            costs.append(self._cost(candidate, job.run_conversion))
        elif convert := problem.converter(threads):
            costs.append(self._cost(on_cpu(variant), host_timer(convert)))
        return costs

    def _start(self, candidate: Candidate, problem: Problem) -> Sampler:
        start = replace(candidate, variant=PLAIN)
        if start not in self._products:
            start = start.device_owner
        if start not in self._products:
            job = start.backend.prepare(problem.in_variant(PLAIN), start.settings)
            self._products[start] = start.sampler(job.run, self._cold)
            self.samplers.append(self._products[start])
        return self._products[start]

    def record(self, results: Mapping[Candidate, Result]) -> None:
        for candidate, result in results.items():
            if candidate.variant == PLAIN and result.seconds:
                result.convert_seconds, result.break_even = 0.0, 0
            elif result.op == "rebuild" and result.role == "plugin" and result.seconds:
                result.convert_seconds = result.prepare_seconds
        for candidate, (samplers, start) in self._comparisons.items():
            result, costs = results[candidate], [each.seconds for each in samplers if each.seconds]
            if result.seconds and start.seconds and len(costs) == len(samplers):
                _record(result, costs, start.seconds, result.seconds)
