from typing import Any

import click

from spbench.cli.operation import run_operation
from spbench.cli.options import file_options


@click.command("read")
@file_options
def command(**flags: Any) -> None:
    """Time the reading of a file into tuples.

    A generated matrix is first written to a temporary Matrix Market file.

    \b
    Example:
      spbench read --mtx matrices/poisson.mtx --backend c,scipy
    """
    run_operation("read", **flags)
