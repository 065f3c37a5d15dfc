"""Reads one matrix in a .tar or a .zip, without extracting anything to disk."""

import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import IntEnum
from functools import partial
from pathlib import PurePosixPath
from typing import IO, TYPE_CHECKING, NamedTuple

from spbench.core.errors import InputError
from spbench.core.notes import held_notes, listed, note
from spbench.files.flow.faults import FormatError, faults_of
from spbench.files.flow.storage import repeatable
from spbench.files.flow.stored import Content, Outline, Trailer
from spbench.files.formats.foreign import refuse_foreign_zip
from spbench.files.formats.members import several_members, unknown_member
from spbench.files.formats.options import Reading
from spbench.files.formats.recognition import (
    by_content,
    is_edge_list,
    is_named_npz,
    is_table,
    is_zip,
    recognise,
)
from spbench.files.formats.registry import split_name
from spbench.files.formats.tenx.names import is_names_file
from spbench.files.io.codecs import decompressed
from spbench.files.io.streams import Input, is_archive

if TYPE_CHECKING:
    from zipfile import ZipFile

ReadFile = Callable[[Input, str, Reading], Content]
"""Reads a stream that has the given name: its matrix, or only its header."""
_Members = Iterator[tuple[str, Input]]


class _Rank(IntEnum):
    """How likely a member is to be the matrix. Only the members of the lowest rank count."""

    ASKED_BY_PATH = -2
    ASKED_BY_NAME = -1
    """--member may leave out the folders."""
    NAMESAKE = 0
    """It is named after its folder or its archive, like SuiteSparse's NAME/NAME.mtx."""
    MATRIX = 1
    TABLE = 2
    """A table beside a matrix holds its labels."""
    OTHER = 3


def _stem(name: str) -> str:
    return PurePosixPath(name).name.partition(".")[0]


def _rank(member: str, content: Input, archive: str, wanted: str | None) -> _Rank:
    path, named = PurePosixPath(member), split_name(member)[0]
    if wanted is not None and path == PurePosixPath(wanted):
        return _Rank.ASKED_BY_PATH
    if path.name == wanted:
        return _Rank.ASKED_BY_NAME
    if named and path.stem == path.parent.name:
        return _Rank.NAMESAKE
    if named and named.is_spreadsheet:
        return _Rank.TABLE
    if named:
        return _Rank.NAMESAKE if _stem(member) == _stem(archive) else _Rank.MATRIX
    head = content.head()
    is_matrix = not is_zip(content) and (by_content(head) or is_edge_list(member, head))
    if is_matrix:
        return _Rank.MATRIX
    return _Rank.TABLE if is_table(content, Reading()) else _Rank.OTHER


def _is_hidden(member: str) -> bool:
    """macOS adds a hidden file beside each file that it packs."""
    return PurePosixPath(member).name.startswith(".")


def _matrix_or_error(
    read: ReadFile[Content], content: Input, member: str, reading: Reading
) -> Content | FormatError:
    try:
        found = read(content, member, reading)
        if isinstance(found, Outline):
            return found
        batches = repeatable(found.batches).within(partial(faults_of, PurePosixPath(member).name))
        return replace(found, batches=batches, comments=found.all_comments, trailer=Trailer)
    except FormatError as error:
        return FormatError(str(error.within(PurePosixPath(member).name)))
    except InputError as error:
        return FormatError(f"{PurePosixPath(member).name}: {error}")


def _only_matrix(
    members: _Members, archive: str, read: ReadFile[Content], reading: Reading
) -> Content:
    """A stream cannot go back, so the best member so far is read as it passes. Its notes and
    faults count only if it stays the best. If --member names no file, it is for the best one."""
    from spbench.files.formats.tenx.folder import ArchivedNames

    best = _Rank.OTHER
    surest = _Rank.NAMESAKE if reading.member is None else _Rank.ASKED_BY_PATH
    candidates: list[str] = []
    matrices: list[str] = []
    count = 0
    outcome: Content | FormatError | None = None
    notes: list[str] = []
    names = ArchivedNames(reading.member)
    for member, packed in members:
        count += 1
        content = decompressed(names.keep(member, packed))
        rank = _rank(member, content, archive, reading.member)
        if rank != _Rank.OTHER:
            matrices.append(member)
        if rank < best or not candidates:
            best, candidates = rank, [member]
            outcome = None
            inner = replace(reading, member=None) if rank < _Rank.NAMESAKE else reading
            if inner.member is None or recognise(member, content.head()).members:
                with held_notes() as notes:
                    outcome = _matrix_or_error(read, content, member, inner)
        elif rank == best:
            candidates.append(member)
        if reading.header_only and best == surest:
            break  # The rest of a .tar.gz would have to be inflated.
    has_one_outcome = outcome is not None and len(candidates) == 1
    if reading.member is not None and best >= _Rank.NAMESAKE and not has_one_outcome:
        raise unknown_member(reading.member, matrices)
    if outcome is None:
        raise FormatError("the archive holds no file")
    if len(candidates) > 1 and best == _Rank.OTHER:
        raise FormatError(
            f"the archive holds no file that is known as a matrix: {listed(candidates)}"
        )
    if len(candidates) > 1:
        raise several_members(candidates)
    if isinstance(outcome, FormatError):
        raise outcome
    if count > 1 and best > _Rank.NAMESAKE:
        note(f"took {candidates[0]} from the archive's {count:,} files")
    for message in notes:
        note(message)
    if isinstance(outcome, Outline):
        return outcome
    return names.added_to(outcome, candidates[0], reading.wants_names)


def _tar_members(source: Input) -> _Members:
    import tarfile

    # A plain file can seek past the members that are not read.
    file, mode = (source, "r|") if source.size is None else (source.whole(), "r:")
    with tarfile.open(fileobj=file, mode=mode, bufsize=1 << 16) as archive:  # type: ignore[call-overload]
        for member in archive:
            if member.isfile() and not _is_hidden(member.name):
                yield member.name, Input(archive.extractfile(member))
    if source.size is None:
        source.skip_to_end()


def _read_tar(source: Input, name: str, read: ReadFile[Content], reading: Reading) -> Content:
    import tarfile

    try:
        return _only_matrix(_tar_members(source), name, read, reading)
    except tarfile.TarError as error:
        raise FormatError(f"cannot read the archive: {error}") from None


def _rewound(file: IO[bytes]) -> Input:
    size = file.seek(0, 2)
    file.seek(0)
    return Input(file, size)


def _zip_members(archive: "ZipFile") -> _Members:
    for member in archive.infolist():
        if not member.filename.endswith("/") and not _is_hidden(member.filename):
            yield member.filename, Input(archive.open(member))


def _read_zip(file: IO[bytes], name: str, read: ReadFile[Content], reading: Reading) -> Content:
    """A zip of .npy files is SciPy's .npz, and is read as one file."""
    import zipfile

    try:
        archive = zipfile.ZipFile(file)
        names = [member for member in archive.namelist() if not member.endswith("/")]
        refuse_foreign_zip(names)
        if "format.npy" not in names and not all(member.endswith(".npy") for member in names):
            return _only_matrix(_zip_members(archive), name, read, reading)
    # zipfile raises RuntimeError for a password, and for a compression that it does not know.
    except (zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError) as error:
        if not is_named_npz(name):
            raise FormatError(f"cannot read the archive: {error}") from None
    return read(_rewound(file), name, reading)


def read_unpacked(source: Input, name: str, read: ReadFile[Content], reading: Reading) -> Content:
    """Read the matrix in an archive, or the stream itself if it is no archive."""
    if is_archive(source):
        return _read_tar(source, name, read, reading)
    if is_zip(source):
        return _read_zip(source.whole(), name, read, reading)
    return read(source, name, reading)


class Contents(NamedTuple):
    """The members of an archive, by what they may be."""

    matrices: list[str]
    tables: list[str]
    others: list[str]
    """Apart from the names that go with a 10x matrix."""
    namesake: str | None
    """The one matrix that is named after its folder or the archive, if there is one."""


def contents_of(source: Input, name: str) -> Contents:
    """A file that is no archive has none."""
    import tarfile
    import zipfile

    ranks: dict[str, _Rank] = {}
    # Reading such a file says what is wrong with it.
    with suppress(
        tarfile.TarError, zipfile.BadZipFile, zlib.error, RuntimeError, ValueError, EOFError
    ):
        members: _Members = iter(())
        if is_archive(source):
            members = _tar_members(source)
        elif is_zip(source) and not is_named_npz(name):
            members = _zip_members(zipfile.ZipFile(source.whole()))
        ranks = {
            member: _rank(member, decompressed(packed), name, None) for member, packed in members
        }
    names_files = set(filter(is_names_file, ranks))
    namesakes = [member for member, rank in ranks.items() if rank == _Rank.NAMESAKE]
    return Contents(
        sorted(member for member, rank in ranks.items() if rank <= _Rank.MATRIX),
        sorted({member for member, rank in ranks.items() if rank == _Rank.TABLE} - names_files),
        sorted({member for member, rank in ranks.items() if rank == _Rank.OTHER} - names_files),
        namesakes[0] if len(namesakes) == 1 else None,
    )
