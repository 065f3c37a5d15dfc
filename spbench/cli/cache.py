import json
from collections.abc import Sequence

import click

from spbench.bench import kernel_names
from spbench.cli.basics import choice, listing_format_option
from spbench.cli.options import define_option, device_option
from spbench.core.definitions_file import read_definitions
from spbench.core.notes import counted
from spbench.kernels.compiler.cache import cache_folder


@click.group("cache", invoke_without_command=True)
@click.pass_context
def command(ctx: click.Context) -> None:
    """Show, warm or clear the cache of compiled kernels. SPBENCH_CACHE names its folder.

    \b
    Examples:
      spbench cache
      spbench cache warm --define examples/definitions.toml
      spbench cache warm reduce_all_plus_fp64_from_int32
      spbench cache clear
    """
    if not ctx.invoked_subcommand:
        ctx.invoke(show)


@command.command()
@listing_format_option
def show(output_format: str) -> None:
    """List what the cache holds. This is the default."""
    entries, folder = kernel_names.cache_contents(), str(cache_folder())
    if output_format == "json":
        click.echo(json.dumps({"folder": folder, "entries": entries}, indent=2))
        return
    total = sum(entry["bytes"] for entry in entries)
    click.echo(f"{click.format_filename(folder)}: {counted(len(entries), 'file')}, {total:,} bytes")
    for entry in entries:
        click.echo(f"{entry['bytes']:12,}  {entry['name']}")


@command.command()
@click.argument("names", nargs=-1)
@define_option
@click.option(
    "--backend",
    type=choice(*kernel_names.OWN_BACKENDS),
    default="c",
    help="Whose kernels. Default: c.",
)
@device_option
def warm(names: Sequence[str], define: Sequence[str], backend: str, device: int) -> None:
    """Compile the named kernels now.

    With no names, compile the kernels of the --define files. With no such files either, compile
    those of min,max,plus on fp64.
    """
    for name, origin in kernel_names.warm(names, read_definitions(define), backend, device):
        click.echo(f"{origin:10}{name}")


@command.command()
def clear() -> None:
    """Remove the kernels and the logged inputs. Fetched matrices stay in collection/."""
    click.echo(f"removed {counted(kernel_names.clear_cache(), 'file')}")
