import signal
from typing import Any

import click

from spbench.cli.basics import (
    INPUT,
    choice,
    columns_option,
    input_base_option,
    input_format_option,
    shape_option,
    threads_option,
)
from spbench.cli.streams import show_progress
from spbench.core.definitions import BUILT_INS
from spbench.core.matrix import Shape
from spbench.files.fitting import Writing
from spbench.files.stored import LAYOUTS, Columns, Reading
from spbench.workflows.convert import convert


@click.command("convert")
@click.argument("source", type=INPUT, metavar="IN")
@click.argument("destination", type=INPUT, metavar="OUT")
@click.option(
    "--dup", metavar="OP", default="plus", help="Combines duplicates, as in build. Default: plus."
)
@click.option("--type", "type_name", metavar="T", help="The values' type. Default: the file's.")
@click.option("--transpose", is_flag=True, help="Swap rows and columns. It does not conjugate.")
@click.option(
    "--layout",
    type=choice(*LAYOUTS),
    help="The arrays of .npz (default: csr) and .h5 (coo), or the order of a text file's lines.",
)
@click.option(
    "--symmetric",
    is_flag=True,
    help="Store one triangle of a symmetric, skew-symmetric or hermitian matrix.",
)
@click.option(
    "--compress",
    is_flag=True,
    help="Compress within .npz or .h5. For other formats, add .gz, .bz2, .xz or .zst to OUT.",
)
@click.option("--lossy", is_flag=True, help="Allow a conversion that changes or drops values.")
@input_format_option
@input_base_option
@columns_option
@shape_option
@threads_option
def command(
    source: str,
    destination: str,
    dup: str,
    type_name: str | None,
    transpose: bool,
    input_format: str | None,
    input_base: int | None,
    columns: Columns | None,
    shape: Shape | None,
    **flags: Any,
) -> None:
    """Convert a matrix file to the format of OUT's extension.

    OUT may be .mtx, .npz, .h5 (Binsparse), .csr (rocALUTION), .smtx, or an edge list (.tsv, .csv,
    .el). IN may also be Harwell-Boeing, Rutherford-Boeing, or a .zip or .tar.gz that holds one
    matrix. - is standard input, or Matrix Market on standard output.

    \b
    Examples:
      spbench convert matrices/poisson.mtx poisson.npz
      spbench convert matrices/counts.mtx counts.mtx.gz --type uint16 --transpose
    """
    of = None if type_name is None else BUILT_INS.type(type_name)
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Scripts expect exit code 130.
    reading = Reading(
        format=input_format, base=input_base, columns=columns, shape=shape, threads=flags["threads"]
    )
    with show_progress() as progress:
        convert(
            source, destination, of, transpose, reading, Writing(dup.lower(), **flags), progress
        )
