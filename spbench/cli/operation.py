"""The command of an operation, made from what its module declares."""

from collections.abc import Callable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import click

from spbench.cli import outcome
from spbench.cli.options import file_options, own_option, shared_options
from spbench.cli.streams import show_progress
from spbench.core.errors import InputError
from spbench.core.matrix import Shape
from spbench.files.definitions import read_definitions
from spbench.files.outputs import require_not_an_input, require_writable
from spbench.files.stored import Columns
from spbench.measure.result import Result
from spbench.measure.sampling import Timing
from spbench.ops import FILE_OPERATIONS, operation, parameters_of
from spbench.problems.options import Options
from spbench.report import json
from spbench.workflows.bench import bench
from spbench.workflows.case import Case, Contest, gate_of
from spbench.workflows.inputs import DEFAULT_GENERATOR, Source


def _cases(
    op: str,
    mtx: Sequence[str],
    gen: Sequence[str],
    input_format: str | None,
    input_base: int | None,
    columns: Columns | None,
    shape: Shape | None,
    define: Sequence[str] = (),
    **flags: Any,
) -> list[Case]:
    def take(kind: Any) -> Any:
        return kind(**{f.name: flags.pop(f.name) for f in fields(kind) if f.name in flags})

    sources = [Source(path, False, input_format, input_base, columns, shape) for path in mtx]
    sources += [Source(spec, True) for spec in gen]
    sources = sources or [Source(getattr(operation(op), "DEFAULT_INPUT", DEFAULT_GENERATOR), True)]
    definitions = flags["definitions"] = read_definitions(define)
    for name in ("type", "from_type"):
        flags[name] = None if flags.get(name) is None else definitions.type(flags[name])
    flags["own"] = {each.name: flags.pop(each.name) for each in parameters_of(op)}
    flags["gate"] = gate_of(
        flags["baseline"], flags["fail_above"], flags.pop("budget"), len(sources)
    )
    flags["timing"] = take(Timing)
    options, contest = take(Options), take(Contest)
    return [Case(op, source, options, contest) for source in sources]


def _require_safe_outputs(cases: Sequence[Case], json_path: Path | None, save: Path | None) -> None:
    inputs = [name for case in cases for name in case.input_files]
    if json_path:
        require_writable(json_path)
        require_not_an_input(json_path, inputs)
    if save:
        require_writable(save)
        # Every operation but reduce saves the matrix itself, which may replace its own file.
        require_not_an_input(save, inputs if cases[0].op == "reduce" else cases[0].code_files)
    if json_path and save and json_path.resolve() == save.resolve():
        raise InputError(f"--json and --save both name {save}; give each a file of its own")


def run_cases(
    cases: Sequence[Case],
    show: Callable[[Sequence[Result]], None],
    json_path: Path | None = None,
    save: Path | None = None,
) -> None:
    _require_safe_outputs(cases, json_path, save)
    results: list[Result] = []
    try:
        with show_progress() as progress:
            for result in bench(cases, progress, save):
                results.append(result)
    finally:  # a bad file or an interrupt does not lose what was measured before it
        if results:
            try:
                if json_path:
                    json.write(json_path, results)
            finally:
                show(results)
        outcome.tell_warnings(results)
        outcome.tell_remarks(results)
    click.get_current_context().exit(outcome.exit_code(results, bool(cases[0].contest.gate)))


def command_for(op: str) -> click.Command:
    def run(output_format: str, json_path: Path | None, save: Path | None, **flags: Any) -> None:
        show = partial(outcome.show, output_format=output_format)
        run_cases(_cases(op, **flags), show, json_path, save)

    function = (file_options if op in FILE_OPERATIONS else shared_options)(run)
    for each in reversed(parameters_of(op)):
        function = own_option(each)(function)
    examples = "".join(f"\n  spbench {op} {each}" for each in operation(op).EXAMPLES)
    text = f"{(operation(op).__doc__ or '').strip()}\n\n\b\nExamples:{examples}"
    return click.command(op, help=text)(function)
