"""Measures one problem on several back ends: prepare, verify, then time beside the floor.

The floor is the time that a device takes merely to stream the bytes that the problem must move.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from time import perf_counter

from spbench.bench.problems.problem import Problem
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.examining import OnOutput, examine_first, examine_last
from spbench.bench.timing.findings import has_excess_threads, like_for_like, speedup, warnings_for
from spbench.bench.timing.gate import Gate, judge
from spbench.bench.timing.payoff import Payoff
from spbench.bench.timing.result import FLOOR_VERSION, MatrixInfo, Result, Status, describe_machine
from spbench.bench.timing.sampling import SLOW_SECONDS, Sampler, Timing, sample
from spbench.core import errors
from spbench.core.errors import WrongResultError
from spbench.core.layer import trace
from spbench.core.notes import Progress
from spbench.kernels.job import Job, host_timer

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


def status_for(error: Exception) -> Status:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), "error")


def _fail(result: Result, error: Exception) -> None:
    if not isinstance(error, _BACKEND_ERRORS):
        raise error
    result.fail(status_for(error), str(error))


@contextmanager
def _failing(result: Result) -> Iterator[None]:
    """A back end's error within the block fails its result, unless that has failed already."""
    try:
        yield
    except _BACKEND_ERRORS as error:
        if result.status == "success":
            _fail(result, error)


def _new_result(problem: Problem, matrix: MatrixInfo, candidate: Candidate) -> Result:
    backend, threads, params = candidate.backend, candidate.settings.threads, problem.params
    if problem.parts:
        params["passes"] = "fused" if backend.fuses(candidate.settings) else "separate"
    sizes = {"m": matrix.rows, "n": matrix.cols, "nnz": matrix.nnz, "tuples": matrix.tuples}
    trace(problem.op, matrix=matrix.name, **sizes, **params, backend=backend.name, threads=threads)
    result = Result(problem.op, backend.name, threads, matrix, params, "success")
    result.skips_input, result.floor_version = problem.skips_input, FLOOR_VERSION
    result.product = problem.sparse_product
    result.role, result.machine = backend.role, describe_machine()
    return result


def _prepare(problem: Problem, candidate: Candidate, result: Result) -> Job:
    result.bytes, result.padding = problem.nominal_bytes, problem.padding
    result.layout_bytes = problem.layout_bytes
    if candidate.backend.device_owner != "c":
        result.device = candidate.device_owner.backend.probe(candidate.settings)
    start = perf_counter()
    job = candidate.backend.prepare(problem, candidate.settings)
    result.prepare_seconds, result.kernel = perf_counter() - start, job.kernel
    if job.hosted:
        result.prepare_seconds = job.hosted.prepare_seconds
    result.allocates = job.allocates
    result.size_given = problem.has_size_to_find and not result.allocates
    return job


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
        sampler.hosted = jobs[candidate].hosted
        sampler.slow = seconds > 2 * SLOW_SECONDS  # A first call is slower than later ones.
        sampler.outclassed = sampler.slow and _is_outclassed(candidate, first_calls)
    return samplers


def _baselines(candidates: Sequence[Candidate], name: str) -> dict[Candidate, Candidate]:
    """Pairs each other candidate with the baseline in its variant, at the nearest thread count."""
    pairs = {}
    for other in candidates:
        gaps = {
            baseline: abs(baseline.settings.threads - other.settings.threads)
            for baseline in candidates
            if (baseline.backend.name, baseline.variant) == (name, other.variant)
        }
        if gaps and other.backend.name != name:
            pairs[other] = min(gaps, key=gaps.__getitem__)
    return pairs


def _floor_sampler(problem: Problem, owner: Candidate, cold: bool) -> Sampler:
    timer = owner.backend.floor(problem.traffic, owner.settings, problem.read_arrays)
    return owner.sampler(timer, cold)


def _time(
    problems: Mapping[Candidate, Problem],
    samplers: Mapping[Candidate, Sampler],
    further: Iterable[Sampler],
    results: Mapping[Candidate, Result],
    timing: Timing,
    gate: Gate | None,
) -> None:
    """The `further` samplers take their turns too, and have no result of their own."""
    with_floor = [
        candidate
        for candidate in samplers
        if results[candidate].has_bandwidth and problems[candidate].has_floor
    ]
    owners = {candidate.device_owner: problems[candidate] for candidate in with_floor}
    floors = {owner: _floor_sampler(owners[owner], owner, timing.cold) for owner in owners}
    if gate and (baselines := _baselines(list(samplers), gate.baseline)):
        pairs = [(samplers[baseline], samplers[other]) for other, baseline in baselines.items()]
        verdicts = judge(pairs, gate, timing)
        for other, verdict in zip(baselines, verdicts, strict=True):
            results[other].gate = verdict
        timing = replace(timing, iters=_SAMPLES_BESIDE_A_GATE)
    unsampled = [sampler for sampler in samplers.values() if not (sampler.samples or sampler.error)]
    sample([*unsampled, *further, *floors.values()], timing)
    for candidate, sampler in samplers.items():
        if sampler.error:
            _fail(results[candidate], sampler.error)
        elif seconds := sampler.seconds:
            results[candidate].set_time(seconds)
    for candidate in with_floor:
        size = sum(problems[candidate].traffic)
        results[candidate].set_floor(size, floors[candidate.device_owner].seconds)


def _allocating_samplers(
    problem: Problem, jobs: Mapping[Candidate, Job], results: Mapping[Candidate, Result], cold: bool
) -> dict[Candidate, Sampler]:
    """Beside a peer that allocates its output, our kernels are also timed on those terms."""
    working = [candidate for candidate in jobs if results[candidate].status == "success"]
    if not any(jobs[candidate].allocates for candidate in working):
        return {}
    return {
        candidate: replace(candidate.sampler(host_timer(call), cold), incidental=True)
        for candidate in working
        if candidate.backend.name == "c"
        and (call := problem.allocating_call(candidate.settings.threads))
    }


def _mark_if_declined(result: Result, baseline: Result) -> None:
    """A plugin that no longer takes a case which its earlier version ran has failed."""
    result.declined = result.status == "not_implemented" and baseline.status == "success"
    if result.declined and result.role == baseline.role == "plugin":
        result.fail("error", f"declined a case that {baseline.backend} ran: {result.message}")


def measure(
    problem: Problem,
    matrix: MatrixInfo,
    candidates: Sequence[Candidate],
    timing: Timing,
    *,
    verify: bool = True,
    gate: Gate | None = None,
    progress: Progress = lambda _: None,
    on_output: OnOutput = lambda result, output: None,
) -> list[Result]:
    """Returns a result for each candidate. `on_output` gets each first output, and a last one
    that is wrong."""
    variants = {candidate.variant for candidate in candidates}
    in_variant = {each: problem.in_variant(each) if each.layout else problem for each in variants}
    problems = {candidate: in_variant[candidate.variant] for candidate in candidates}
    results: dict[Candidate, Result] = {}
    jobs: dict[Candidate, Job] = {}
    first_calls: dict[Candidate, float] = {}  # in seconds, of the candidates that are to be timed
    fingerprints: dict[Candidate, object] = {}
    for candidate, problem in problems.items():
        progress(f"{'verifying' if verify else 'preparing'} {candidate.backend.name}")
        result = results[candidate] = _new_result(problem, matrix, candidate)
        with _failing(result):
            job = jobs[candidate] = _prepare(problem, candidate, result)
            # The timed calls are repeated calls, so the output to check must come from one too.
            seconds = job.run(1)
            fingerprints[candidate] = examine_first(problem, job, result, verify, on_output)
            if result.status == "success":
                first_calls[candidate] = seconds
    progress("timing")
    samplers = _samplers(jobs, first_calls, timing.cold)
    allocating = _allocating_samplers(problem, jobs, results, timing.cold)
    payoff = Payoff(problems, jobs, samplers if timing.with_payoff else {}, timing.cold)
    further = [*allocating.values(), *payoff.samplers]
    _time(problems, samplers, further, results, timing, gate)
    for candidate, job in jobs.items():
        problem, result = problems[candidate], results[candidate]
        with _failing(result):
            if job.hosted and result.seconds and has_excess_threads(result, job.hosted):
                result.warnings.append("threads")
            if result.verified:
                examine_last(problem, job, result, fingerprints[candidate], on_output)
        with _failing(result):
            job.close()
    payoff.record(results)
    if gate:
        for other, baseline in _baselines(candidates, gate.baseline).items():
            _mark_if_declined(results[other], results[baseline])
    finished = list(results.values())
    for result in finished:
        result.speedup = speedup(result, finished)
        result.warnings += warnings_for(result, timing.cold, is_gated=bool(gate))
    for candidate, sampler in allocating.items():
        if time := sampler.seconds:
            results[candidate].like_for_like = like_for_like(results[candidate], time, finished)
    return finished
