import os
from pathlib import Path
from typing import Any

import click

from spbench.bench.report import markdown, plain
from spbench.bench.report.summary import summary
from spbench.bench.suite import run_suite
from spbench.bench.suite.journal import journal_path
from spbench.bench.suite.spec import CASE_SECONDS, STANDARD, read_suite
from spbench.bench.timing.result import FAILURES
from spbench.cli import options, outcome
from spbench.cli.basics import INPUT, OUTPUT, GroupedCommand, choice
from spbench.cli.streams import show_bar, tell
from spbench.core.notes import counted
from spbench.files.write.outputs import require_not_an_input, require_writable


@click.command("suite", cls=GroupedCommand)
@click.argument("suite", type=INPUT, metavar="SUITE.toml|standard")
@click.option(
    "--json", "path", type=OUTPUT, help="The result file. Default: SUITE.results.json here."
)
@options.label_option
@click.option("--resume", is_flag=True, help="Run only the cases that are not yet stored.")
@click.option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
@click.option(
    "--format",
    "output_format",
    type=choice(*options.FORMATS),
    default="table",
    help="table and markdown print a summary. The other formats print every result.",
)
def command(
    suite: str,
    path: Path | None,
    label: str | None,
    resume: bool,
    scheduler: str | None,
    output_format: str,
    **flags: Any,
) -> None:
    """Run operations over many matrices, and store each result as it finishes.

    A flag overrides the suite's key of the same name.

    \b
    Examples:
      spbench suite examples/suite.toml --json results.json
      spbench suite standard --resume
    """
    file = STANDARD if suite == "standard" else Path(suite)
    path = path or Path(f"{file.stem}.results.json")
    flags["plugins"] = {
        name: os.path.abspath(plugin)  # noqa: PTH100
        for name, plugin in flags["plugins"].items()
    }
    matrices = read_suite(file, {key: value for key, value in flags.items() if value})
    inputs = {name for tasks in matrices for task in tasks for name in task.case.input_files}
    require_writable(path)
    for output in (path, journal_path(path)):
        require_not_an_input(output, [file, *inputs])
    with show_bar() as advance:
        results = run_suite(matrices, path, resume, scheduler, advance, label)
    if output_format == "table":
        outcome.show_verdict(results, output_format)
        click.echo(plain.table(summary(results)) + plain.study_after(results), nl=False)
    elif output_format == "markdown":
        means = markdown.table(summary(results))
        click.echo(markdown.lead(results) + means + markdown.study_after(results), nl=False)
    else:
        outcome.show(results, output_format)
    outcome.tell_warnings(results)
    outcome.tell_failures(results)
    cases = {result.case for result in results}
    failed = {result.case for result in results if result.status in FAILURES}
    tell("note", f"{counted(len(cases), 'case')} in {path}; {len(failed):,} failed")
    gated = any(task.case.setup.gate for tasks in matrices for task in tasks)
    click.get_current_context().exit(outcome.exit_code(results, gated))


_timeout_option = options.seconds_option(
    "--timeout", f"How long one case may take. Default: {CASE_SECONDS}."
)
command.add_options("Back ends", options.BACKEND_OPTIONS)
command.add_options("Timing", [options.iters_option, _timeout_option])
command.add_options(options.GATE_HEADING, options.GATE_OPTIONS)
