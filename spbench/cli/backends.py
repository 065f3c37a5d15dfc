import json

import click

from spbench.cli.basics import listing_format_option
from spbench.cli.options import device_option
from spbench.core.errors import UnavailableError
from spbench.kernels.backends import BACKENDS, Backend
from spbench.kernels.job import Settings


def _describe(backend: Backend, device: int) -> dict[str, str | bool]:
    try:
        available, detail = True, backend.probe(Settings(device=device))
    except UnavailableError as error:
        available, detail = False, str(error)
    return {
        "name": backend.name,
        "peer": not backend.is_ours,
        "available": available,
        "detail": detail,
    }


@click.command("backends")
@device_option
@listing_format_option
def command(device: int, output_format: str) -> None:
    """List the back ends, and say which can run here and why the others cannot.

    \b
    Example:
      spbench backends --format json
    """
    rows = [_describe(backend, device) for backend in BACKENDS.values()]
    if output_format == "json":
        click.echo(json.dumps(rows, indent=2))
        return
    click.echo(f"{'backend':11}{'role':9}{'available':11}detail")
    for row in rows:
        role = "peer" if row["peer"] else "spbench"
        available = "yes" if row["available"] else "no"
        click.echo(f"{row['name']:11}{role:9}{available:11}{row['detail']}")
