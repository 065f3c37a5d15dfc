"""Measures one problem on several back ends: prepare, verify, then time beside the floor.

The floor is the time that a device takes merely to stream the bytes that the problem must move.
"""

import math
from collections.abc import Callable, Mapping, Sequence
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
from spbench.measure.result import FLOOR_VERSION, MatrixInfo, Result, Speedup, Status
from spbench.measure.sampling import SLOW_SECONDS, Sampler, Timing, sample
from spbench.measure.warnings import warnings_for
from spbench.problems.problem import Problem

Progress = Callable[[str], None]

_STATUSES: dict[type[Exception], Status] = {
    WrongResultError: "wrong",
    errors.UnsupportedError: "not_implemented",
    errors.UnavailableError: "unavailable",
    errors.CrashError: "crashed",
    errors.HangError: "timeout",
    errors.KernelError: "error",
}
_BACKEND_ERRORS = tuple(_STATUSES)
"""These fail one back end's result. Any other error ends the whole problem."""
_SAMPLES_BESIDE_A_GATE = 9
"""For the floors, and for any back end that the gate did not sample."""


@dataclass(frozen=True)
class Candidate:
    """A back end with its settings. Each candidate gives one result."""

    backend: Backend
    settings: Settings

    @property
    def device_owner(self) -> "Candidate":
        """Our own back end on the same device and threads, which measures the floor there."""
        settings = Settings(self.settings.threads, self.settings.device)
        return Candidate(BACKENDS[self.backend.device_owner], settings)

    def sampler(self, timer: Timer, cold: bool) -> Sampler:
        owner = self.device_owner
        evict = owner.backend.evictor(owner.settings) if cold else None
        return Sampler(timer, evict, self.backend.linger if self.settings.threads > 1 else 0)


def status_for(error: Exception) -> Status:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), "error")


def _fail(result: Result, error: Exception) -> None:
    if not isinstance(error, _BACKEND_ERRORS):
        raise error
    result.status, result.message = status_for(error), str(error)
    result.verified = False if result.status == "wrong" else None
    result.seconds = result.gbps = result.floor_fraction = result.gate = None


def _new_result(problem: Problem, matrix: MatrixInfo, candidate: Candidate) -> Result:
    backend, threads, params = candidate.backend, candidate.settings.threads, problem.params
    if problem.parts:
        params["passes"] = "fused" if backend.fuses(candidate.settings) else "separate"
    sizes = {"m": matrix.rows, "n": matrix.cols, "nnz": matrix.nnz, "tuples": matrix.tuples}
    trace(problem.op, matrix=matrix.name, **sizes, **params, backend=backend.name, threads=threads)
    result = Result(problem.op, backend.name, threads, matrix, params, "success")
    result.bytes, result.padding = problem.nominal_bytes, problem.padding
    result.skips_input, result.floor_version = problem.skips_input, FLOOR_VERSION
    result.role, result.machine = backend.role, describe_machine()
    return result


def _prepare(problem: Problem, candidate: Candidate, result: Result) -> Job:
    if candidate.backend.device_owner != "c":
        result.device = candidate.device_owner.backend.probe(candidate.settings)
    start = perf_counter()
    job = candidate.backend.prepare(problem, candidate.settings)
    result.prepare_seconds, result.kernel = perf_counter() - start, job.kernel
    return job


def _checked_output(problem: Problem, job: Job, result: Result, verify: bool) -> Any:
    output = job.fetch()
    result.transfer_seconds = job.transfer() if job.transfer else None
    if verify:
        strict = problem.is_strict_for_plugins if result.role == "plugin" else result.role != "peer"
        try:
            problem.check(output, strict)
            result.verified = True
        except UnverifiableError as reason:
            result.message = f"the result cannot be verified: {reason}"
    result.value, result.stopped_early = problem.value(output), problem.stops_early(output)
    if problem.wrapped(output):
        result.warnings.append("wrapped")
    problem.require_expected(output)
    return output


def _is_outclassed(candidate: Candidate, first_calls: Mapping[Candidate, float]) -> bool:
    """Whether it is a peer that took over twice as long as another peer on no more threads."""
    return candidate.backend.role == "peer" and any(
        other.backend.role == "peer"
        and other.settings.threads <= candidate.settings.threads
        and 2 * seconds < first_calls[candidate]
        for other, seconds in first_calls.items()
    )


def _samplers(
    jobs: Mapping[Candidate, Job], first_calls: Mapping[Candidate, float], cold: bool
) -> dict[Candidate, Sampler]:
    samplers = {}
    for candidate, seconds in first_calls.items():
        sampler = samplers[candidate] = candidate.sampler(jobs[candidate].run, cold)
        sampler.slow = seconds > 2 * SLOW_SECONDS  # A first call is slower than later ones.
        sampler.outclassed = sampler.slow and _is_outclassed(candidate, first_calls)
    return samplers


def _baselines(candidates: Sequence[Candidate], name: str) -> dict[Candidate, Candidate]:
    """Pairs each other candidate with the baseline at the nearest number of threads."""
    baselines = [candidate for candidate in candidates if candidate.backend.name == name]

    def nearest(threads: int) -> Candidate:
        return min(baselines, key=lambda baseline: abs(baseline.settings.threads - threads))

    others = [candidate for candidate in candidates if candidate not in baselines]
    return {other: nearest(other.settings.threads) for other in others} if baselines else {}


def _time(
    problem: Problem,
    samplers: Mapping[Candidate, Sampler],
    results: Mapping[Candidate, Result],
    timing: Timing,
    gate: Gate | None,
) -> None:
    traffic, inputs = problem.traffic, problem.read_arrays
    with_floor = [candidate for candidate in samplers if results[candidate].has_bandwidth]
    floors = {
        owner: owner.sampler(owner.backend.floor(traffic, owner.settings, inputs), timing.cold)
        for owner in dict.fromkeys(candidate.device_owner for candidate in with_floor)
    }
    if gate and (baselines := _baselines(list(samplers), gate.baseline)):
        pairs = [(samplers[baseline], samplers[other]) for other, baseline in baselines.items()]
        for other, verdict in zip(baselines, judge(pairs, gate, timing), strict=True):
            results[other].gate = verdict
        timing = replace(timing, iters=_SAMPLES_BESIDE_A_GATE)
    unsampled = [sampler for sampler in samplers.values() if not (sampler.samples or sampler.error)]
    sample([*unsampled, *floors.values()], timing)
    for candidate, sampler in samplers.items():
        if sampler.error:
            _fail(results[candidate], sampler.error)
        elif seconds := sampler.seconds:
            results[candidate].set_time(seconds)
    for candidate in with_floor:
        results[candidate].set_floor(sum(traffic), floors[candidate.device_owner].seconds)


def _speedup(result: Result, results: Sequence[Result]) -> Speedup | None:
    """Over the fastest peer on the same device with no more threads, or else over any peer."""
    peers = [other for other in results if other.seconds and other.role == "peer"]
    threads = math.inf if result.device else result.threads
    comparable = [
        peer for peer in peers if peer.device == result.device and peer.threads <= threads
    ]
    timed = [(peer.seconds, peer.backend) for peer in comparable or peers if peer.seconds]
    if not result.seconds or not timed:
        return None
    ours = result.seconds
    best, name = min(timed, key=lambda pair: pair[0].median)
    return Speedup(
        best.median / ours.median, best.ci_low / ours.ci_high, best.ci_high / ours.ci_low, name
    )


def measure(
    problem: Problem,
    matrix: MatrixInfo,
    candidates: Sequence[Candidate],
    timing: Timing,
    *,
    verify: bool = True,
    gate: Gate | None = None,
    progress: Progress = lambda _: None,
    on_output: Callable[[Any], None] | None = None,
) -> list[Result]:
    """Returns a result for each candidate. `on_output` gets the first output that is not wrong."""
    results: dict[Candidate, Result] = {}
    jobs: dict[Candidate, Job] = {}
    first_calls: dict[Candidate, float] = {}  # in seconds, of the candidates that are to be timed
    for candidate in candidates:
        progress(f"{'verifying' if verify else 'preparing'} {candidate.backend.name}")
        result = results[candidate] = _new_result(problem, matrix, candidate)
        try:
            job = jobs[candidate] = _prepare(problem, candidate, result)
            # The timed calls are repeated calls, so the output to check must come from one too.
            seconds = job.run(1)
            output = _checked_output(problem, job, result, verify)
        except _BACKEND_ERRORS as error:
            _fail(result, error)
            continue
        first_calls[candidate] = seconds
        if on_output:
            on_output(output)
            on_output = None
        del output  # Its memory is freed before the next back end is prepared.
    progress("timing")
    _time(problem, _samplers(jobs, first_calls, timing.cold), results, timing, gate)
    for candidate, job in jobs.items():
        try:
            job.close()
        except _BACKEND_ERRORS as error:
            if results[candidate].status == "success":
                _fail(results[candidate], error)
    finished = list(results.values())
    for result in finished:
        result.speedup = _speedup(result, finished)
        result.warnings += warnings_for(result, timing.cold)
    return finished
