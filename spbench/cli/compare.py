from pathlib import Path

import click

from spbench.cli.basics import choice
from spbench.cli.streams import tell
from spbench.core.errors import InputError
from spbench.measure.result import FAILURES
from spbench.report import github, json
from spbench.workflows.case import percentage

_UNGATED_THRESHOLD = 0.1


@click.command("compare")
@click.argument("base", type=click.Path(path_type=Path))
@click.argument("new", type=click.Path(path_type=Path))
@click.option(
    "--fail-above", metavar="P%", help="Exit 1 if a case is shown to be slower by more than this."
)
@click.option(
    "--format",
    "output_format",
    type=choice("table", "markdown", "json", "github"),
    default="table",
    help="github is the new run, for github-action-benchmark.",
)
def command(base: Path, new: Path, fail_above: str | None, output_format: str) -> None:
    """Compare two stored runs, case by case.

    Where both sides can run together, --baseline tells far smaller changes apart.

    \b
    Example:
      spbench compare base.json new.json --fail-above 10% --format markdown
    """
    from spbench.measure.comparison import compare
    from spbench.report import comparison

    threshold = _UNGATED_THRESHOLD if fail_above is None else percentage(fail_above)
    before, after = json.read(base), json.read(new)
    found = compare(before, after, threshold)
    if output_format == "github":
        click.echo(github.render(after), nl=False)
    else:
        click.echo(getattr(comparison, f"as_{output_format}")(found), nl=False)
    for warning in found.warnings:
        tell("warning", warning)
    failed = [each for each in after if each.status in FAILURES and not each.bad_input]
    for each in failed:
        tell("error", f"{new}: {each.matrix.name}, {each.op}, {each.backend}: {each.status}")
    if not failed and not any(each.ratio for each in found.changes):
        raise InputError(
            "nothing was compared: no timed results have the same operation, matrix content, "
            "parameters, back end and threads"
        )
    slower = fail_above and any(each.verdict == "slower" for each in found.changes)
    click.get_current_context().exit(1 if failed or slower else 0)
