from typing import Any

import click

from spbench.cli.operation import run_operation
from spbench.cli.options import file_options


@click.command("write")
@file_options
def command(**flags: Any) -> None:
    """Time the writing of tuples as Matrix Market, to a file in $TMPDIR.

    \b
    Example:
      spbench write --gen rmat:14 --type int32 --backend c,scipy
    """
    run_operation("write", **flags)
