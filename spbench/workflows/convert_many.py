"""What `spbench convert IN... FOLDER --to EXT` does."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

from spbench.core.errors import InputError, message_of
from spbench.core.notes import counted, note, one_note
from spbench.files.fitting import Writing
from spbench.files.writing import format_named, require_options_fit
from spbench.workflows.destinations import Route, routes_into

Progress = Callable[[str], None]
Converter = Callable[[str, str, Progress], None]
"""Converts one input to one output."""


def _make_folder(folder: Path) -> list[Path]:
    """Returns the folders that were made, the deepest first."""
    try:
        missing = [path for path in (folder, *folder.parents) if not path.exists()]
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(f"cannot make the folder {folder}: {cause}") from None
    return missing


def _remove_empty(folders: Sequence[Path]) -> None:
    with suppress(OSError):
        for folder in folders:
            folder.rmdir()


def _convert_route(route: Route, convert_one: Converter, progress: Progress) -> None:
    if route.refusal:
        raise InputError(f"not converted: {route.refusal}")
    made = _make_folder(route.output.parent)
    try:
        with one_note(route.source):
            convert_one(route.source, str(route.output), progress)
    finally:
        _remove_empty(made)


def convert_many(
    inputs: Sequence[str],
    folder: Path,
    writing: Writing,
    convert_one: Converter,
    progress: Progress,
    on_error: Callable[[str], None],
) -> None:
    """Goes on after an input that fails, and raises at the end if any did."""
    assert writing.format
    require_options_fit(f"the files in {folder}", *format_named(writing.format), writing)
    routes = routes_into(folder, inputs, writing.format)
    _remove_empty(_make_folder(folder))  # A bad folder is then one error, not one for each input.
    failures = 0
    for number, route in enumerate(routes, 1):

        def step(text: str, number: int = number) -> None:
            progress(f"{number} of {len(routes)}: {text}")

        try:
            _convert_route(route, convert_one, step)
        except (InputError, MemoryError) as error:
            failures += 1
            cause = message_of(error)
            is_named = cause.startswith((route.source, f"cannot read {route.source}"))
            on_error(cause if is_named else f"{route.source}: {cause}")
    if failures:
        raise InputError(f"converted {len(routes) - failures:,} of {counted(len(routes), 'input')}")
    if len(routes) == 1:
        note(f"wrote {routes[0].output}")
