"""What `spbench convert` does with its arguments: one output, or a folder of them."""

import os
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spbench.core.errors import InputError, message_of
from spbench.core.notes import counted, note, one_note
from spbench.files.convert import Conversion, Progress, convert_one
from spbench.files.inputs import is_one_matrix
from spbench.files.outputs import is_stream
from spbench.files.reading import NO_MATRIX_FOLDER, member_file
from spbench.files.registry import split_name
from spbench.files.samples import Sample, samples_at
from spbench.files.writing import format_named, require_options_fit

_ONE_FILE_OF_IDS = "--compact-ids writes one file of ids, so name one IN and its OUT"


@dataclass(frozen=True)
class Route:
    source: str
    output: Path
    member: str | None = None
    refusal: str | None = None
    """Why this input must not be converted."""

    @property
    def name(self) -> str:
        return self.source if self.member is None else f"{self.source}:{self.member}"


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve would raise for a loop of links.


def _is_folder(path: str) -> bool:
    return path != "-" and os.path.isdir(path)  # noqa: PTH112 (this one never raises)


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and is_stream(Path(path))  # noqa: PTH110 (this one never raises)


def _are_several(inputs: Sequence[str], member: str | None) -> bool:
    """A folder of files counts as several inputs, however many it holds."""
    first = inputs[0]
    is_one = not _is_folder(first) or is_one_matrix(first) or member_file(first, member)
    return len(inputs) > 1 or not is_one


def goes_into_folder(
    inputs: Sequence[str], destination: str, ending: str | None, member: str | None
) -> bool:
    """Whether OUT is a folder that gets an output for each input, and not the one output."""
    is_several = _are_several(inputs, member)
    if ending is None:
        advice = "to convert several files, name a folder and a format: IN... FOLDER --to npz"
        if len(inputs) > 1:
            raise InputError(advice)
        if is_several:
            raise InputError(f"{inputs[0]}: {NO_MATRIX_FOLDER}; {advice}")
        return False
    if destination == "-":
        if is_several:
            raise InputError("standard output takes one matrix; for several, name a folder")
        return False
    if destination.endswith("/"):
        return True
    if format_named(ending)[0].files:
        if is_several:
            raise InputError(
                f"to put a folder for each matrix into {destination}, write it as {destination}/"
            )
        return False
    if _is_folder(destination):
        return True
    names_a_file = split_name(destination)[0] is not None or _is_stream(destination)
    if names_a_file and is_several:
        raise InputError(f"the last name must be a folder, and {destination} names a file")
    return not names_a_file


def _samples(text: str, folder: Path, member: str | None) -> list[Sample]:
    """Leaves out what an earlier run has put into an output folder within this input folder."""
    samples = samples_at(text, member)
    if _real(text) not in _real(folder).parents:
        return samples
    return [sample for sample in samples if _real(folder) not in _real(sample.path).parents]


def _with_refusals(routes: list[Route]) -> list[Route]:
    """Of two inputs that would share an output neither is converted, so order decides nothing."""
    inputs = {_real(route.source): route.source for route in routes}
    writers = defaultdict(list)
    for route in routes:
        writers[_real(route.output)].append(route.name)
    input_folders = {path.parent: name for path, name in inputs.items()}

    def refusal(route: Route) -> str | None:
        output = _real(route.output)
        if output in inputs and (output != _real(route.source) or route.member is not None):
            return f"{route.output} would replace the input {inputs[output]}"
        if output in input_folders:
            return f"{route.output} holds the input {input_folders[output]}"
        if output.parent in inputs and os.path.lexists(output):
            return f"{route.output} would replace a file of the input {inputs[output.parent]}"
        other = next((name for name in writers[output] if name != route.name), None)
        return other and f"{other} would also be written to {route.output}"

    return [replace(route, refusal=refusal(route)) for route in routes]


def routes_into(
    folder: Path, inputs: Sequence[str], ending: str, member: str | None
) -> list[Route]:
    """An input that is named twice is converted once."""
    suffix = "" if format_named(ending)[0].files else "." + ending.lower().removeprefix(".")
    routes: dict[tuple[Path, str | None, Path], Route] = {}
    for text in inputs:
        try:
            found = [
                Route(
                    sample.path,
                    folder / f"{sample.name}{suffix}",
                    None if member else sample.member,
                )
                for sample in _samples(text, folder, member)
            ]
        except InputError:
            found = [Route(text, folder, refusal="it holds no matrix file")]
        for route in found:
            routes.setdefault((_real(route.source), route.member, route.output), route)
    refused = [route for route in routes.values() if route.refusal]
    return refused + _with_refusals([route for route in routes.values() if not route.refusal])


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


def _convert_route(route: Route, options: Conversion, progress: Progress) -> None:
    if route.refusal:
        raise InputError(f"not converted: {route.refusal}")
    made = _make_folder(route.output.parent)
    try:
        if route.member is not None:
            options = replace(options, reading=replace(options.reading, member=route.member))
        with one_note(route.name):
            convert_one(route.source, str(route.output), options, progress)
    finally:
        _remove_empty(made)


def _convert_many(
    inputs: Sequence[str],
    folder: Path,
    options: Conversion,
    progress: Progress,
    on_error: Callable[[str], None],
) -> None:
    """Goes on after an input that fails, and raises at the end if any did."""
    writing = options.writing
    assert writing.format
    require_options_fit(f"the files in {folder}", *format_named(writing.format), writing)
    routes = routes_into(folder, inputs, writing.format, options.reading.member)
    if any(options.edits.ids) and (len(routes) > 1 or _are_several(inputs, options.reading.member)):
        raise InputError(_ONE_FILE_OF_IDS)
    if options.edits.permutation and len(routes) > 1:
        raise InputError("--permutation takes one matrix, and several were given")
    _remove_empty(_make_folder(folder))  # A bad folder is then one error, not one for each input.
    failures = 0
    for number, route in enumerate(routes, 1):

        def step(text: str, number: int = number) -> None:
            progress(f"{number} of {len(routes)}: {text}")

        try:
            _convert_route(route, options, step)
        except (InputError, MemoryError) as error:
            failures += 1
            cause = message_of(error)
            is_named = cause.startswith((route.source, f"cannot read {route.source}"))
            on_error(cause if is_named else f"{route.source}: {cause}")
    if failures:
        raise InputError(f"converted {len(routes) - failures:,} of {counted(len(routes), 'input')}")
    if len(routes) == 1:
        note(f"wrote {routes[0].output}")


def convert_all(
    inputs: Sequence[str],
    destination: str,
    options: Conversion,
    progress: Progress,
    on_error: Callable[[str], None],
) -> None:
    """`on_error` is told of each input that fails, where there is an output for each."""
    if goes_into_folder(inputs, destination, options.writing.format, options.reading.member):
        _convert_many(inputs, Path(destination), options, progress, on_error)
    else:
        convert_one(inputs[0], destination, options, progress)
