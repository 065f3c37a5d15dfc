from collections.abc import Sequence
from pathlib import Path

import click

from spbench.bench.report import csv, json, latex, markdown
from spbench.bench.report.contents import Contents
from spbench.bench.report.history import runs_in_order
from spbench.bench.report.study import study_of
from spbench.cli.basics import OUTPUT
from spbench.core.errors import InputError
from spbench.files.write.outputs import replacing, require_not_an_input, require_writable

_TABLES = {".md": markdown.of_study, ".csv": csv.of_study, ".tex": latex.of_study}
_EXTENSIONS = (".html", ".htm", "", ".pdf", ".svg", *_TABLES)


def _rendered(contents: Contents, extension: str) -> bytes:
    if extension in _TABLES:
        if not (study := study_of(contents.latest)):
            raise InputError(
                f"a {extension} report is the table of a study, and these results compare no "
                "layouts or orderings; -o report.html shows their tables"
            )
        return _TABLES[extension](study).encode()
    from spbench.bench.report import html
    from spbench.bench.report.figures import Figures, canvas

    writers = {".pdf": canvas.pdf_file, ".svg": canvas.svg_file}
    if extension not in writers:
        return html.render(contents).encode()
    plots = Figures(contents).all()
    if not plots:
        raise InputError("these results give no figure; -o report.html shows their tables")
    return writers[extension](plots)


@click.command("report")
@click.argument(
    "files", metavar="RESULTS.json...", nargs=-1, required=True, type=click.Path(path_type=Path)
)
@click.option(
    "-o",
    "--output",
    type=OUTPUT,
    default="report.html",
    help="The page to write, a .pdf or .svg file for the figures alone, or a .md, .csv or .tex "
    "file for the table of layouts and orderings. Default: report.html.",
)
def command(files: Sequence[Path], output: Path) -> None:
    """Make one self-contained page of stored results, with plots.

    Where several files have the same cases, it also draws their trend.

    \b
    Examples:
      spbench report base.json new.json -o report.html
      spbench report results.json -o figures.pdf
    """
    require_writable(output)
    require_not_an_input(output, files)
    extension = output.suffix.lower()
    if extension not in _EXTENSIONS:
        raise InputError(
            f"cannot write {output}: a report is an .html, .pdf, .svg, .md, .csv or .tex file"
        )
    runs = runs_in_order({str(path): json.read(path) for path in files})
    if not runs:
        raise InputError("the files hold no results")
    content = _rendered(Contents(runs), extension)
    with replacing(output) as stream:
        stream.write(content)
