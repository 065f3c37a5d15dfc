"""Options that several commands share. This imports little, so that `info` starts quickly."""

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import click

from spbench.core.budget import parse_size
from spbench.core.errors import InputError
from spbench.core.machine import reuse_freed_memory
from spbench.files.commands.limits import Limits
from spbench.files.formats.options import checked_columns, checked_sizes
from spbench.files.formats.registry import FORMATS
from spbench.kernels.compiler.library import MAX_THREADS

OptionDecorator = Callable[[Any], Any]
"""What `click.option` returns. Applied to a command, it appends the option to its parameters."""
_ROCSPARSE_FLAGS = {"-i": "--iters", "-d": "--device", "-r": "--type"}
"""Those that rocsparse-bench's users may type from habit, and ours of the same meaning."""


class GroupedCommand(click.Command):
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self._headings: dict[click.Parameter, str] = {}

    def add_options(self, heading: str, options: Iterable[OptionDecorator]) -> None:
        for add_option in options:
            add_option(self)
            self._headings[self.params[-1]] = heading

    def hide_options(self, flags: Iterable[str]) -> None:
        """Leave these flags out of --help and of completion. They are still accepted."""
        hidden = set(flags)
        for option in self.params:
            if isinstance(option, click.Option) and option.opts[0] in hidden:
                option.hidden = True

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            ours = _ROCSPARSE_FLAGS.get(error.option_name, "")
            if any(ours in option.opts for option in self.params):
                raise click.UsageError(f"{error.message} Did you mean {ours}?", ctx) from None
            raise

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {"Options": []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(self._headings.get(option, "Options"), []).append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)


INPUT = click.Path(readable=False, allow_dash=True)
"""This type only lets a shell complete the path. The readers say what is wrong with a file."""
OUTPUT = click.Path(dir_okay=False, readable=False, path_type=Path)


def choice(*words: str) -> "click.Choice[str]":
    return click.Choice(words, case_sensitive=False)


def completing(words: Iterable[str]) -> Callable[[click.Context, click.Parameter, str], list[str]]:
    """Completes the last word of a list that is separated by commas."""

    def complete(ctx: click.Context, param: click.Parameter, text: str) -> list[str]:
        before, comma, last = text.rpartition(",")
        return [before + comma + word for word in words if word.startswith(last)]

    return complete


def checked_by(check: Callable[[str], Any]) -> Callable[..., Any]:
    """A callback that converts an option's text, and names the option if `check` refuses it."""

    def checked(ctx: click.Context, param: click.Parameter, text: str | None) -> Any:
        try:
            return None if text is None else check(text)
        except InputError as error:
            raise click.BadParameter(str(error)) from None

    return checked


listing_format_option = click.option(
    "--format",
    "output_format",
    type=choice("table", "json"),
    default="table",
    help="What to print. Default: table.",
)
threads_option = click.option(
    "--threads",
    type=click.IntRange(1, MAX_THREADS),
    metavar="N",
    help="The number of threads. Default: all the cores that this process may use.",
)
lossy_option = click.option(
    "--lossy",
    is_flag=True,
    help="Allow values to be changed, and data to be dropped, that the output could have held.",
)
READING_HEADING = "Reading a file"
READING_OPTIONS = [
    click.option(
        "--input-format",
        type=choice(*FORMATS),
        help="The file's format, if neither its content nor its name shows it.",
    ),
    click.option(
        "--input-base",
        type=click.IntRange(0, 1),
        metavar="0|1",
        help="The number that an edge list's indices start from. Default: 0, or 1 for KONECT.",
    ),
    click.option(
        "--columns",
        metavar="ROW,COL[,VALUE]",
        callback=checked_by(checked_columns),
        help="The columns of an edge list to read, by heading or by number, counting from 1.",
    ),
    click.option(
        "--shape",
        metavar="M,N",
        callback=checked_by(checked_sizes),
        help="The shape of an edge list's matrix, if the file does not state one.",
    ),
    click.option(
        "--heading",
        type=choice("yes", "no"),
        help="Whether the first line of a table or an edge list is a heading, where it could be "
        "either.",
    ),
    click.option(
        "--member",
        metavar="NAME",
        help="Which matrix to read, of several in an archive or a .mat, .h5 or .h5ad file.",
    ),
    click.option(
        "--row-names",
        metavar="FILE[:COLUMN]",
        type=INPUT,
        help="Name the input's rows, from a list or from a table's column. Default: its first.",
    ),
    click.option(
        "--col-names", metavar="FILE[:COLUMN]", type=INPUT, help="The same for its columns."
    ),
]
LIMITS_HEADING = "Memory"
LIMITS_OPTIONS = [
    click.option(
        "--memory",
        metavar="SIZE",
        callback=checked_by(parse_size),
        help="The most that the process may hold, such as 512M or 4G. The rest goes to the disk. "
        "Default: half of what it may use.",
    ),
    click.option(
        "--tmpdir",
        metavar="FOLDER",
        type=click.Path(file_okay=False, path_type=Path),
        help="Where on the disk. Default: the output's folder, or else $TMPDIR.",
    ),
]


def take_limits(flags: dict[str, Any]) -> Limits:
    """For a command that handles a matrix in batches."""
    reuse_freed_memory()
    return Limits(flags.pop("memory"), flags.pop("tmpdir"))
