"""One problem on several back ends: prepare, verify, then time beside the floor."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from time import perf_counter
from typing import Any

from spbench.backends import BACKENDS, Backend
from spbench.backends.job import Job, Settings
from spbench.core.errors import KernelError, UnavailableError, UnsupportedError
from spbench.core.layer import trace
from spbench.measure.result import MatrixInfo, Result, Speedup
from spbench.measure.sampling import Contender, Timing, sample
from spbench.ops.problem import Problem, UnverifiableError, WrongResultError

Progress = Callable[[str], None]

_STATUSES: dict[type[Exception], str] = {
    WrongResultError: "wrong",
    UnsupportedError: "not_implemented",
    UnavailableError: "unavailable",
    KernelError: "error",
}


@dataclass(frozen=True)
class Entrant:
    backend: Backend
    settings: Settings

    @property
    def home(self) -> "Entrant":
        """Our own back end on the same device and threads."""
        return Entrant(
            BACKENDS[self.backend.home], Settings(self.settings.threads, self.settings.device)
        )


@dataclass(frozen=True)
class Plan:
    entrants: Sequence[Entrant]
    timing: Timing
    verify: bool = True


def _prepare(problem: Problem, entrant: Entrant, verify: bool, result: Result) -> tuple[Job, Any]:
    start = perf_counter()
    job = entrant.backend.prepare(problem, entrant.settings)
    result.prepare_seconds, result.kernel = perf_counter() - start, job.kernel
    if entrant.backend.home != "c":
        result.device = entrant.home.backend.probe(entrant.settings)
    job.run(1)  # so that the output that is checked comes from a repeated call, as timed ones do
    output = job.fetch()
    result.transfer_seconds = job.transfer() if job.transfer else None
    if verify:
        try:
            problem.check(output, strict=not entrant.backend.is_peer)
            result.verified = True
        except UnverifiableError as reason:
            result.message = f"the result cannot be verified: {reason}"
    result.value, result.stopped_early = problem.value(output), problem.stops_early(output)
    return job, output


def _time(problem: Problem, jobs: list[tuple[Entrant, Job, Result]], timing: Timing) -> None:
    homes = list(dict.fromkeys(entrant.home for entrant, _, _ in jobs))
    timers = [(entrant.home, job.run) for entrant, job, _ in jobs]
    timers += [(home, home.backend.module.floor(problem.traffic, home.settings)) for home in homes]
    contenders = [
        Contender(run, home.backend.module.evictor(home.settings) if timing.cold else None)
        for home, run in timers
    ]
    times = sample(contenders, timing)
    floors = dict(zip(homes, times[len(jobs) :], strict=True))
    for (entrant, _, result), seconds in zip(jobs, times, strict=False):
        result.seconds, result.floor_seconds = seconds, floors[entrant.home].median


def _speedup(result: Result, results: Sequence[Result]) -> Speedup | None:
    """Against peers with no more threads, and on the same device if any ran there."""
    home = BACKENDS[result.backend].home
    peers = [each for each in results if each.seconds and BACKENDS[each.backend].is_peer]
    near = [each for each in peers if BACKENDS[each.backend].home == home]
    threads = result.threads if BACKENDS[result.backend].is_threaded(result.op) else math.inf
    rivals = [each for each in near if each.threads <= threads] or peers
    timed = [(each.seconds, each.backend) for each in rivals if each.seconds]
    if not result.seconds or not timed:
        return None
    ours, (best, name) = result.seconds, min(timed, key=lambda each: each[0].median)
    return Speedup(
        best.median / ours.median, best.ci_low / ours.ci_high, best.ci_high / ours.ci_low, name
    )


def measure(
    problem: Problem,
    matrix: MatrixInfo,
    plan: Plan,
    progress: Progress = lambda _: None,
    on_output: Callable[[Any], None] | None = None,
) -> list[Result]:
    """`on_output` gets the first output that is not wrong."""
    results = []
    jobs: list[tuple[Entrant, Job, Result]] = []
    for entrant in plan.entrants:
        name, threads = entrant.backend.name, entrant.settings.threads
        progress(f"{'verifying' if plan.verify else 'preparing'} {name}")
        result = Result(problem.op, name, threads, matrix, problem.params, sum(problem.traffic))
        if getattr(problem, "parts", None):
            fused = entrant.backend.fuses(entrant.settings)
            result.params["passes"] = "fused" if fused else "separate"
        results.append(result)
        sizes = {"m": matrix.rows, "n": matrix.cols, "nnz": matrix.nnz, "tuples": matrix.tuples}
        trace(
            problem.op, matrix=matrix.name, **sizes, **result.params, backend=name, threads=threads
        )
        try:
            job, output = _prepare(problem, entrant, plan.verify, result)
        except tuple(_STATUSES) as error:
            result.status = next(s for kind, s in _STATUSES.items() if isinstance(error, kind))
            result.message = str(error)
            result.verified = False if result.status == "wrong" else None
            continue
        if on_output and not jobs:
            on_output(output)
        del output
        jobs.append((entrant, job, result))
    progress("timing")
    _time(problem, jobs, plan.timing)
    for result in results:
        result.speedup = _speedup(result, results)
    return results
