"""The `spbench` command, and the one place where errors become messages and exit codes."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from spbench import __version__
from spbench.cli.standard_streams import guard_standard_streams
from spbench.cli.streams import show_notes, tell
from spbench.core.errors import InputError, KernelError, UnavailableError, UnsupportedError
from spbench.ops import OPERATIONS

TOOLS = ("suite", "compare", "report", "convert", "info", "fetch", "backends", "kernels", "cache")
COMMANDS = (*OPERATIONS, *TOOLS)
_ROCSPARSE = "rocsparse-bench"
_EXIT_CODES: dict[type[Exception], int] = {
    KernelError: 1,
    InputError: 2,
    MemoryError: 2,
    UnavailableError: 3,
    UnsupportedError: 3,
}
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def _errors_as_exit_codes(ctx: click.Context) -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except tuple(_EXIT_CODES) as error:
        tell("error", f"out of memory: {error}" if isinstance(error, MemoryError) else str(error))
        ctx.exit(next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)))
    # For these two click would exit 1, which scripts read as a failed check.
    except KeyboardInterrupt:
        ctx.exit(_INTERRUPTED)
    except BrokenPipeError:
        ctx.exit(_PIPE_CLOSED)


class _Commands(click.Group):
    """Imports a command only when it is run or listed."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        guard_standard_streams()
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name in OPERATIONS:
            from spbench.cli.operation import command_for

            return command_for(name)
        module = "rocsparse" if name == _ROCSPARSE else name if name in TOOLS else None
        return import_module(f"spbench.cli.{module}").command if module else None

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A command line that starts with a flag that is not ours is one of rocsparse-bench."""
        ours = {flag for each in self.get_params(ctx) for flag in each.opts}
        theirs = args and args[0].startswith("-") and args[0] not in ours
        with _errors_as_exit_codes(ctx):  # --help and --version print from here.
            return super().parse_args(ctx, [_ROCSPARSE, *args] if theirs else args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_exit_codes(ctx), show_notes():
            return super().invoke(ctx)


def _print_include_dir(ctx: click.Context, param: click.Parameter, given: bool) -> None:
    if given and not ctx.resilient_parsing:
        from spbench.compiler.library import installed

        click.echo(installed("csrc") / "include")
        ctx.exit()


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="spbench")
@click.option(
    "--include-dir",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_include_dir,
    help="Print the folder of spbench.h and exit.",
)
def main() -> None:
    """Convert sparse matrices, and benchmark verified kernels on them beside their peers.

    \b
    Examples:
      spbench csr2coo --mtx matrices/poisson.mtx
      spbench build --gen rmat:20 --backend all
      spbench reduce --monoid min --format json
      spbench convert matrices/poisson.mtx poisson.npz
      spbench -f csr2coo --mtx matrices/poisson.mtx -i 100   (as rocsparse-bench)
    """
