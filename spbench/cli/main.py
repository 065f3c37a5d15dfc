"""The `spbench` command, and the one place where errors become messages and exit codes."""

from importlib import import_module
from typing import Any

import click

from spbench import __version__
from spbench.cli.streams import show_notes, tell
from spbench.core.errors import InputError, KernelError, UnavailableError, UnsupportedError

COMMANDS = (
    "build",
    "reduce",
    "csr2coo",
    "read",
    "write",
    "convert",
    "info",
    "backends",
    "kernels",
    "cache",
)
_EXIT_CODES: dict[type[Exception], int] = {
    KernelError: 1,
    InputError: 2,
    MemoryError: 2,
    UnavailableError: 3,
    UnsupportedError: 3,
}
_INTERRUPTED = 130


class _Commands(click.Group):
    """Imports a command only when it is run or listed."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        return import_module(f"spbench.cli.{name}").command if name in COMMANDS else None

    def invoke(self, ctx: click.Context) -> Any:
        try:
            with show_notes():
                return super().invoke(ctx)
        except tuple(_EXIT_CODES) as error:
            tell(
                "error", f"out of memory: {error}" if isinstance(error, MemoryError) else str(error)
            )
            ctx.exit(next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)))
        except KeyboardInterrupt:  # click would exit 1, which scripts read as a failed check
            ctx.exit(_INTERRUPTED)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="spbench")
def main() -> None:
    """Convert sparse matrices, and benchmark verified kernels on them beside their peers.

    \b
    Examples:
      spbench csr2coo --mtx matrices/poisson.mtx
      spbench build --gen rmat:20 --backend all
      spbench reduce --monoid min --format json
      spbench convert matrices/poisson.mtx poisson.npz
    """
