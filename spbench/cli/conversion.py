"""The options that `convert` and `concat` share."""

import signal
from typing import Any

import click

from spbench.cli.basics import (
    INPUT,
    LIMITS_HEADING,
    LIMITS_OPTIONS,
    OUTPUT,
    READING_HEADING,
    READING_OPTIONS,
    GroupedCommand,
    choice,
    lossy_option,
    threads_option,
)
from spbench.core.machine import reuse_freed_memory
from spbench.files.commands.options import Conversion, conversion_of
from spbench.files.flow.stored import LAYOUTS
from spbench.ops.orderings import ORDERINGS

_OPTIONS = [
    click.option(
        "--dup",
        metavar="OP",
        default="plus",
        help="The operator that combines duplicates, as in build. Default: plus.",
    ),
    click.option("--type", metavar="T", help="The type of the values. Default: the file's."),
    click.option(
        "--transpose", is_flag=True, help="Swap rows and columns. Values are not conjugated."
    ),
    lossy_option,
    threads_option,
]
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
_CHOOSING_OPTIONS = [
    click.option(
        "--keep-rows",
        type=INPUT,
        metavar="FILE[:COLUMN]",
        help="Write only the rows that this list names, in its order. It has names or ids, or "
        "numbers from 0 if the matrix has none.",
    ),
    click.option(
        "--keep-cols", type=INPUT, metavar="FILE[:COLUMN]", help="The same for the columns."
    ),
    click.option(
        "--write-names",
        is_flag=True,
        help="Write an edge list or Parquet with the names of the rows and columns.",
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
        type=OUTPUT,
        metavar="FILE",
        help="Number the ids in use from 0, and write the old ones to FILE, one on each line. An "
        "edge list's nodes may then be names.",
    ),
    click.option("--row-ids", type=OUTPUT, metavar="FILE", help="The same for the rows alone."),
    click.option("--col-ids", type=OUTPUT, metavar="FILE", help="The same for the columns alone."),
    click.option(
        "--reorder",
        type=choice(*ORDERINGS),
        default="none",
        help="Renumber the rows and the columns alike. rcm is reverse Cuthill-McKee.",
    ),
    click.option(
        "--permutation",
        type=OUTPUT,
        metavar="FILE",
        help="With --reorder: line k of FILE gets the old place of the new row k, from 0.",
    ),
]


def add_conversion_options(command: GroupedCommand) -> None:
    command.add_options("Options", _OPTIONS)
    command.add_options("Rows and columns", _CHOOSING_OPTIONS)
    command.add_options("How the matrix is stored", _STORING_OPTIONS)
    command.add_options("Graphs", _GRAPH_OPTIONS)
    command.add_options(LIMITS_HEADING, LIMITS_OPTIONS)
    command.add_options(READING_HEADING, READING_OPTIONS)


def begin_conversion(paths: list[str], flags: dict[str, Any]) -> Conversion:
    if "" in paths:
        raise click.UsageError("a name is empty; for the current folder, give ./")
    if signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Scripts expect exit code 130.
    reuse_freed_memory()
    return conversion_of(**flags)
