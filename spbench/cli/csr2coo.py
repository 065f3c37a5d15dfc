from typing import Any

import click

from spbench.cli.operation import run_operation
from spbench.cli.options import shared_options


@click.command("csr2coo")
@shared_options
def command(**flags: Any) -> None:
    """Expand row pointers into a row index for each entry.

    \b
    Examples:
      spbench csr2coo --mtx matrices/poisson.mtx --backend all
      spbench csr2coo --gen laplace2d:500 --index i64 --base 1 --format csv
    """
    run_operation("csr2coo", **flags)
