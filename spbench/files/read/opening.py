"""Reads a matrix from a file in any format."""

import os
import select
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from spbench.core.budget import on_threads
from spbench.core.machine import require_memory
from spbench.files.flow.batches import batches_of
from spbench.files.flow.faults import FormatError, faults_of
from spbench.files.flow.stored import Content, FilePath, Outline, Stored, Trailer, outline_of
from spbench.files.flow.symmetry import expand
from spbench.files.formats.foreign import no_matrix_in, refuse_zarr
from spbench.files.formats.hdf5.files import read_isolated
from spbench.files.formats.options import Reading
from spbench.files.formats.recognition import (
    apparent_format,
    exact_format,
    is_in_hdf5,
    is_konect_name,
)
from spbench.files.formats.registry import Format, folder_format, format_called
from spbench.files.io.codecs import decompressed, opened
from spbench.files.io.collection import located
from spbench.files.io.streams import Input
from spbench.files.read.archives import ReadFile, read_unpacked
from spbench.files.read.given_names import with_given_names
from spbench.kernels.compiler.library import default_threads


def _refuse_edge_list_options(found: Format, reading: Reading) -> None:
    options = {"--input-base": reading.base, "--columns": reading.columns, "--shape": reading.shape}
    for flag, value in options.items():
        if value is not None:
            raise FormatError(f"{flag} is for edge lists, and this has the format {found.name}")


def _refuse_needless_member(found: Format, reading: Reading) -> None:
    if reading.member is not None and not found.members:
        raise FormatError(
            f"--member is for files of several matrices, and this has the format {found.name}"
        )


def _in_its_format(
    source: Input, name: str, reading: Reading, read: Callable[[Format, Reading], Content]
) -> Content:
    """Calls `read` with the file's format, and the options with what the file's name implies."""

    def read_as(found: Format) -> Content:
        found = exact_format(found, source, name, reading)
        _refuse_needless_member(found, reading)
        if reading.heading is not None and not found.takes_heading:
            raise FormatError(f"--heading is for tables and edge lists, and this is {found.name}")
        base = reading.base
        if not found.lists_edges:
            _refuse_edge_list_options(found, reading)
        elif base is None and is_konect_name(name):
            base = 1
        return read(found, replace(reading, base=base))

    apparent = apparent_format(source, name, reading)
    if is_in_hdf5(apparent, source.head()):
        return read_isolated(source.whole(), lambda: read_as(apparent))
    return read_as(apparent)


def _read_format(source: Input, name: str, reading: Reading) -> Stored:
    def read(found: Format, reading: Reading) -> Stored:
        stored: Stored = found.code.read(source, reading)
        return stored.with_origin(format=found.name, is_chosen=reading.member is not None)

    return expand(_in_its_format(source, name, reading, read), reading.threads)


def _outline_format(source: Input, name: str, reading: Reading) -> Outline:
    def outline(found: Format, reading: Reading) -> Outline:
        if found.has("outline"):
            header: Outline = found.code.outline(source, reading)
        else:
            header = outline_of(found.code.read(source, reading))
        return replace(header, format=found.name)

    return _in_its_format(source, name, reading, outline)


def _refuse_file_options(found: Format, reading: Reading) -> None:
    if reading.format not in (None, found.name):
        raise FormatError(f"--input-format is for files, and this is a {found.name} folder")
    if not found.lists_edges:
        _refuse_edge_list_options(found, reading)
    _refuse_needless_member(found, reading)


def _read_folder(folder: Path, found: Format, reading: Reading, files: ExitStack) -> Stored:
    stored: Stored = found.code.read(folder, reading, files)
    return stored.with_origin(format=found.name)


def _outline_folder(folder: Path, found: Format, reading: Reading, files: ExitStack) -> Outline:
    if not found.has("outline"):
        return replace(outline_of(_read_folder(folder, found, reading, files)), format=found.name)
    outline: Outline = found.code.outline(folder, reading)
    return replace(outline, format=found.name)


def _awaited_input() -> IO[bytes]:
    """Standard input, once it has bytes or has ended. It waits in short steps, since Python would
    not see a Ctrl-C that came just before a blocking read until that read ended."""
    with suppress(OSError, ValueError):  # A stream need not have a descriptor.
        while not select.select([sys.stdin.buffer], [], [], 0.1)[0]:
            pass
    return sys.stdin.buffer


def member_file(folder: str, member: str | None) -> str | None:
    """The file that --member names in a folder, such as spliced.mtx."""
    path = os.path.join(folder, member or "")  # noqa: PTH118
    return path if folder and os.path.isfile(path) else None  # noqa: PTH113 (it never raises)


def _with_names_beside(stored: Stored, path: Path) -> Stored:
    found = format_called(stored.origin.format)
    if stored.row_labels or not (found and found.has_names_beside and path.is_file()):
        return stored
    from spbench.files.formats.tenx.folder import with_names_beside

    return with_names_beside(stored, path)


def _read_path(
    path: FilePath | IO[bytes],
    reading: Reading,
    read_file: ReadFile[Content],
    read_folder: Callable[[Path, Format, Reading, ExitStack], Content],
    files: ExitStack,
) -> Content:
    if isinstance(path, str | os.PathLike):
        name = located(os.fspath(path))
        shown = "standard input" if name == "-" else name
    else:
        name = path.name if isinstance(getattr(path, "name", None), str) else ""
        shown = name or "the file"
    if file := member_file(name, reading.member):
        name = shown = file
        reading = replace(reading, member=None, wants_names=True)
    with faults_of(shown):
        if not isinstance(path, str | os.PathLike) or name == "-":
            stream = _awaited_input() if isinstance(path, str | os.PathLike) else path
            source = decompressed(Input(stream, is_watched=True))
            content = read_unpacked(source, name, read_file, reading)
        elif found := folder_format(name, reading.format):
            _refuse_file_options(found, reading)
            content = read_folder(Path(name), found, reading, files)
        elif Path(name).is_dir():
            refuse_zarr(os.listdir(name))  # noqa: PTH208
            raise no_matrix_in(Path(name))
        else:
            content = read_unpacked(
                files.enter_context(opened(Path(name))), name, read_file, reading
            )
        if isinstance(content, Outline):
            return content
        if reading.wants_names and isinstance(path, str | os.PathLike):
            content = _with_names_beside(content, Path(name))
    content = content.with_each_matrix(
        lambda each: each.within(partial(faults_of, shown)).watched()
    )
    read_from = content.origin.files or ((name,) if isinstance(path, str | os.PathLike) else ())
    return with_given_names(content.with_origin(files=read_from), reading)


@contextmanager
def open_stored(path: FilePath | IO[bytes], reading: Reading) -> Iterator[Stored]:
    """Opens a file or folder in any format, standard input for `-`, or ss:GROUP/NAME from the
    collection. Its batches can be read within the block. A file that is open already is read from
    its current position, and stays open."""
    with ExitStack() as files:
        yield _read_path(path, reading, _read_format, _read_folder, files)


def read_stored(path: FilePath | IO[bytes], reading: Reading | None = None) -> Stored:
    """Like `open_stored`, with the whole matrix in memory."""
    reading = reading or Reading()
    with on_threads(reading.threads or default_threads()), open_stored(path, reading) as stored:
        with faults_of(os.fspath(path)) if isinstance(path, str | os.PathLike) else nullcontext():
            if stored.batches.is_counted:
                require_memory(stored.batches.nbytes, f"its {stored.batches.count:,} entries")
        batches, comments = batches_of(stored.tuples), stored.all_comments
        is_plain = stored.trailer().is_plain
        trailer = partial(Trailer, is_plain=is_plain)
        return replace(stored, batches=batches, comments=comments, trailer=trailer, as_listed=None)


def read_outline(path: FilePath | IO[bytes], reading: Reading | None = None) -> Outline:
    """Like `read_stored`, but reads only the header."""
    reading = replace(reading or Reading(), header_only=True)
    with ExitStack() as files:
        return _read_path(path, reading, _outline_format, _outline_folder, files)
