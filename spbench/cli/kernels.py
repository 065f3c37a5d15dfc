import json
from collections.abc import Sequence

import click

from spbench.bench import kernel_names
from spbench.cli.basics import choice, listing_format_option
from spbench.cli.options import define_option
from spbench.core.definitions_file import read_definitions


@click.command("kernels")
@click.argument("name", required=False)
@click.option("--source", is_flag=True, help="Print the kernel's generated source.")
@click.option(
    "--backend",
    type=choice(*kernel_names.OWN_BACKENDS),
    default="c",
    help="Whose kernels. Default: c.",
)
@define_option
@listing_format_option
def command(
    name: str | None, source: bool, backend: str, define: Sequence[str], output_format: str
) -> None:
    """List the kernels, or show the encoding, hash and parameter block of one.

    \b
    Examples:
      spbench kernels
      spbench kernels reduce_all_min_fp64
      spbench kernels reduce_all_fp64_absmax --define examples/definitions.toml --source
    """
    definitions = read_definitions(define)
    if name is None:
        if source:
            raise click.UsageError("--source needs the name of a kernel")
        rows = [
            kernel_names.summary(spec, backend)
            for spec in kernel_names.listed(definitions, backend)
        ]
        lines = [f"{'name':44} {'kind':8} tier"]
        lines += [f"{row['name']:44} {row['kind']:8} {row['tier']}" for row in rows]
        click.echo(json.dumps(rows, indent=2) if output_format == "json" else "\n".join(lines))
        return
    spec = kernel_names.find(name, definitions, backend)
    details = kernel_names.details(spec, backend)
    text = kernel_names.source(spec, backend) if source else None
    if output_format == "json":
        click.echo(json.dumps(details | {"source": text}, indent=2))
        return
    if text:
        click.echo(text, nl=False)
        return
    for key in ("name", "kind", "tier", "encoding", "hash"):
        click.echo(f"{key:10}{details[key]}")
    click.echo(f"\nparameter block, {details['bytes']} bytes\noffset  size  member")
    for member in details["params"]:
        click.echo(f"{member['offset']:6}{member['size']:6}  {member['type']} {member['name']}")
