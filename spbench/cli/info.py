import json
import sys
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
    completing,
    listing_format_option,
    take_limits,
    threads_option,
)
from spbench.cli.streams import show_progress, tell
from spbench.core.definitions import BUILT_INS
from spbench.core.errors import InputError, message_of
from spbench.core.notes import counted, one_note
from spbench.files.commands.info import describe, describe_header, opened_source
from spbench.files.commands.limits import Limits
from spbench.files.formats.options import Reading
from spbench.files.read.generators import FORMS
from spbench.files.read.inputs import Source, sources_at
from spbench.files.read.options import take_reading
from spbench.files.write.outputs import replacing, require_not_an_input, require_writable

_DOTS, _PIXELS = 96, 1024  # along the longer side of a picture


@dataclass(frozen=True)
class _Request:
    """What to find out about each matrix, and how to show it."""

    reading: Reading
    limits: Limits
    header: bool
    picture: bool
    png: Path | None

    def answer(self, source: Source) -> tuple[dict[str, Any], str]:
        """Returns the description for JSON, and the text for people."""
        if self.header:
            found = describe_header(source.text, self.reading)
            return found, info_text.render_header(found)
        sides = [
            side for side, is_asked in ((_DOTS, self.picture), (_PIXELS, self.png)) if is_asked
        ]
        threads = self.reading.threads
        with self.limits.applied(threads), show_progress() as progress:
            progress(f"reading {source.name}")
            with opened_source(source, self.reading) as stored:
                found, pictures = describe(stored, threads, sides)
        text = info_text.render(found)
        if self.picture:
            text += "\n" + info_text.as_text(pictures[0])
        if self.png:
            with replacing(self.png) as stream:
                info_text.write_png(stream, pictures[-1])
        return found, text


def _sources(file: str, member: str | None) -> list[Source]:
    """A folder without matrices is passed on, and so is refused in its turn like a bad file."""
    try:
        return sources_at(file, member=member)
    except InputError:
        return [Source(file, generated=False)]


def _show_several(sources: list[Source], request: _Request, as_json: bool) -> None:
    from spbench.core.notes import printable

    listing: list[dict[str, Any]] = []
    described = 0
    for source in sources:
        name = source.text
        try:
            with one_note(name):
                found, text = request.answer(source)
        except (InputError, MemoryError) as error:
            cause = message_of(error)
            tell("error", cause if name in cause else f"{name}: {cause}")
            listing.append({"name": name, "error": cause})
            continue
        listing.append({"name": name, **found})
        if not as_json:
            gap = "\n" if described else ""
            click.echo(f"{gap}{printable(name)}\n{text}".encode())
        described += 1
    if as_json:
        click.echo(json.dumps(listing, indent=2))
    if described < len(sources):
        raise InputError(f"described {described:,} of {counted(len(sources), 'input')}")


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
@listing_format_option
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

    A folder stands for the matrices in it. A bad file does not stop the rest.

    \b
    Examples:
      spbench info matrices/poisson.mtx --picture
      spbench info matrices/poisson.mtx --format json --png info_text.png
      spbench info matrices --header
      spbench info --gen fem3d:8,3 --gen rmat:12
    """
    if not files and not gen:
        raise click.UsageError("give a FILE or --gen")
    if header and (gen or picture or png or type_name):
        raise click.UsageError(
            "--header reads no entries, so it takes no --gen, --picture, --png or --type"
        )
    sources = [source for file in files for source in _sources(file, flags["member"])]
    sources += [Source(spec, generated=True) for spec in gen]
    # A folder gives a list even if it holds one matrix, so that a script can rely on the form.
    is_single = len(sources) == 1 and sources[0].text in (*files, *gen)
    if png:
        if len(sources) > 1:
            raise click.UsageError("--png draws one matrix, and there are several")
        require_writable(png)
        require_not_an_input(png, [source.text for source in sources if not source.generated])
    value_type = None if type_name is None else BUILT_INS.type(type_name)
    reading = replace(take_reading(flags), wanted=value_type, narrow=True, threads=threads)
    as_json = output_format == "json"
    if picture is None:
        picture = is_single and sys.stdout.isatty()
    request = _Request(reading, take_limits(flags), header, picture and not as_json, png)
    if not is_single:
        _show_several(sources, request, as_json)
        return
    found, text = request.answer(sources[0])
    click.echo((json.dumps(found, indent=2) if as_json else text).encode())


command.add_options(LIMITS_HEADING, LIMITS_OPTIONS)
command.add_options(READING_HEADING, READING_OPTIONS)
