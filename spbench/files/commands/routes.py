"""Which output each input of `spbench convert` gets, where they go into a folder."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.files.formats.registry import split_name
from spbench.files.read.inputs import is_one_matrix
from spbench.files.read.opening import member_file
from spbench.files.read.samples import Sample, samples_at
from spbench.files.write.outputs import is_stream
from spbench.files.write.target import format_named

_SMALL_BYTES = 1 << 23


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

    @property
    def is_small(self) -> bool:
        """Whether one thread converts it about as quickly as several."""
        return os.path.isfile(self.source) and Path(self.source).stat().st_size < _SMALL_BYTES  # noqa: PTH113


def _real(path: str | Path) -> Path:
    return Path(os.path.realpath(path))  # Path.resolve would raise for a loop of links.


def _is_folder(path: str) -> bool:
    return path != "-" and os.path.isdir(path)  # noqa: PTH112 (this one never raises)


def _is_stream(path: str) -> bool:
    return os.path.exists(path) and is_stream(Path(path))  # noqa: PTH110 (this one never raises)


def are_several(inputs: Sequence[str], member: str | None) -> bool:
    """A folder of files counts as several inputs, however many it holds."""
    first = inputs[0]
    is_one = not _is_folder(first) or is_one_matrix(first) or member_file(first, member)
    return len(inputs) > 1 or not is_one


def goes_into_folder(
    inputs: Sequence[str], destination: str, ending: str | None, member: str | None
) -> bool:
    """Whether OUT is a folder that gets an output for each input, and not the one output."""
    is_several = are_several(inputs, member)
    if ending is None:
        if len(inputs) > 1:
            raise InputError(
                "to convert several files, name a folder and a format: IN... FOLDER --to npz"
            )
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


@contextmanager
def folders_for(folder: Path, routes: list[Route]) -> Iterator[list[Route]]:
    """Makes the outputs' folders, and afterwards removes those that stayed empty. A route whose
    folder cannot be made gets that as its refusal."""
    made, refusals = _make_folder(folder), {}
    try:
        for inner in sorted({route.output.parent for route in routes if not route.refusal}):
            try:
                made = _make_folder(inner) + made
            except InputError as error:
                refusals[inner] = str(error)
        yield [
            replace(route, refusal=route.refusal or refusals.get(route.output.parent))
            for route in routes
        ]
    finally:
        for path in made:
            with suppress(OSError):
                path.rmdir()
