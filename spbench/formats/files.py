"""Reading and writing a matrix by its file's name."""

import os
import stat
import sys
from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import IO

from spbench.core.errors import InputError
from spbench.core.matrix import Coo, is_hypersparse
from spbench.formats.archives import read_unpacked
from spbench.formats.canonical import canonical
from spbench.formats.codecs import CODECS, compressing, decompressed
from spbench.formats.collection import located
from spbench.formats.fitting import Writing, fit, require_able
from spbench.formats.foreign import refuse_foreign
from spbench.formats.outputs import replacing, require_writable
from spbench.formats.registry import (
    FORMATS,
    Format,
    by_content,
    is_konect_name,
    recognise,
    split_name,
)
from spbench.formats.stored import FormatError, Output, Reading, Stored
from spbench.formats.streams import Input

FilePath = str | os.PathLike[str]


def _refuse_edge_list_options(found: Format, reading: Reading) -> None:
    given = {"--input-base": reading.base, "--columns": reading.columns, "--shape": reading.shape}
    for flag, value in given.items():
        if value is not None:
            raise FormatError(f"{flag} is for edge lists, and this has the format {found.name}")


def _read_format(source: Input, name: str, reading: Reading) -> Stored:
    refuse_foreign(source.head())
    found = FORMATS[reading.format] if reading.format else recognise(name, source.head())
    has_edge_list_options = reading.columns is not None or reading.shape is not None
    is_unknown = not (reading.format or split_name(name)[0] or by_content(source.head()))
    if has_edge_list_options and is_unknown:
        found = FORMATS["el"]
    if found.module_name != "edge_list":
        _refuse_edge_list_options(found, reading)
    elif reading.base is None and is_konect_name(name):
        reading = replace(reading, base=1)
    stored: Stored = found.module.read(source, reading)
    return replace(stored, format=found.name)


def _read_stream(stream: IO[bytes], size: int | None, name: str, reading: Reading) -> Stored:
    file = Input(stream, size)
    source = decompressed(file)
    stored = read_unpacked(source, name, partial(_read_format, reading=reading))
    if source is not file:
        while source.read(1 << 20):  # A reader may stop before the checksum at the end.
            pass
    return stored


def read_stored(path: FilePath | IO[bytes], reading: Reading | None = None) -> Stored:
    """Read a file in any format, standard input for `-`, or ss:GROUP/NAME from the collection.
    A file that is open is read from where it stands, and stays open."""
    reading = reading or Reading()
    if isinstance(path, str | os.PathLike):
        name = located(os.fspath(path))
        shown = "standard input" if name == "-" else name
    else:
        name = path.name if isinstance(getattr(path, "name", None), str) else ""
        shown = name or "the file"
    try:
        if not isinstance(path, str | os.PathLike):
            return _read_stream(path, None, name, reading)
        with nullcontext(sys.stdin.buffer) if name == "-" else Path(name).open("rb") as stream:
            status = None if name == "-" else os.fstat(stream.fileno())
            size = status.st_size if status and stat.S_ISREG(status.st_mode) else None
            return _read_stream(stream, size, name, reading)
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
