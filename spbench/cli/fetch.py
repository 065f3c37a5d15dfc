from collections.abc import Sequence

import click

from spbench.files.io.collection import SITE, fetch


@click.command("fetch")
@click.argument("names", metavar="GROUP/NAME...", nargs=-1, required=True)
@click.option(
    "--mirror", metavar="URL", help=f"The server. Default: $SPBENCH_MIRROR, or else {SITE}."
)
def command(names: Sequence[str], mirror: str | None) -> None:
    """Download matrices of the SuiteSparse Matrix Collection, and print their paths.

    They are cached. Any command takes ss:GROUP/NAME in place of a file, and fetches it first.

    \b
    Example:
      spbench fetch HB/bcsstk14
    """
    for name in names:
        click.echo(fetch(name, mirror))
