import resource
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import click

from spbench.cli.basics import INPUT, GroupedCommand, choice
from spbench.cli.conversion import add_conversion_options, begin_conversion
from spbench.cli.streams import show_progress
from spbench.files.commands.concat import concat


@click.command("concat", cls=GroupedCommand)
@click.argument("inputs", type=INPUT, metavar="IN...", nargs=-1, required=True)
@click.option("-o", "--output", type=INPUT, metavar="OUT", required=True, help="The file to write.")
@click.option(
    "--axis",
    type=choice("rows", "cols"),
    help="What is put end to end. Default: the cells where the inputs say which those are, and "
    "otherwise the rows.",
)
@click.option(
    "--join",
    type=choice("outer", "inner"),
    help="Keep the names of the other axis that are in any input, or in all. Default: outer, as "
    "long as each input shares half of its names with the others.",
)
@click.option(
    "--to", metavar="EXT", help="OUT's format, such as 10x, if its name does not show it."
)
def command(
    inputs: Sequence[str], output: str, axis: str | None, join: str | None, **flags: Any
) -> None:
    """Stack matrices of any formats into one, such as the samples of a study.

    A folder or an archive stands for all the matrices in it. The other axis is matched by its ids
    or names, and without those must be equally long. Each cell gets its input's name in the column
    `sample`. The options of convert apply to the result, and those of reading to each input.

    \b
    Examples:
      spbench concat matrices/poisson.mtx matrices/poisson.mtx -o tall.npz
      spbench concat matrices/counts.mtx matrices/counts.mtx -o wide.mtx --axis cols
    """
    options = begin_conversion([*inputs, output], flags)
    with suppress(ValueError):  # All the inputs are open at once.
        most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    with show_progress(output) as progress:
        concat(inputs, output, axis, join, options, progress)


add_conversion_options(command)
