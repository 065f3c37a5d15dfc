"""Runs cases, for an operation's command or for a suite."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

from spbench.bench.case import ALL_CORES, Case, Setup
from spbench.bench.loading import Loader
from spbench.bench.plugins import Plugins
from spbench.bench.problems import operation
from spbench.bench.problems.options import PLAIN, Variant
from spbench.bench.saving import Saver
from spbench.bench.timing.candidate import Candidate
from spbench.bench.timing.result import Result
from spbench.bench.timing.runner import measure
from spbench.core.errors import InputError, UnavailableError
from spbench.core.layer import BENCH, log, logs
from spbench.core.notes import Progress, counted, share_listener, shares_sent_to, warn
from spbench.files.write.arranging import Writing
from spbench.files.write.target import checked_target
from spbench.kernels.backends import BACKENDS
from spbench.kernels.compiler.library import default_threads, usable_cores
from spbench.kernels.job import Settings
from spbench.ops.replay import command


def _changed_fields(settings: Any) -> dict[str, Any]:
    """The fields of a dataclass that differ from their defaults."""
    defaults = {field.name: field.default for field in fields(settings)}
    return {name: value for name, value in vars(settings).items() if value != defaults[name]}


def command_for(case: Case, candidate: Candidate) -> str:
    """The command that measures one result of the case again, beside its baseline if it has one."""
    source, setup, backend = case.source, case.setup, candidate.backend.name
    flags: dict[str, Any] = {"gen" if source.generated else "mtx": source.text}
    reading = source.reading
    flags |= {"input_format": reading.format, "input_base": reading.base, "member": reading.member}
    flags["heading"] = {None: None, True: "yes", False: "no"}[reading.heading]
    for name, parts in (("columns", reading.columns), ("shape", reading.shape)):
        flags[name] = ",".join(map(str, parts)) if parts else None
    flags |= _changed_fields(case.options)
    del flags["own"]
    if not operation(case.op).takes_order:
        flags.pop("order", None)
    for parameter in operation(case.op).parameters:
        if (value := parameter.value_in(case.options)) != parameter.default:
            flags[parameter.name] = value
    layout, side, reorder = candidate.variant
    if layout:
        flags["reorder"] = None if reorder == PLAIN.reorder else reorder
    if case.op == "spmv":
        flags["layout"] = PLAIN.layout if layout in candidate.backend.own_layouts else layout
        flags["block_dim"] = side or None
    changed = _changed_fields(setup.timing) | _changed_fields(setup)
    flags |= {name: changed.get(name) for name in ("iters", "warmup", "cold", "device", "jit")}
    gate = setup.gate if backend != setup.baseline else None
    used = {backend, setup.baseline} if gate else {backend}
    if plugins := [f"{name}={path}" for name, path in setup.plugins.items() if name in used]:
        flags |= {"plugin": plugins, "timeout": changed.get("timeout")}
    if gate:
        flags |= {"baseline": setup.baseline, "fail_above": f"{100 * gate.threshold:g}%"}
        if gate.prepare_threshold is not None:
            flags["prepare_above"] = f"{100 * gate.prepare_threshold:g}%"
        flags["budget"] = _changed_fields(gate).get("budget")
    return command(case.op, flags | {"backend": backend, "threads": candidate.settings.threads})


def _thread_counts(setup: Setup) -> list[int]:
    """Our kernels start no more threads than there are cores, so no back end is given more."""
    counts, cores = (
        [count or default_threads() for count in setup.threads or [ALL_CORES]],
        usable_cores(),
    )
    if max(counts) > cores:
        warn(f"this process may use {counted(cores, 'core')}, so nothing runs on more threads")
    return [min(count, cores) for count in counts]


def candidates_for(setup: Setup, op: str = "", plugins: Plugins | None = None) -> list[Candidate]:
    """Each back end at each thread count. One that was asked for by name must be able to run."""
    named, settings = setup.backend_names, Settings(device=setup.device, jit=setup.jit)
    used_plugins = {name: path for name, path in setup.plugins.items() if name in named}
    thread_counts, known = _thread_counts(setup), dict(BACKENDS)
    if plugins:
        known |= plugins.backends(used_plugins, setup.timeout, thread_counts[0])
    expanded: list[str] = []
    for name in named:
        expanded += BACKENDS if name == "all" else [name]
    candidates = []
    for name in dict.fromkeys(expanded):
        backend = known[name]
        try:
            backend.probe(settings)
        except UnavailableError as error:
            if name in named:
                raise UnavailableError(f"the back end {name} cannot run here: {error}") from None
            continue
        for threads in dict.fromkeys(thread_counts if backend.is_threaded(op) else [1]):
            candidates.append(Candidate(backend, replace(settings, threads=threads)))
    if setup.gate and all(candidate.backend.name == setup.baseline for candidate in candidates):
        raise InputError("the gate has nothing to compare: give a back end beside the baseline")
    return candidates


def _with_separate_passes(candidates: Sequence[Candidate]) -> Iterator[Candidate]:
    """Our back ends also run the monoids one by one, to show what sharing a pass gains."""
    for candidate in candidates:
        yield candidate
        if candidate.backend.is_ours:
            yield replace(candidate, settings=replace(candidate.settings, fuse=False))


def _in_variants(
    candidates: Sequence[Candidate], variants: Sequence[Variant], with_own: bool
) -> Iterator[Candidate]:
    starts = [variant for variant in variants if with_own and variant.layout == PLAIN.layout]
    for candidate in candidates:
        layouts = candidate.backend.own_layouts
        own = [start._replace(layout=layout) for start in starts for layout in layouts]
        for variant in (*variants, *own):
            yield replace(candidate, variant=variant)


def _without_missing_layouts(results: Sequence[Result]) -> list[Result]:
    """Among several layouts, a row says nothing if only another's back end has its layout."""
    ours = {result.layout for result in results if result.role == "spbench"}
    working = {result.backend for result in results if result.status == "success"}

    def is_missing(result: Result) -> bool:
        is_declined = result.status == "not_implemented" and result.role == "peer"
        return is_declined and result.layout in ours - {""} and result.backend in working

    return [result for result in results if not is_missing(result)]


class Bench:
    """Runs cases, and keeps the plugins' processes and the last matrix from one to the next."""

    def __init__(self, loader: Loader | None = None) -> None:
        self._plugins, self._loader = Plugins(), loader or Loader()

    def candidates(self, case: Case) -> list[Candidate]:
        candidates = candidates_for(case.setup, case.op, self._plugins)
        has_several_monoids = "," in (case.options.own.get("monoid") or "")
        if has_several_monoids and not case.setup.gate:
            return list(_with_separate_passes(candidates))
        return candidates

    def run(
        self, case: Case, progress: Progress = lambda _: None, save: Path | None = None
    ) -> list[Result]:
        candidates, source, setup = self.candidates(case), case.source, case.setup
        gate = setup.gate and replace(setup.gate, baseline=setup.baseline or "")

        def step(text: str) -> None:
            progress(f"{source.name}: {text}")

        listener = share_listener()

        def on_output(result: Result, output: Any) -> None:
            if saver:
                step(f"writing {save}")
                with shares_sent_to(listener):
                    saver.save(problem, result, output)

        step("generating" if source.generated else "reading")
        with (
            self._loader.problem(case.op, source, case.options) as (problem, info, read),
            shares_sent_to(None),  # A read or a write that is being timed must draw nothing.
        ):
            candidates = list(_in_variants(candidates, problem.variants, setup.timing.with_payoff))
            commands = [command_for(case, candidate) for candidate in candidates]
            if logs(BENCH):
                log("\n".join(dict.fromkeys(commands)))
            saver = save and Saver(save, case, read, is_one_back_end=len(candidates) == 1)
            results = measure(
                problem,
                info,
                candidates,
                setup.timing,
                verify=case.options.verify,
                gate=gate,
                progress=step,
                on_output=on_output,
            )
        for result, replay in zip(results, commands, strict=True):
            result.params["cold"] = setup.timing.cold
            if operation(case.op).takes_order:
                result.params["order"] = case.options.order
            result.replay = replay
        return _without_missing_layouts(results)

    def close(self) -> None:
        self._plugins.close()


def bench(
    cases: Sequence[Case], progress: Progress = lambda _: None, save: Path | None = None
) -> Iterator[list[Result]]:
    """Yields the results of each case."""
    if save:
        if len(cases) > 1:
            raise InputError("--save takes the result of one matrix, and several were given")
        checked_target(save, Writing())  # An unknown extension is refused before any work.
    with closing(Bench()) as runner:
        for case in cases:
            yield runner.run(case, progress, save)
