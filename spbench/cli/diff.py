import math
from dataclasses import replace
from typing import Any

import click
import numpy as np

from spbench.cli.basics import (
    INPUT,
    LIMITS_HEADING,
    LIMITS_OPTIONS,
    READING_HEADING,
    READING_OPTIONS,
    GroupedCommand,
    take_limits,
    threads_option,
)
from spbench.cli.streams import show_progress
from spbench.core.notes import counted, printable
from spbench.core.types import value_text
from spbench.files.commands.diff import Comparison, Mismatch, Side, diff
from spbench.files.flow.labels import Labels
from spbench.files.read.options import take_reading


def _tolerance(ctx: click.Context, param: click.Parameter, rtol: float) -> float:
    if not 0 <= rtol < math.inf:
        raise click.BadParameter("give a number that is 0 or more, such as 1e-6")
    return rtol


def _shape(side: Side) -> str:
    rows, cols = side.stored.batches.shape
    return f"{rows:,} by {cols:,}"


def _position(noun: str, index: int, labels: Labels | None) -> str:
    name = f" ({labels.names[index]})" if labels else ""
    return f"{noun} {index + 1}{name}"


def _value(side: Side, value: np.generic | None) -> str:
    if value is None:
        return f"  {side.name}: no entry"
    remark = " (the file holds no values)" if side.stored.pattern else ""
    return f"  {side.name}: {value_text(value)}{remark}"


def _first_mismatch(left: Side, right: Side, first: Mismatch) -> list[str]:
    row = _position("row", first.row, left.stored.row_labels or right.stored.row_labels)
    col = _position("column", first.col, left.stored.col_labels or right.stored.col_labels)
    return [
        f"The first is at {row}, {col}, counted from 1:",
        _value(left, first.left),
        _value(right, first.right),
    ]


def _lines(comparison: Comparison) -> list[str]:
    left, right, found = comparison.left, comparison.right, comparison.difference
    both = f"{left.name} and {right.name}"
    if found is None:
        lines = [f"{both} differ in shape: {_shape(left)} against {_shape(right)}."]
        if left.stored.batches.shape == right.stored.batches.shape[::-1]:
            lines.append(
                "One may be the transpose of the other; convert --transpose transposes it."
            )
        return lines
    if found.first:
        lines = [f"{both} differ at {found.count:,} of {counted(found.positions, 'position')}."]
        lines += _first_mismatch(left, right, found.first)
    elif comparison.unlike_names:
        lines = [f"{both} hold the same values, under different names."]
    else:
        lines = [f"{both} hold the same {_shape(left)} matrix."]
    lines += [f"{cause[0].upper()}{cause[1:]}." for cause in comparison.unlike_names]
    if 0 < found.largest_relative < math.inf:
        lines.append(f"The largest relative difference is {found.largest_relative:.3g}.")
    return lines


@click.command("diff", cls=GroupedCommand)
@click.argument("left", type=INPUT, metavar="A")
@click.argument("right", type=INPUT, metavar="B")
@click.option(
    "--rtol",
    type=float,
    metavar="R",
    default=0,
    callback=_tolerance,
    help="Take a and b as equal if |a - b| <= R * max(|a|, |b|). Default: 0.",
)
@threads_option
def command(left: str, right: str, rtol: float, threads: int | None, **flags: Any) -> None:
    """Tell whether two files hold the same matrix, and where they first differ.

    The formats and the types of the values need not be the same. Duplicates are summed, a stored
    zero equals no entry, and NaN equals NaN. Where both files have names, those must agree too. The
    exit code is 0 for the same matrix, 1 for different ones, and 2 for bad input.

    \b
    Examples:
      spbench convert matrices/poisson.mtx poisson.npz --type fp32
      spbench diff matrices/poisson.mtx poisson.npz --rtol 1e-6
    """
    reading = replace(take_reading(flags), threads=threads)
    with take_limits(flags).applied(threads), show_progress() as progress:
        comparison = diff(left, right, rtol, reading, progress)
    for line in _lines(comparison):
        click.echo(printable(line))
    click.get_current_context().exit(0 if comparison.is_same else 1)


command.add_options(LIMITS_HEADING, LIMITS_OPTIONS)
command.add_options(READING_HEADING, READING_OPTIONS)
