import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import click

from spbench.cli import info_text
from spbench.cli.basics import (
    INPUT,
    LIMITS_HEADING,
    LIMITS_OPTIONS,
    OUTPUT,
    READING_HEADING,
    READING_OPTIONS,
    GroupedCommand,
    choice,
    completing,
    take_limits,
    threads_option,
)
from spbench.cli.streams import show_progress, tell
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, message_of
from spbench.core.notes import counted, one_note, printable
from spbench.files.commands.info import describe, describe_header, opened_source
from spbench.files.commands.limits import Limits
from spbench.files.formats.options import Reading
from spbench.files.read.generators import FORMS
from spbench.files.read.inputs import Source, sources_at
from spbench.files.read.options import take_reading
from spbench.files.read.samples import members_of_archive
from spbench.files.write.outputs import replacing, require_not_an_input, require_writable

_DOTS, _PIXELS = 96, 1024  # along the longer side of a picture


@dataclass(frozen=True)
class _Request:
    """What to find out about each matrix, and how to show it."""

    limits: Limits
    header: bool
    picture: bool
    png: Path | None

    def answer(self, source: Source) -> tuple[dict[str, Any], str]:
        """Returns the description for JSON, and the text for people."""
        if self.header:
            found = describe_header(source.text, source.reading)
            return found, info_text.render_header(found)
        sides = [
            side for side, is_asked in ((_DOTS, self.picture), (_PIXELS, self.png)) if is_asked
        ]
        threads = source.reading.threads
        with self.limits.applied(threads), show_progress() as progress:
            progress(f"reading {source.name}")
            with opened_source(source, source.reading) as stored:
                found, pictures = describe(stored, threads, sides)
        text = info_text.render(found)
        if self.picture:
            text += "\n" + info_text.as_text(pictures[0])
        if self.png:
            with replacing(self.png) as stream:
                info_text.write_png(stream, pictures[-1])
        return found, text


def _sources(file: str, reading: Reading) -> list[Source]:
    """A folder without matrices is passed on, and so is refused in its turn like a bad file."""
    try:
        paths = [source.text for source in sources_at(file, member=reading.member)]
    except InputError:
        paths = [file]
    return [
        Source(path, False, replace(reading, member=member))
        for path in paths
        for member in ([reading.member] if reading.member else members_of_archive(path))
    ]


def _describe_several(
    sources: list[Source], request: _Request, member: str | None
) -> Iterator[tuple[dict[str, Any], str]]:
    """Yields each one's description with its name, and its text. One that fails has an `error`."""
    for source in sources:
        is_found = source.reading.member != member
        name = f"{source.text}:{source.reading.member}" if is_found else source.text
        try:
            with one_note(name):
                found, text = request.answer(source)
        except (InputError, MemoryError) as error:
            cause = message_of(error)
            tell("error", cause if source.text in cause else f"{name}: {cause}")
            found, text = {"error": cause}, ""
        yield {"name": name, **found}, text


def _show_several(
    answers: Iterator[tuple[dict[str, Any], str]], output_format: str, has_pictures: bool
) -> None:
    listing: list[dict[str, Any]] = []
    for found, text in answers:
        if has_pictures and text:
            gap = "\n" if listing else ""
            click.echo(f"{gap}{printable(found['name'])}\n{text}".encode())
        listing.append(found)
    described = [found for found in listing if "error" not in found]
    if output_format == "json":
        click.echo(json.dumps(listing, indent=2))
    elif output_format == "csv":
        click.echo(info_text.as_csv(listing).encode(), nl=False)
    elif described and not has_pictures:
        click.echo(info_text.as_rows(described).encode(), nl=False)
    if len(described) < len(listing):
        raise InputError(f"described {len(described):,} of {counted(len(listing), 'input')}")


@click.command("info", cls=GroupedCommand)
@click.argument("files", type=INPUT, nargs=-1, metavar="[FILE]...")
@click.option(
    "--gen",
    metavar="SPEC",
    shell_complete=completing(FORMS),
    multiple=True,
    help=f"Describe a generated matrix: {', '.join(FORMS.values())}. Repeatable.",
)
@click.option("--header", is_flag=True, help="Show only what a file's header says, at once.")
@click.option(
    "--picture/--no-picture",
    default=None,
    help="Draw the pattern. Default: only for one matrix, on a terminal.",
)
@click.option("--png", type=OUTPUT, help="Write a picture of the pattern there.")
@click.option("--type", "type_name", metavar="T", help="Read the values as T.")
@click.option(
    "--format",
    "output_format",
    type=choice("table", "json", "csv"),
    default="table",
    help="What to print. Default: table.",
)
@threads_option
def command(
    files: tuple[str, ...],
    gen: tuple[str, ...],
    header: bool,
    picture: bool | None,
    png: Path | None,
    type_name: str | None,
    output_format: str,
    threads: int | None,
    **flags: Any,
) -> None:
    """Describe matrices: their shape, entries, symmetry, row lengths and structure.

    A folder or an archive stands for the matrices in it, and several get a row each. A bad file
    does not stop the rest.

    \b
    Examples:
      spbench info matrices/poisson.mtx --picture
      spbench info matrices/poisson.mtx --format json --png pattern.png
      spbench info matrices --header
      spbench info --gen fem3d:8,3 --gen rmat:12
    """
    if not files and not gen:
        raise click.UsageError("give a FILE or --gen")
    if header and (gen or picture or png or type_name):
        raise click.UsageError(
            "--header reads no entries, so it takes no --gen, --picture, --png or --type"
        )
    value_type = None if type_name is None else BUILT_INS.type(type_name)
    reading = replace(take_reading(flags), wanted=value_type, narrow=True, threads=threads)
    sources = [source for file in files for source in _sources(file, reading)]
    sources += [Source(spec, True, reading) for spec in gen]
    # A folder gives a list even if it holds one matrix, so that a script can rely on the form.
    is_single = len(sources) == 1 and sources[0].text in (*files, *gen)
    if png:
        if len(sources) > 1:
            raise click.UsageError("--png draws one matrix, and there are several")
        require_writable(png)
        require_not_an_input(png, [source.text for source in sources if not source.generated])
    if picture is None:
        picture = is_single and sys.stdout.isatty()
    request = _Request(take_limits(flags), header, picture and output_format == "table", png)
    if not is_single or output_format == "csv":
        answers = _describe_several(sources, request, reading.member)
        _show_several(answers, output_format, request.picture)
        return
    found, text = request.answer(sources[0])
    click.echo((json.dumps(found, indent=2) if output_format == "json" else text).encode())


command.add_options(LIMITS_HEADING, LIMITS_OPTIONS)
command.add_options(READING_HEADING, READING_OPTIONS)
