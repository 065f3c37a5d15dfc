from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import click

from spbench.cli.basics import OUTPUT
from spbench.core.errors import InputError
from spbench.files.outputs import replacing, require_not_an_input, require_writable
from spbench.report import json


@click.command("report")
@click.argument(
    "files", metavar="RESULTS.json...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option("-o", "--output", type=OUTPUT, default="report.html", help="Default: report.html.")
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
    cases = [
        {(r.op, r.matrix.digest, str(r.params), r.backend, r.threads) for r in results}
        for results in runs.values()
    ]
    repeated = len(set().union(*cases)) < sum(map(len, cases))
    results = [
        replace(each, backend=f"{each.backend} ({path})") if repeated else each
        for path, found in runs.items()
        for each in found
    ]
    if not results:
        raise InputError("the files hold no results")
    with replacing(output) as stream:
        stream.write(html.render(results).encode())
