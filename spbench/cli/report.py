from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import Path

import click

from spbench.cli.basics import OUTPUT
from spbench.core.errors import InputError
from spbench.files.outputs import replacing, require_not_an_input, require_writable
from spbench.measure.result import Result
from spbench.report import json


def _case_of(result: Result) -> Hashable:
    return result.op, result.matrix.digest, str(result.params), result.backend, result.threads


@click.command("report")
@click.argument(
    "files", metavar="RESULTS.json...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="report.html",
    help="The page to write. Default: report.html.",
)
def command(files: Sequence[Path], output: Path) -> None:
    """Make one self-contained page of stored results, with plots.

    \b
    Example:
      spbench report base.json new.json -o report.html
    """
    from spbench.report import html

    require_writable(output)
    require_not_an_input(output, files)
    runs = {path: json.read(path) for path in files}
    runs_with_case = Counter(case for run in runs.values() for case in set(map(_case_of, run)))
    # Where runs share a case, the page tells them apart by the name of their file.
    shares_cases = any(count > 1 for count in runs_with_case.values())
    results = [
        replace(result, backend=f"{result.backend} ({path})") if shares_cases else result
        for path, run in runs.items()
        for result in run
    ]
    if not results:
        raise InputError("the files hold no results")
    with replacing(output) as stream:
        stream.write(html.render(results).encode())
