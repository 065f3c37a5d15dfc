"""What the operations' commands do, and a suite for each of its cases."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spbench.backends import BACKENDS
from spbench.backends.job import Settings
from spbench.backends.plugins import Plugins
from spbench.compiler.library import default_threads
from spbench.core.errors import InputError, UnavailableError
from spbench.core.layer import BENCH, log, logs
from spbench.core.matrix import Coo
from spbench.core.notes import note
from spbench.core.types import field_of
from spbench.files.outputs import require_not_an_input
from spbench.files.writing import target_of, write_matrix
from spbench.measure.result import Result
from spbench.measure.runner import Entrant, Plan, Progress, measure
from spbench.ops import operation
from spbench.workflows import replay
from spbench.workflows.case import ALL_CORES, Case, Contest
from spbench.workflows.loading import Loader


def entrants(contest: Contest, op: str = "", plugins: Plugins | None = None) -> list[Entrant]:
    """Each back end at each thread count. One asked for by name must be able to run."""
    names, common = contest.names, Settings(device=contest.device, jit=contest.jit)
    used = {name: path for name, path in contest.plugins.items() if name in names}
    known = BACKENDS | (plugins.backends(used, contest.timeout) if plugins else {})
    threads, chosen = [each or default_threads() for each in contest.threads or [ALL_CORES]], []
    for name in dict.fromkeys(n for each in names for n in (BACKENDS if each == "all" else [each])):
        try:
            known[name].probe(common)
        except UnavailableError as error:
            if name in names:
                raise UnavailableError(f"the back end {name} cannot run here: {error}") from None
            continue
        counts = threads if known[name].is_threaded(op) else [1]
        chosen += [Entrant(known[name], replace(common, threads=n)) for n in dict.fromkeys(counts)]
    if contest.gate and all(each.backend.name == contest.baseline for each in chosen):
        raise InputError("the gate has nothing to compare: give a back end beside the baseline")
    return chosen


def _with_separate_passes(chosen: Sequence[Entrant]) -> Iterator[Entrant]:
    for each in chosen:
        yield each
        if each.backend.is_ours:
            yield replace(each, settings=replace(each.settings, fuse=False))


def _save(path: Path, matrix: Coo, inputs: Sequence[str], fields: tuple[str, ...] = ()) -> None:
    """No format holds a struct, so each field gets a file of its own."""
    values = field_of(matrix.values, fields)
    for name in values.dtype.names or ():
        _save(path, matrix, inputs, (*fields, name))
    if not values.dtype.names:
        codec = target_of(path)[1] or ""
        stem, _, suffix = path.name[: len(path.name) - len(codec)].rpartition(".")
        path = path.with_name(".".join([stem, *fields, suffix]) + codec) if fields else path
        if fields:
            require_not_an_input(path, inputs)
        write_matrix(path, replace(matrix, values=np.ascontiguousarray(values)))
        if fields:
            note(f"saved the field {'.'.join(fields)} as {path}")


class Bench:
    """Runs cases, and keeps the plugins' processes and the last matrix from one to the next."""

    def __init__(self, loader: Loader | None = None) -> None:
        self._plugins, self._loader = Plugins(), loader or Loader()

    def plan(self, case: Case) -> Plan:
        contest = case.contest
        chosen = entrants(contest, case.op, self._plugins)
        if "," in case.options.own.get("monoid", "") and not contest.gate:
            chosen = list(_with_separate_passes(chosen))
        gate = contest.gate and replace(contest.gate, baseline=contest.baseline or "")
        return Plan(chosen, contest.timing, case.options.verify, gate)

    def run(
        self, case: Case, progress: Progress = lambda _: None, save: Path | None = None
    ) -> list[Result]:
        plan, source = self.plan(case), case.source
        commands = [replay.of_case(case, each) for each in plan.entrants]
        if logs(BENCH):
            log("\n".join(dict.fromkeys(commands)))

        def step(text: str) -> None:
            progress(f"{source.name}: {text}")

        def on_output(output: Any) -> None:
            if save:
                step(f"writing {save}")
                _save(save, problem.as_matrix(output), case.input_files)

        step("generating" if source.generated else "reading")
        with self._loader.problem(case.op, source, case.options) as (problem, info):
            results = measure(problem, info, plan, step, on_output)
        for result, command in zip(results, commands, strict=True):
            result.params["cold"] = plan.timing.cold
            if hasattr(operation(case.op), "TAKES_ORDER"):
                result.params["order"] = case.options.order
            result.replay = command
        return results

    def close(self) -> None:
        self._plugins.close()


def bench(
    cases: Sequence[Case], progress: Progress = lambda _: None, save: Path | None = None
) -> Iterator[Result]:
    if save:
        if len(cases) > 1:
            raise InputError("--save takes the result of one matrix, and several were given")
        target_of(save)
    with closing(Bench()) as runner:
        for case in cases:
            yield from runner.run(case, progress, save)
