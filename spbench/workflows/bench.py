"""What `spbench build`, `reduce` and `csr2coo` do."""

import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from pathlib import Path
from time import perf_counter
from typing import Any

from spbench import formats
from spbench.backends import BACKENDS, backend_named
from spbench.backends.job import Settings
from spbench.core.errors import InputError, UnavailableError
from spbench.core.types import TYPES, ValueType
from spbench.formats.atomic import require_folder
from spbench.measure.result import MatrixInfo, Result
from spbench.measure.runner import Entrant, Plan, Progress, measure
from spbench.measure.sampling import Timing
from spbench.ops.problem import Options, Problem
from spbench.ops.reduce import resolve_monoid
from spbench.workflows.inputs import Source, digest, in_order


@dataclass(frozen=True)
class Request:
    op: str
    sources: Sequence[Source]
    options: Options
    timing: Timing
    backends: Sequence[str] = ("c",)
    threads: Sequence[int] = (1,)
    device: int = 0
    seed: int = 0
    order: str = "file"
    save: Path | None = None


def entrants(names: Sequence[str], threads: Sequence[int], device: int = 0) -> list[Entrant]:
    """Each back end at each thread count. One asked for by name must be able to run."""
    chosen = []
    for name in dict.fromkeys(n for each in names for n in (BACKENDS if each == "all" else [each])):
        backend = backend_named(name)
        try:
            backend.probe(Settings(device=device))
        except UnavailableError as error:
            if name in names:
                raise UnavailableError(f"the back end {name} cannot run here: {error}") from None
            continue
        counts = dict.fromkeys(threads if backend.threaded else [1])
        chosen += [Entrant(backend, Settings(count, device)) for count in counts]
    return chosen


def _replay(request: Request, source: Source, result: Result) -> str:
    """The command that measures this one result again."""
    words: list[Any] = [
        "spbench",
        request.op,
        "--gen" if source.generated else "--mtx",
        source.text,
    ]
    settings: list[tuple[Any, Any]] = [(request.options, Options()), (request.timing, Timing())]
    flags = {
        each.name: getattr(given, each.name)
        for given, default in settings
        for each in fields(default)
        if getattr(given, each.name) != getattr(default, each.name)
    }
    flags |= {"seed": request.seed or None, "device": request.device or None}
    flags |= {"order": None if request.order == "file" else request.order}
    for name, value in (flags | {"backend": result.backend, "threads": result.threads}).items():
        flag = name.replace("_", "-")
        if isinstance(value, bool):
            words.append(f"--{flag}" if value else f"--no-{flag}")
        elif value is not None:
            text = value.name if isinstance(value, ValueType) else value
            words += [f"--{flag}", f"i{8 * value}" if name in ("ptr", "index") else text]
    return shlex.join(map(str, words))


def _load(request: Request, source: Source) -> tuple[Problem, MatrixInfo]:
    options, avoid = request.options, None
    if source.generated and request.op == "reduce":
        monoid = resolve_monoid(options.monoid, TYPES["fp64"], options.type)
        if monoid.type.kind == "b":
            options = replace(options, type=monoid.type)
            avoid = None if monoid.terminal is None else bool(monoid.terminal)
    start = perf_counter()
    tuples = source.load(options.stored, request.seed, avoid)
    seconds = perf_counter() - start
    ordered = in_order(tuples, request.order, request.seed) if request.op == "build" else tuples
    problem: Problem = import_module(f"spbench.ops.{request.op}").make(
        ordered, source.name, options
    )
    info = MatrixInfo(
        source.name, *tuples.shape, problem.nnz, tuples.count, digest(tuples), seconds
    )
    return problem, info


def _bench_one(request: Request, source: Source, plan: Plan, progress: Progress) -> list[Result]:
    progress(f"{source.name}: {'generating' if source.generated else 'reading'}")
    problem, info = _load(request, source)

    def save(output: Any) -> None:
        if request.save:
            progress(f"writing {request.save}")
            formats.write(request.save, problem.as_matrix(output))

    results = measure(problem, info, plan, lambda step: progress(f"{source.name}: {step}"), save)
    for result in results:
        result.params["cold"] = request.timing.cold
        if request.op == "build":
            result.params["order"] = request.order
        result.replay = _replay(request, source, result)
    return results


def bench(request: Request, progress: Progress = lambda _: None) -> Iterator[Result]:
    if request.save:
        if len(request.sources) > 1:
            raise InputError("--save takes the result of one matrix, and several were given")
        formats.writer_for(request.save)
        require_folder(request.save)
    chosen = entrants(request.backends, request.threads, request.device)
    plan = Plan(chosen, request.timing, request.options.verify)
    for source in request.sources:
        yield from _bench_one(request, source, plan, progress)
