"""Reading and writing a matrix by its file's name."""

import os
import stat
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path, PurePosixPath

from spbench.core.errors import InputError
from spbench.core.matrix import Coo, is_hypersparse
from spbench.formats.canonical import canonical
from spbench.formats.codecs import CODECS, compressing, decompressed
from spbench.formats.collection import located
from spbench.formats.fitting import Writing, fit, require_able
from spbench.formats.outputs import replacing, require_writable
from spbench.formats.registry import FORMATS, Format, recognise, split_name
from spbench.formats.stored import FormatError, Output, Reading, Stored
from spbench.formats.streams import Input, is_archive

FilePath = str | os.PathLike[str]


def _read_archive(source: Input, reading: Reading) -> Stored:
    """The SuiteSparse collection keeps a matrix as NAME/NAME.mtx or .rb, among other files."""
    import tarfile

    try:
        with tarfile.open(fileobj=source, mode="r|", bufsize=1 << 16) as archive:
            for member in archive:
                path = PurePosixPath(member.name)
                if (
                    member.isfile()
                    and split_name(path.name)[0]
                    and path.parent.name in ("", path.stem)
                ):
                    stored = _read_stream(
                        Input(archive.extractfile(member)), path.name, reading, path.name
                    )
                    while source.read(1 << 20):  # to the checksum at the end
                        pass
                    return stored
    except tarfile.TarError as error:
        raise FormatError(f"cannot read the archive: {error}") from None
    raise FormatError("the archive holds no NAME/NAME.mtx or NAME/NAME.rb")


def _read_stream(source: Input, name: str, reading: Reading, member: str = "") -> Stored:
    found = FORMATS[reading.format] if reading.format else recognise(name, source.head())
    if reading.base is not None and found.module_name != "edge_list":
        raise FormatError(
            f"--input-base is for edge lists, and the format {found.name} fixes its base"
        )
    try:
        stored: Stored = found.module.read(source, reading)
        return replace(stored, format=found.name)
    except FormatError as error:
        raise FormatError(str(error.within(member))) if member else error from None


def read_stored(path: FilePath, reading: Reading | None = None) -> Stored:
    """Read a file in any format, standard input for `-`, or ss:GROUP/NAME from the collection."""
    name, reading = located(os.fspath(path)), reading or Reading()
    shown = "standard input" if name == "-" else name
    try:
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
            status = None if name == "-" else os.fstat(stream.fileno())
            size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
            source = decompressed(Input(stream, size))
            if is_archive(source):
                return _read_archive(source, reading)
            return _read_stream(source, name, reading)
    except FormatError as error:
        raise error.within(shown) from None
    except InputError as error:
        raise InputError(f"{shown}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {shown}: {error.strerror or error}") from error


def target_of(path: FilePath, how: Writing | None = None) -> tuple[Format, str | None]:
    """The format and compression of an output. Before long work, it refuses what cannot be."""
    name, how = os.fspath(path), how or Writing()
    target, codec = (FORMATS["mtx"], None) if name == "-" else split_name(name)
    if not target or not target.layouts:
        endings = (f".{each.suffixes.split('|')[0]}" for each in FORMATS.values() if each.layouts)
        raise InputError(f"cannot write {name}: its name must end in {', '.join(endings)}")
    if codec and target.compresses:
        raise InputError(
            f"cannot write {name}: {target.name} compresses within the file; give --compress"
        )
    if how.compress and not codec and not target.compresses:
        raise InputError(f"to compress {name}, add one of {', '.join(CODECS)} to its name")
    require_able(target, how)
    if name != "-":
        require_writable(Path(name))
    return target, codec


def write_output(path: FilePath, output: Output) -> None:
    """`-` is Matrix Market on standard output."""
    target, codec = target_of(path)
    opened = nullcontext(sys.stdout.buffer) if os.fspath(path) == "-" else replacing(Path(path))
    try:
        with opened as file, compressing(file, codec) as stream:
            target.module.write(stream, output, **target.options)
    except FormatError as error:
        raise InputError(f"cannot write {path}: {error}") from None


def write(path: FilePath, matrix: Coo, threads: int | None = None) -> None:
    """As it is, where the format allows: so .npz is CSR unless that would merge duplicates, or be
    mostly row pointers."""
    (target, _), how = target_of(path), Writing(threads=threads)
    matrix = matrix.reindexed(matrix.rows.dtype, 0)
    if target.name == "npz":
        csr = None if is_hypersparse(matrix) else canonical(matrix, "plus", threads, False).csr
        if csr and csr.nnz == matrix.count:
            return write_output(path, Output(csr, "csr"))
        how = replace(how, layout="coo")
    write_output(path, fit(Stored(matrix), target, how))
