from collections.abc import Sequence
from functools import partial
from typing import Any

import click

from spbench.cli.basics import INPUT, GroupedCommand
from spbench.cli.conversion import add_conversion_options, begin_conversion
from spbench.cli.streams import show_progress, tell
from spbench.files.commands.convert import convert_all


@click.command("convert", cls=GroupedCommand)
@click.argument("paths", type=INPUT, metavar="IN... OUT", nargs=-1)
@click.option(
    "--to",
    metavar="EXT",
    help="The ending of the outputs, such as npz or mtx.gz, where OUT is a folder or -. With npy "
    "or 10x, a matrix becomes a folder: OUT itself, or one inside an OUT that ends in /.",
)
def command(paths: Sequence[str], **flags: Any) -> None:
    """Convert a matrix file to the format of OUT's extension, or many files into a folder.

    OUT may be .mtx, .npz, .h5 (Binsparse), .h5ad, .mat, .petsc, .csr (rocALUTION), .smtx, .graph
    (METIS), or an edge list (.tsv, .csv, .el, .parquet). IN may also be a 10x or npy folder, 10x's
    .h5, a dense table, Harwell-Boeing, Rutherford-Boeing, or a .zip or .tar.gz that holds one
    matrix. As IN, - is standard input. As OUT, it prints Matrix Market, or the text format that
    --to names. A matrix need not fit in memory.

    With --to, OUT is a folder that gets an output for each input, and IN may be a folder or an
    archive of several. A bad file does not stop the others, and makes the exit code 2.

    \b
    Examples:
      spbench convert matrices/poisson.mtx poisson.npz
      spbench convert matrices/counts.mtx counts.mtx.gz --type int16 --transpose
      spbench convert matrices/poisson.mtx matrices/ring.mtx converted --to npz
      spbench convert matrices/ring.mtx - --to csv
    """
    if len(paths) < 2:
        raise click.UsageError("give an input and an output")
    options = begin_conversion([*paths], flags)
    with show_progress(paths[-1]) as progress:
        convert_all(paths[:-1], paths[-1], options, progress, partial(tell, "error"))


add_conversion_options(command)
