"""The command of an operation, made from its declaration."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import click

from spbench.bench.case import Case, Setup, fields_in, gate_from
from spbench.bench.problems import Operation, operation
from spbench.bench.problems.options import Options
from spbench.bench.provenance import Provenance, current_provenance
from spbench.bench.report import json
from spbench.bench.running import bench
from spbench.bench.saving import require_no_loss
from spbench.bench.timing.result import Result
from spbench.bench.timing.sampling import Timing
from spbench.cli import options, outcome
from spbench.cli.basics import (
    INPUT,
    LIMITS_HEADING,
    LIMITS_OPTIONS,
    OUTPUT,
    READING_HEADING,
    READING_OPTIONS,
    GroupedCommand,
    take_limits,
)
from spbench.cli.streams import show_progress
from spbench.core.definitions_file import read_definitions
from spbench.core.errors import InputError
from spbench.core.loss import losses
from spbench.core.notes import note, warn
from spbench.core.operations import OPERATIONS, SUMMARIES, Kind
from spbench.files.commands.limits import Limits
from spbench.files.read.inputs import Source, named_apart, sources_at
from spbench.files.read.options import take_reading
from spbench.files.write.outputs import require_not_an_input, require_writable

_TABLE_OPTION = click.option(
    "--table",
    type=OUTPUT,
    help="Time nothing, and write a CSV there with a heading, a line for each row or column, and "
    "a column for each monoid. - is standard output.",
)


def _cases(
    op: str,
    paths: Sequence[str],
    mtx: Sequence[str],
    gen: Sequence[str],
    define: Sequence[str] = (),
    **flags: Any,
) -> list[Case]:
    declared, definitions = operation(op), read_definitions(define)
    reading = take_reading(flags)
    files = [
        source for text in (*paths, *mtx) for source in sources_at(text, member=reading.member)
    ]
    sources = [replace(source, reading=reading) for source in named_apart(files)]
    sources += [Source(spec, generated=True) for spec in gen]
    if not sources:
        note(f"no matrix was given, so one is generated, as by --gen {declared.default_input}")
        sources = [Source(declared.default_input, generated=True)]
    for name in ("type", "from_type"):
        if flags.get(name) is not None:
            flags[name] = definitions.type(flags[name])
    own = {parameter.name: flags.pop(parameter.name) for parameter in declared.parameters}
    gate = gate_from(flags, len(sources))
    del flags["budget"]  # Timing has a field of this name too.
    chosen = Options(**fields_in(flags, Options), definitions=definitions, own=own)
    if chosen.order != Options.order and not declared.takes_order:
        warn(f"--order has no effect on {op}, which does not start from tuples")
    setup = Setup(**fields_in(flags, Setup), timing=Timing(**fields_in(flags, Timing)), gate=gate)
    return [Case(op, source, chosen, setup) for source in sources]


def _require_safe_outputs(cases: Sequence[Case], json_path: Path | None, save: Path | None) -> None:
    inputs = [name for case in cases for name in case.input_files]
    if json_path:
        require_writable(json_path)
        require_not_an_input(json_path, inputs)
    if save:
        require_writable(save)
        require_no_loss(save, cases[0], inputs)
    if json_path and save and json_path.resolve() == save.resolve():
        raise InputError(f"--json and --save both name {save}; give each a file of its own")


def run_cases(
    cases: Sequence[Case],
    show: Callable[[Sequence[Result]], None],
    json_path: Path | None = None,
    save: Path | None = None,
    provenance: Provenance | None = None,
) -> None:
    _require_safe_outputs(cases, json_path, save)
    results: list[Result] = []
    try:
        with show_progress() as progress:
            for result in chain.from_iterable(bench(cases, progress, save)):
                results.append(result)
                if provenance:
                    provenance.stamp(result)
    finally:  # A bad file or an interrupt must not lose what was measured before it.
        if results:
            try:
                if json_path:
                    json.write(json_path, results)
            finally:
                show(results)
        outcome.tell_warnings(results)
        outcome.tell_remarks(results)
    click.get_current_context().exit(outcome.exit_code(results, gated=bool(cases[0].setup.gate)))


def _write_table(cases: Sequence[Case], path: Path, limits: Limits, has_other_output: bool) -> None:
    from spbench.bench.untimed import write_totals

    if len(cases) > 1:
        raise InputError("--table takes one matrix, and several were given")
    if has_other_output or cases[0].setup.gate or cases[0].setup.plugins:
        raise InputError(
            "--table times nothing, so it cannot go with "
            "--save, --json, --format, --baseline or --plugin"
        )
    with show_progress(str(path)) as progress:
        write_totals(cases[0], path, limits, progress)


def _unused_flags(declared: Operation) -> list[str]:
    """Scripts pass the same flags to several operations, so these are accepted but not shown."""
    unused = []
    if not declared.takes_order:
        unused += ["--order"]
    if not declared.applies_operator:
        unused += ["--from-type", "--define", "--jit"]
    if OPERATIONS[declared.name] is Kind.FILE:
        unused += ["--plugin", "--timeout", "--prepare-above"]
    elif not declared.signature.has_values:
        unused += ["--type"]
    return unused


def command_for(op: str) -> click.Command:
    def run(
        output_format: str,
        json_path: Path | None,
        save: Path | None,
        label: str | None,
        table: Path | None = None,
        **flags: Any,
    ) -> None:
        if table:
            has_other_output = bool(json_path or save) or output_format != "table"
            limits = take_limits(flags)
            _write_table(_cases(op, **flags), table, limits, has_other_output)
            return
        if any([flags.pop("memory", None), flags.pop("tmpdir", None)]):
            raise InputError("--memory and --tmpdir are for --table; a timed matrix is held whole")
        show = partial(outcome.show, output_format=output_format)
        # Only JSON holds the commit, and git can be slow in a large repository.
        provenance = current_provenance(label) if json_path or output_format == "json" else None
        run_cases(_cases(op, **flags), show, json_path, save, provenance)

    def run_with_losses(lossy: bool, **flags: Any) -> None:
        with losses(lossy):
            run(**flags)

    declared = operation(op)
    examples = "".join(f"\n  spbench {op} {flags}" for flags in declared.examples)
    paragraphs = SUMMARIES[op], declared.details, f"\b\nExamples:{examples}"
    command = GroupedCommand(
        op, callback=run_with_losses, help="\n\n".join(filter(None, paragraphs))
    )
    command.params.append(click.Argument(["paths"], type=INPUT, metavar="[FILE]...", nargs=-1))
    types = [options.type_option]
    backends = [*options.BACKEND_OPTIONS, options.plugin_timeout_option]
    if OPERATIONS[op] is not Kind.FILE:
        types += options.KERNEL_OPTIONS
        backends += [options.device_option]
    command.add_options("Options", map(options.option_for, declared.parameters))
    command.add_options("The matrix", options.MATRIX_OPTIONS)
    command.add_options("Back ends", backends)
    command.add_options("Output", options.OUTPUT_OPTIONS)
    if op == "reduce":
        command.add_options("Output", [_TABLE_OPTION])
    command.add_options("Types", types)
    command.add_options("Timing", options.TIMING_OPTIONS)
    command.add_options(options.GATE_HEADING, options.GATE_OPTIONS)
    command.add_options(READING_HEADING, READING_OPTIONS)
    if op == "reduce":
        command.add_options(f"{LIMITS_HEADING}, with --table", LIMITS_OPTIONS)
    command.hide_options(_unused_flags(declared))
    return command
