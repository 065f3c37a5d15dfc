"""One problem on several back ends: prepare, verify, then time beside the floor."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from time import perf_counter
from typing import Any

from spbench.backends import BACKENDS, Backend
from spbench.backends.job import Job, Settings, Timer
from spbench.core import errors
from spbench.core.errors import UnverifiableError, WrongResultError
from spbench.core.layer import trace
from spbench.measure.gate import Gate, judge
from spbench.measure.machine import describe_machine
from spbench.measure.result import MatrixInfo, Result, Speedup, Status
from spbench.measure.sampling import SLOW_SECONDS, Contender, Timing, sample
from spbench.measure.warnings import warnings_for
from spbench.problems.problem import Problem

Progress = Callable[[str], None]

STATUSES: dict[type[Exception], Status] = {
    WrongResultError: "wrong",
    errors.UnsupportedError: "not_implemented",
    errors.UnavailableError: "unavailable",
    errors.CrashError: "crashed",
    errors.HangError: "timeout",
    errors.KernelError: "error",
}
_GATED_FLOOR_SAMPLES = 9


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
    gate: Gate | None = None


@dataclass
class _Run:
    entrant: Entrant
    job: Job
    result: Result
    first_seconds: float = 0


def _fail(result: Result, error: Exception) -> None:
    """An error that is not one back end's own ends the whole problem."""
    if not isinstance(error, tuple(STATUSES)):
        raise error
    result.status = next(status for kind, status in STATUSES.items() if isinstance(error, kind))
    result.message, result.verified = str(error), False if result.status == "wrong" else None
    result.seconds = result.gbps = result.floor_fraction = result.gate = None


def _verified_output(problem: Problem, run: _Run, verify: bool) -> Any:
    job, result = run.job, run.result
    # So that the output that is checked comes from a repeated call, as timed ones do.
    run.first_seconds = job.run(1)
    output = job.fetch()
    result.transfer_seconds = job.transfer() if job.transfer else None
    if verify:
        try:
            problem.check(output, strict=run.entrant.backend.is_ours)
            result.verified = True
        except UnverifiableError as reason:
            result.message = f"the result cannot be verified: {reason}"
    result.value, result.stopped_early = problem.value(output), problem.stops_early(output)
    if problem.wrapped(output):
        result.warnings.append("wrapped")
    problem.require_expected(output)
    return output


def _pairs(runs: Sequence[_Run], baseline: str) -> dict[int, int]:
    """For each other run, the baseline's with the nearest number of threads."""
    bases = [k for k, each in enumerate(runs) if each.result.backend == baseline]
    return {
        k: min(bases, key=lambda base: abs(runs[base].result.threads - each.result.threads))
        for k, each in enumerate(runs)
        if bases and k not in bases
    }


def _is_outclassed(run: _Run, runs: Sequence[_Run]) -> bool:
    """A peer that takes far longer than another on no more threads."""
    peers = [each for each in runs if each.result.role == "peer"]
    return run.result.role == "peer" and any(
        each.result.threads <= run.result.threads and 2 * each.first_seconds < run.first_seconds
        for each in peers
    )


def _time(problem: Problem, runs: Sequence[_Run], plan: Plan) -> None:
    def contender(entrant: Entrant, timer: Timer) -> Contender:
        home = entrant.home
        evict = home.backend.module.evictor(home.settings) if plan.timing.cold else None
        return Contender(timer, evict, entrant.backend.linger * (entrant.settings.threads > 1))

    jobs = [contender(each.entrant, each.job.run) for each in runs]
    for run, job in zip(runs, jobs, strict=True):
        job.slow = run.first_seconds > 2 * SLOW_SECONDS  # a first call pays for more than others
        job.outclassed = job.slow and _is_outclassed(run, runs)
    floors = {
        home: contender(home, home.backend.module.floor(problem.traffic, home.settings))
        for home in dict.fromkeys(each.entrant.home for each in runs)
    }
    if plan.gate and (pairs := _pairs(runs, plan.gate.baseline)):
        sides = [(jobs[base], jobs[k]) for k, base in pairs.items()]
        for k, verdict in zip(pairs, judge(sides, plan.gate, plan.timing), strict=True):
            runs[k].result.gate = verdict
        unsampled = [each for each in jobs if not each.samples and not each.error]
        sample([*unsampled, *floors.values()], replace(plan.timing, iters=_GATED_FLOOR_SAMPLES))
    else:
        sample([*jobs, *floors.values()], plan.timing)
    for run, job in zip(runs, jobs, strict=True):
        floor = floors[run.entrant.home].seconds
        if job.error:
            _fail(run.result, job.error)
        elif seconds := job.seconds:
            run.result.timed(seconds, floor.median if floor else None)


def _speedup(result: Result, results: Sequence[Result]) -> Speedup | None:
    """Against peers with no more threads, and on the same device if any ran there."""
    peers = [each for each in results if each.seconds and each.role == "peer"]
    threads = math.inf if result.device else result.threads
    rivals = [each for each in peers if each.device == result.device and each.threads <= threads]
    timed = [(each.seconds, each.backend) for each in rivals or peers if each.seconds]
    if not result.seconds or not timed:
        return None
    ours, (best, name) = result.seconds, min(timed, key=lambda each: each[0].median)
    return Speedup(
        best.median / ours.median, best.ci_low / ours.ci_high, best.ci_high / ours.ci_low, name
    )


def _blank(problem: Problem, matrix: MatrixInfo, entrant: Entrant) -> Result:
    backend, threads, params = entrant.backend, entrant.settings.threads, problem.params
    if problem.parts:
        params["passes"] = "fused" if backend.fuses(entrant.settings) else "separate"
    sizes = {"m": matrix.rows, "n": matrix.cols, "nnz": matrix.nnz, "tuples": matrix.tuples}
    trace(problem.op, matrix=matrix.name, **sizes, **params, backend=backend.name, threads=threads)
    result = Result(problem.op, backend.name, threads, matrix, params, "success")
    result.bytes, result.padding = sum(problem.traffic), problem.padding
    result.role, result.machine = backend.role, describe_machine()
    return result


def measure(
    problem: Problem,
    matrix: MatrixInfo,
    plan: Plan,
    progress: Progress = lambda _: None,
    on_output: Callable[[Any], None] | None = None,
) -> list[Result]:
    """`on_output` gets the first output that is not wrong."""
    results, runs = [], []
    for entrant in plan.entrants:
        progress(f"{'verifying' if plan.verify else 'preparing'} {entrant.backend.name}")
        results.append(result := _blank(problem, matrix, entrant))
        try:
            if entrant.backend.home != "c":
                result.device = entrant.home.backend.probe(entrant.settings)
            start = perf_counter()
            job = entrant.backend.prepare(problem, entrant.settings)
            result.prepare_seconds, result.kernel = perf_counter() - start, job.kernel
            runs.append(run := _Run(entrant, job, result))
            output = _verified_output(problem, run, plan.verify)
        except tuple(STATUSES) as error:
            _fail(result, error)
            continue
        if on_output:
            on_output(output)
        output = on_output = None
    progress("timing")
    _time(problem, [each for each in runs if each.result.status == "success"], plan)
    for run in runs:
        try:
            run.job.close()
        except tuple(STATUSES) as error:
            if run.result.status == "success":
                _fail(run.result, error)
    for result in results:
        result.speedup = _speedup(result, results)
        result.warnings += warnings_for(result, plan.timing.cold)
    return results
