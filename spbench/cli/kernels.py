import json
from collections.abc import Sequence

import click

from spbench.cli.basics import choice, listing_format_option
from spbench.cli.options import define_option
from spbench.compiler import registry
from spbench.files.definitions import read_definitions
from spbench.workflows import kernels


@click.command("kernels")
@click.argument("name", required=False)
@click.option("--source", is_flag=True, help="Print the kernel's generated source.")
@click.option("--backend", type=choice(*kernels.OWN_BACKENDS), default="c")
@define_option
@listing_format_option
def command(
    name: str | None, source: bool, backend: str, define: Sequence[str], output_format: str
) -> None:
    """List the kernels, or show one's encoding, hash and parameter block.

    \b
    Examples:
      spbench kernels
      spbench kernels reduce_all_min_fp64
      spbench kernels reduce_all_fp64_absmax --define examples/definitions.toml --source
    """
    definitions, gpu = read_definitions(define), backend != "c"
    if name is None:
        if source:
            raise click.UsageError("--source needs the name of a kernel")
        rows = [kernels.summary(each, backend) for each in registry.listed(definitions, gpu)]
        lines = [f"{'name':44} {'kind':8} tier"]
        lines += [f"{row['name']:44} {row['kind']:8} {row['tier']}" for row in rows]
        click.echo(json.dumps(rows, indent=2) if output_format == "json" else "\n".join(lines))
        return
    spec = registry.find(name, definitions, gpu)
    facts = kernels.details(spec, backend)
    text = kernels.source(spec, backend) if source else None
    if output_format == "json":
        click.echo(json.dumps(facts | {"source": text}, indent=2))
        return
    if text:
        click.echo(text, nl=False)
        return
    for key in ("name", "kind", "tier", "encoding", "hash"):
        click.echo(f"{key:10}{facts[key]}")
    click.echo(f"\nparameter block, {facts['bytes']} bytes\noffset  size  member")
    for each in facts["params"]:
        click.echo(f"{each['offset']:6}{each['size']:6}  {each['type']} {each['name']}")
