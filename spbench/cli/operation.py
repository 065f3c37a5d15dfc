"""From an operation's flags to its printed results and exit code."""

import sys
from collections.abc import Sequence
from dataclasses import fields
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from spbench.cli.streams import show_progress, tell
from spbench.core.errors import InputError
from spbench.formats.atomic import replacing, require_folder
from spbench.formats.definitions import read_definitions
from spbench.measure.result import Result
from spbench.measure.sampling import Timing
from spbench.ops.problem import Options
from spbench.report import json
from spbench.workflows.bench import Request, bench
from spbench.workflows.inputs import DEFAULT_GENERATOR, Source


def _request(
    op: str,
    mtx: Sequence[str],
    gen: Sequence[str],
    input_format: str | None,
    input_base: int | None,
    define: Sequence[str] = (),
    **flags: Any,
) -> Request:
    def take(kind: Any) -> Any:
        return kind(**{f.name: flags.pop(f.name) for f in fields(kind) if f.name in flags})

    definitions = flags["definitions"] = read_definitions(define)
    for name in ("type", "from_type"):
        flags[name] = None if flags.get(name) is None else definitions.type(flags[name])
    if flags["from_type"] and flags["from_type"].fields:
        raise InputError("--from-type cannot be a struct: an input holds numbers")
    if flags["type"] and flags["type"].fields and op == "csr2coo":
        raise InputError("csr2coo does not look at values, so --type cannot be a struct")
    sources = [Source(path, False, input_format, input_base) for path in mtx]
    sources += [Source(spec, True) for spec in gen]
    options, timing = take(Options), take(Timing)
    return Request(op, sources or [Source(DEFAULT_GENERATOR, True)], options, timing, **flags)


def _print(results: Sequence[Result], output_format: str) -> None:
    if output_format == "table" and sys.stdout.isatty():
        from rich.console import Console

        from spbench.report import terminal

        Console().print(terminal.render(results))
    else:
        module = "plain" if output_format == "table" else output_format
        click.echo(import_module(f"spbench.report.{module}").render(results), nl=False)


def _exit_code(results: Sequence[Result]) -> int:
    statuses = {each.status for each in results}
    if statuses & {"wrong", "error"}:
        return 1
    return 3 if "unavailable" in statuses or "success" not in statuses else 0


def run_operation(op: str, output_format: str, json_path: Path | None, **flags: Any) -> None:
    if json_path:
        require_folder(json_path)
    results: list[Result] = []
    try:
        with show_progress() as progress:
            for result in bench(_request(op, **flags), progress):
                results.append(result)
    finally:  # a bad file or an interrupt does not lose what was measured before it
        if results:
            _print(results, output_format)
            if json_path:
                with replacing(json_path) as stream:
                    stream.write(json.render(results).encode())
        for each in results:
            if each.message:
                kind = "note" if each.status in ("success", "not_implemented") else "error"
                wrong = "wrong result: " if each.status == "wrong" else ""
                tell(kind, f"{each.matrix.name}, {each.backend}: {wrong}{each.message}")
    for name in dict.fromkeys(each.matrix.name for each in results if each.stopped_early):
        tell("note", f"{name}: the reduction can stop early at a terminal value, so it has no GB/s")
    click.get_current_context().exit(_exit_code(results))
