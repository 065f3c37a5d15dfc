"""Options that several kinds of command share. It imports little, so that `info` starts soon."""

from collections.abc import Callable, Iterable
from pathlib import Path

import click

from spbench.formats.registry import FORMATS
from spbench.kernels.library import MAX_THREADS

INPUT = click.Path(readable=False, allow_dash=True)
"""For completion only: the readers say what is wrong with a file."""
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)


def choice(*words: str) -> "click.Choice[str]":
    return click.Choice(words, case_sensitive=False)


def completing(words: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes the last of a list with commas."""

    def complete(ctx: click.Context, param: click.Parameter, text: str) -> list[str]:
        before, comma, last = text.rpartition(",")
        return [before + comma + each for each in words if each.startswith(last)]

    return complete


listing_format_option = click.option(
    "--format", "output_format", type=choice("table", "json"), default="table"
)
input_format_option = click.option(
    "--input-format", type=choice(*FORMATS), help="Where neither content nor name tells it."
)
input_base_option = click.option(
    "--input-base",
    type=click.IntRange(0, 1),
    metavar="0|1",
    help="An edge list's first index. Default: 0.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    help="Default: the cores that this process may use.",
)
