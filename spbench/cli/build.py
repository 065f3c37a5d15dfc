from typing import Any

import click

from spbench.cli.operation import run_operation
from spbench.cli.options import shared_options
from spbench.core.algebra import OPERATOR_NAMES


@click.command("build")
@click.option(
    "--dup",
    metavar="OP[:TYPE]",
    default="plus",
    help=f"Combines duplicates, in input order: {' '.join(OPERATOR_NAMES)}. Default: plus.",
)
@shared_options
def command(**flags: Any) -> None:
    """Turn tuples into CSR with sorted columns.

    \b
    Examples:
      spbench build --mtx matrices/assembly.mtx --dup max --save built.mtx
      spbench build --gen laplace3d:64 --order shuffled --backend c,scipy
    """
    run_operation("build", **flags)
