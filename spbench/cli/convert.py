import signal
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import partial
from pathlib import Path
from typing import Any

import click

from spbench.cli.basics import (
    INPUT,
    OUTPUT,
    READING_HEADING,
    READING_OPTIONS,
    GroupedCommand,
    choice,
    lossy_option,
    take_reading,
    threads_option,
)
from spbench.cli.streams import show_progress, tell
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError
from spbench.core.loss import losses
from spbench.core.notes import one_note
from spbench.files.convert import convert
from spbench.files.convert_many import Progress, are_several, convert_many, goes_into_folder
from spbench.files.fitting import Writing
from spbench.files.graph_edits import GraphEdits
from spbench.files.stored import LAYOUTS

_STORING_OPTIONS = [
    click.option(
        "--layout",
        type=choice(*LAYOUTS),
        help="Which arrays a .npz (default: csr) or .h5 (default: coo) holds. For a text file, the "
        "order of its lines.",
    ),
    click.option(
        "--symmetric",
        is_flag=True,
        help="Store one triangle of a symmetric, skew-symmetric or hermitian matrix.",
    ),
    click.option(
        "--compress",
        is_flag=True,
        help="Compress within .npz or .h5. For other formats, add .gz, .bz2, .xz or .zst to OUT.",
    ),
]
_GRAPH_OPTIONS = [
    click.option(
        "--symmetrize",
        is_flag=True,
        help="Add (j, i) wherever only (i, j) is stored. No stored value changes.",
    ),
    click.option("--drop-diagonal", is_flag=True, help="Drop the entries (i, i)."),
    click.option("--pattern", is_flag=True, help="Drop the values, so that each entry is 1."),
    click.option(
        "--compact-ids",
        "ids_file",
        type=OUTPUT,
        metavar="FILE",
        help="Number the ids in use from 0, and write the old ones to FILE, one on each line. An "
        "edge list's nodes may then be names.",
    ),
]


@click.command("convert", cls=GroupedCommand)
@click.argument("paths", type=INPUT, metavar="IN... OUT", nargs=-1)
@click.option(
    "--to",
    "format",
    metavar="EXT",
    help="The ending of the outputs, such as npz or mtx.gz, where OUT is a folder or -. With npy "
    "or 10x, a matrix becomes a folder: OUT itself, or one inside an OUT that ends in /.",
)
@click.option(
    "--dup",
    metavar="OP",
    default="plus",
    help="The operator that combines duplicates, as in build. Default: plus.",
)
@click.option(
    "--type", "type_name", metavar="T", help="The type of the values. Default: the file's."
)
@click.option("--transpose", is_flag=True, help="Swap rows and columns. Values are not conjugated.")
@lossy_option
@threads_option
def command(
    paths: Sequence[str],
    dup: str,
    type_name: str | None,
    transpose: bool,
    lossy: bool,
    **flags: Any,
) -> None:
    """Convert a matrix file to the format of OUT's extension, or many files into a folder.

    OUT may be .mtx, .npz, .h5 (Binsparse), .h5ad, .mat, .petsc, .csr (rocALUTION), .smtx, .graph
    (METIS), or an edge list (.tsv, .csv, .el, .parquet). IN may also be a 10x or npy folder, 10x's
    .h5, Harwell-Boeing, Rutherford-Boeing, or a .zip or .tar.gz that holds one matrix. As IN,
    - is standard input. As OUT, it prints Matrix Market, or the text format that --to names.

    With --to, OUT is a folder that gets an output for each input, and IN may be a folder of files.
    A bad file does not stop the others, and makes the exit code 2.

    \b
    Examples:
      spbench convert matrices/poisson.mtx poisson.npz
      spbench convert matrices/counts.mtx counts.mtx.gz --type uint16 --transpose
      spbench convert matrices/poisson.mtx matrices/ring.mtx converted --to npz
      spbench convert matrices/ring.mtx - --to csv
    """
    if len(paths) < 2:
        raise click.UsageError("give an input and an output")
    if "" in paths:
        raise click.UsageError("a name is empty; for the current folder, give ./")
    *inputs, destination = paths
    value_type = None if type_name is None else BUILT_INS.type(type_name)
    BUILT_INS.require_known(dup.lower())
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Scripts expect exit code 130.
    reading = replace(take_reading(flags), threads=flags["threads"])
    edits = GraphEdits(**{field.name: flags.pop(field.name) for field in fields(GraphEdits)})
    writing = Writing(dup.lower(), **flags)

    def convert_one(source: str, output: str, progress: Progress) -> None:
        with losses(lossy), one_note():
            convert(source, output, value_type, transpose, reading, writing, edits, progress)

    with show_progress(destination) as progress:
        if goes_into_folder(inputs, destination, writing.format, reading.member):
            if edits.ids_file and are_several(inputs, reading.member):
                raise InputError("--compact-ids writes one file of ids, so name one IN and its OUT")
            on_error = partial(tell, "error")
            convert_many(inputs, Path(destination), writing, convert_one, progress, on_error)
        else:
            convert_one(inputs[0], destination, progress)


command.add_options("How the matrix is stored", _STORING_OPTIONS)
command.add_options("Graphs", _GRAPH_OPTIONS)
command.add_options(READING_HEADING, READING_OPTIONS)
