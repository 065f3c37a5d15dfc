from pathlib import Path

import click

from spbench.bench.case import percentage
from spbench.bench.report import github, json
from spbench.bench.timing.comparison import Comparison, compare
from spbench.bench.timing.result import FAILURES
from spbench.cli.basics import choice
from spbench.cli.streams import tell
from spbench.core.errors import InputError
from spbench.core.notes import counted

_UNGATED_THRESHOLD = 0.1


def _gate_code(found: Comparison, new: Path) -> int:
    """Says why the comparison does not pass, and returns the exit code."""
    missing = [result for result in found.only_base if result.seconds]
    untimed = [each for each in found.changes if each.base.seconds and each.verdict == "untimed"]
    if lost := len(missing) + len(untimed):
        tell("error", f"{new} has no time for {counted(lost, 'case')} that the base has timed")
    unclear = [change for change in found.changes if change.verdict == "unclear"]
    suspect = [change for change in unclear if change.seems_above(found.threshold)]
    if unclear:
        tell(
            "error" if suspect else "warning",
            f"cannot tell whether {counted(len(unclear), 'case')} became slower, since separate "
            "runs vary too much; --baseline times both versions in turns",
        )
    if lost or any(change.verdict == "slower" for change in found.changes):
        return 1
    return 4 if suspect else 0


@click.command("compare")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--fail-above",
    metavar="P%",
    help="Exit 1 if a case is missing, or is shown to be slower by more than this. Exit 4 if it "
    "seems so, but the runs vary too much to tell.",
)
@click.option(
    "--format",
    "output_format",
    type=choice("table", "markdown", "json", "github"),
    default="table",
    help="What to print. github prints the new run alone, for github-action-benchmark.",
)
def command(base: Path, new: Path, fail_above: str | None, output_format: str) -> None:
    """Compare two stored runs, case by case.

    If both versions can run in one command, its --baseline detects far smaller changes.

    \b
    Example:
      spbench compare base.json new.json --fail-above 10% --format markdown
    """
    from spbench.bench.report import comparison

    threshold = _UNGATED_THRESHOLD if fail_above is None else percentage(fail_above)
    before, after = json.read(base), json.read(new)
    found = compare(before, after, threshold)
    if output_format == "github":
        click.echo(github.render(after), nl=False)
    else:
        renderers = {
            "table": comparison.as_table,
            "markdown": comparison.as_markdown,
            "json": comparison.as_json,
        }
        click.echo(renderers[output_format](found), nl=False)
    for warning in found.warnings:
        tell("warning", warning)
    failed = [result for result in after if result.status in FAILURES and not result.bad_input]
    declined = (change.new for change in found.changes if change.verdict == "failed")
    failed += [result for result in declined if result.status == "not_implemented"]
    for result in failed:
        tell(
            "error", f"{new}: {result.matrix.name}, {result.op}, {result.backend}: {result.status}"
        )
    if not failed and not any(change.ratio for change in found.changes):
        raise InputError(
            "nothing was compared: no timed results have the same operation, matrix content, "
            "parameters, back end and threads"
        )
    code = _gate_code(found, new) if fail_above else 0
    click.get_current_context().exit(1 if failed else code)
