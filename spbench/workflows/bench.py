"""What `spbench build`, `reduce` and `csr2coo` do."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from spbench.backends import BACKENDS, backend_named
from spbench.backends.job import Settings
from spbench.core.errors import InputError, UnavailableError
from spbench.core.layer import BENCH, log, logs
from spbench.core.matrix import Coo
from spbench.core.notes import note
from spbench.core.types import field_of
from spbench.formats import files
from spbench.measure.result import Result
from spbench.measure.runner import Entrant, Plan, Progress, measure
from spbench.measure.sampling import Timing
from spbench.ops.problem import Options
from spbench.workflows import replay
from spbench.workflows.inputs import Source
from spbench.workflows.loading import loaded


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
    jit: str = "on"
    algorithm: str = "auto"


def entrants(
    names: Sequence[str], threads: Sequence[int], common: Settings | None = None, op: str = ""
) -> list[Entrant]:
    """Each back end at each thread count. One asked for by name must be able to run."""
    chosen, common = [], common or Settings()
    for name in dict.fromkeys(n for each in names for n in (BACKENDS if each == "all" else [each])):
        backend = backend_named(name)
        try:
            backend.probe(common)
        except UnavailableError as error:
            if name in names:
                raise UnavailableError(f"the back end {name} cannot run here: {error}") from None
            continue
        counts = dict.fromkeys(threads if backend.is_threaded(op) else [1])
        chosen += [Entrant(backend, replace(common, threads=count)) for count in counts]
    return chosen


def with_separate_passes(chosen: Sequence[Entrant]) -> Iterator[Entrant]:
    for each in chosen:
        yield each
        if not each.backend.is_peer:
            yield replace(each, settings=replace(each.settings, fuse=False))


def _replay(request: Request, source: Source, entrant: Entrant) -> str:
    """The command that measures this one result again."""
    flags: dict[str, Any] = {"gen" if source.generated else "mtx": source.text}
    flags |= {"input_format": source.format, "input_base": source.base}
    flags |= replay.changed_fields(request.options) | replay.changed_fields(request.timing)
    changed = replay.changed_fields(request)
    flags |= {
        k: changed[k] for k in ("seed", "device", "order", "jit", "algorithm") if k in changed
    }
    where = {"backend": entrant.backend.name, "threads": entrant.settings.threads}
    return replay.command(request.op, flags | where)


def _save(path: Path, matrix: Coo, fields: tuple[str, ...] = ()) -> None:
    """No format holds a struct, so each field gets a file of its own."""
    values = field_of(matrix.values, fields)
    for name in values.dtype.names or ():
        _save(path, matrix, (*fields, name))
    if not values.dtype.names:
        codec = files.target_of(path)[1] or ""
        stem, _, suffix = path.name[: len(path.name) - len(codec)].rpartition(".")
        path = path.with_name(".".join([stem, *fields, suffix]) + codec) if fields else path
        files.write(path, replace(matrix, values=np.ascontiguousarray(values)))
        if fields:
            note(f"saved the field {'.'.join(fields)} as {path}")


def _bench_one(request: Request, source: Source, plan: Plan, progress: Progress) -> list[Result]:
    progress(f"{source.name}: {'generating' if source.generated else 'reading'}")
    commands = [_replay(request, source, each) for each in plan.entrants]
    if logs(BENCH):
        log("\n".join(dict.fromkeys(commands)))

    def save(output: Any) -> None:
        if request.save:
            progress(f"writing {request.save}")
            _save(request.save, problem.as_matrix(output))

    with loaded(request.op, source, request.options, request.seed, request.order) as (
        problem,
        info,
    ):
        results = measure(
            problem, info, plan, lambda step: progress(f"{source.name}: {step}"), save
        )
    for result, command in zip(results, commands, strict=True):
        result.params["cold"] = request.timing.cold
        if request.op in ("build", "write"):
            result.params["order"] = request.order
        result.replay = command
    return results


def bench(request: Request, progress: Progress = lambda _: None) -> Iterator[Result]:
    if request.save:
        if len(request.sources) > 1:
            raise InputError("--save takes the result of one matrix, and several were given")
        files.target_of(request.save)
    common = Settings(device=request.device, jit=request.jit, algorithm=request.algorithm)
    chosen = entrants(request.backends, request.threads, common, request.op)
    if "," in request.options.monoid:
        chosen = list(with_separate_passes(chosen))
    plan = Plan(chosen, request.timing, request.options.verify)
    for source in request.sources:
        yield from _bench_one(request, source, plan, progress)
