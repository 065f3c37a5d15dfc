"""The `spbench` command, and the one place where errors become messages and exit codes."""

import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from typing import Any

import click

from spbench import __version__
from spbench.cli.streams import QUIET_OPTION, guard_standard_streams, show_notes, tell
from spbench.core.errors import (
    InputError,
    KernelError,
    UnavailableError,
    UnsupportedError,
    message_of,
)
from spbench.core.operations import OPERATIONS, SUMMARIES

COMMAND_GROUPS = {
    "Work with matrix files": {
        "convert": "Convert a file to another format, or many files into a folder.",
        "info": "Describe a matrix's shape, entries, symmetry and structure.",
        "diff": "Tell whether two files hold the same matrix.",
        "concat": "Stack several matrices into one.",
        "fetch": "Download matrices of the SuiteSparse Matrix Collection.",
    },
    "Verify and time an operation": SUMMARIES,
    "Test your own kernels": {"check": "Look for faults in a plugin, without timing it."},
    "Run many cases, and study results": {
        "suite": "Run operations over many matrices, and store the results.",
        "compare": "Compare two stored runs, case by case.",
        "report": "Make a web page or figures of stored results.",
    },
    "Inspect this installation": {
        "examples": "Copy the files that the examples use into this folder.",
        "backends": "List the back ends, and say which can run here.",
        "kernels": "List the kernels, or show one.",
        "cache": "Show, warm or clear the cache of compiled kernels.",
    },
}
"""The summaries stand here so that --help imports no command."""
COMMANDS = tuple(name for names in COMMAND_GROUPS.values() for name in names)
_COPY_EXAMPLES = "spbench examples   # copies the files that are used below"
_ROCSPARSE = "rocsparse-bench"
_EXIT_CODES: dict[type[Exception], int] = {
    KernelError: 1,
    InputError: 2,
    MemoryError: 2,
    UnavailableError: 3,
    UnsupportedError: 3,
}
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
_INTERRUPTED, _PIPE_CLOSED = 130, 141


@contextmanager
def _errors_as_exit_codes(ctx: click.Context) -> Iterator[None]:
    try:
        yield
        sys.stdout.flush()
    except tuple(_EXIT_CODES) as error:
        tell("error", message_of(error))
        ctx.exit(next(code for kind, code in _EXIT_CODES.items() if isinstance(error, kind)))
    # For these two click would exit 1, which scripts read as a failed check.
    except KeyboardInterrupt:
        ctx.exit(_INTERRUPTED)
    except BrokenPipeError:
        ctx.exit(_PIPE_CLOSED)


def _import_command(name: str) -> click.Command:
    if "numpy" not in sys.modules:  # No command needs the threads that would spin as NumPy loads.
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if name in OPERATIONS:
        from spbench.cli.operation import command_for

        return command_for(name)
    module = "rocsparse" if name == _ROCSPARSE else name
    command: click.Command = import_module(f"spbench.cli.{module}").command
    return command


def _with_example_files(text: str) -> str:
    """Examples that use the sample files begin with the command that copies them."""
    before, heading, examples = text.rpartition("Example")
    if "matrices/" not in examples and "examples/" not in examples:
        return text
    rest_of_heading, _, lines = examples.partition("\n")
    indent = " " * (len(lines) - len(lines.lstrip()))
    return f"{before}{heading}{rest_of_heading}\n{indent}{_COPY_EXAMPLES}\n{lines}"


class _Commands(click.Group):
    """Imports a command only when it is run."""

    def main(self, *arguments: Any, **options: Any) -> Any:
        guard_standard_streams()
        return super().main(*arguments, **options)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in (*COMMANDS, _ROCSPARSE):
            return None
        gc.disable()  # Imports leave no garbage, and looking for it takes a tenth of their time.
        command = _import_command(name)
        gc.freeze()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)  # Some libraries are imported later.
        gc.enable()
        if QUIET_OPTION not in command.params:
            command.params.append(QUIET_OPTION)
            command.help = _with_example_files(command.help or "")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, COMMANDS))
        for heading, summaries in COMMAND_GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), text) for name, text in summaries.items()])

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        """A command line that starts with an unknown flag is read as one of rocsparse-bench."""
        if len(args) > 1 and args[0] in QUIET_OPTION.opts and args[1] in COMMANDS:
            args = [args[1], args[0], *args[2:]]  # -q may also stand before the command.
        our_flags = {flag for option in self.get_params(ctx) for flag in option.opts}
        if args and args[0].startswith("-") and args[0] not in our_flags:
            args = [_ROCSPARSE, *args]
        with _errors_as_exit_codes(ctx):  # --help and --version print from here.
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _errors_as_exit_codes(ctx), show_notes():
            return super().invoke(ctx)


def _print_include_dir(ctx: click.Context, param: click.Parameter, given: bool) -> None:
    if given and not ctx.resilient_parsing:
        from spbench.kernels.compiler.library import installed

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
    """Convert sparse matrices, and time verified kernels on them beside other libraries.

    \b
    Examples:
      spbench examples   # copies the files that are used below
      spbench convert matrices/poisson.mtx poisson.npz
      spbench info matrices/poisson.mtx
      spbench csr2coo --mtx matrices/poisson.mtx
      spbench build --gen rmat:20 --backend all
      spbench reduce --monoid min --format json
      spbench -f csr2coo --mtx matrices/poisson.mtx -i 100   # as rocsparse-bench
    """
