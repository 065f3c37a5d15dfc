from typing import Any

import click

from spbench.cli.basics import choice
from spbench.cli.operation import run_operation
from spbench.cli.options import shared_options
from spbench.ops.csr2coo import ALGORITHMS


@click.command("csr2coo")
@click.option(
    "--algorithm",
    type=choice(*ALGORITHMS),
    default="auto",
    help="On a GPU: a group of lanes for each row, or equal shares of rows and entries.",
)
@shared_options
def command(**flags: Any) -> None:
    """Expand row pointers into a row index for each entry.

    \b
    Examples:
      spbench csr2coo --mtx matrices/poisson.mtx --backend all
      spbench csr2coo --gen laplace2d:500 --index i64 --base 1 --format csv
    """
    run_operation("csr2coo", **flags)
