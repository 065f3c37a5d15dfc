"""Options that several kinds of command share. It imports little, so that `info` starts soon."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from spbench.compiler.library import MAX_THREADS
from spbench.core.errors import InputError
from spbench.files.registry import FORMATS
from spbench.files.stored import checked_columns, checked_sizes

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


def _checked_by(check: Callable[[str], Any]) -> Callable[..., Any]:
    def checked(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else check(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return checked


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
    help="An edge list's first index. Default: 0, or 1 for KONECT.",
)
columns_option = click.option(
    "--columns",
    metavar="ROW,COL[,VALUE]",
    callback=_checked_by(checked_columns),
    help="An edge list's columns, by heading or by number from 1.",
)
shape_option = click.option(
    "--shape",
    metavar="M,N",
    callback=_checked_by(checked_sizes),
    help="An edge list's shape, where the file does not state one.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    help="Default: the cores that this process may use.",
)
