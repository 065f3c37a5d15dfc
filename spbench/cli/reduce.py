from typing import Any

import click

from spbench.cli.basics import choice
from spbench.cli.operation import run_operation
from spbench.cli.options import shared_options
from spbench.core.algebra import MONOID_NAMES
from spbench.ops.reduce import AXES


@click.command("reduce")
@click.option(
    "--monoid",
    metavar="M[,M]",
    default="plus",
    help=f"{' '.join(MONOID_NAMES)}, or one from --define. Several share one pass. Default: plus.",
)
@click.option(
    "--axis", type=choice(*AXES), default="all", help="To one value, or one per row or column."
)
@shared_options
def command(**flags: Any) -> None:
    """Fold the stored entries with a monoid.

    \b
    Examples:
      spbench reduce --monoid min --mtx matrices/poisson.mtx
      spbench reduce --axis rows --gen rmat:16 --type fp32 --threads 1,2
      spbench reduce --monoid min,max,plus
      spbench reduce --define examples/definitions.toml --monoid argmin
    """
    run_operation("reduce", **flags)
