"""Writes a matrix in the format that its file's name ends in."""

import os
import sys
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.files.codecs import CODECS, compressing
from spbench.files.fitting import Writing, fit
from spbench.files.outputs import replacing, require_writable
from spbench.files.registry import FORMATS, Format, split_name
from spbench.files.stored import FilePath, FormatError, Stored


def target_of(path: FilePath, writing: Writing | None = None) -> tuple[Format, str | None]:
    """Returns an output's format and compression. Call it before long work: it refuses an output
    that cannot be written with these options."""
    name, writing = os.fspath(path), writing or Writing()
    target, codec = (FORMATS["mtx"], None) if name == "-" else split_name(name)
    if not target or not target.write:
        endings = [f".{known.suffixes.split('|')[0]}" for known in FORMATS.values() if known.write]
        raise InputError(f"cannot write {name}: its name must end in {', '.join(endings)}")
    if codec and target.compresses:
        raise InputError(
            f"cannot write {name}: {target.name} compresses within the file; give --compress"
        )
    if writing.compress and not codec and not target.compresses:
        raise InputError(f"to compress {name}, add one of {', '.join(CODECS)} to its name")
    if writing.layout and writing.layout not in target.layouts:
        raise InputError(f"the format {target.name} has only the layout {target.layouts[0]}")
    if writing.symmetric and not target.symmetry:
        raise InputError(f"the format {target.name} cannot store one triangle; .mtx and .h5 can")
    if name != "-":
        require_writable(Path(name))
    return target, codec


def write_stored(
    path: FilePath,
    stored: Stored,
    writing: Writing,
    progress: Callable[[str], None] = lambda _: None,
) -> None:
    """Every matrix file is written here. The path `-` is Matrix Market on standard output."""
    target, codec = target_of(path, writing)
    assert target.write
    progress("sorting")
    output = fit(stored, target, writing)
    del stored  # This frees the unsorted tuples, unless the caller still holds them.
    progress(f"writing {path}")
    opened = nullcontext(sys.stdout.buffer) if os.fspath(path) == "-" else replacing(Path(path))
    try:
        with opened as file, compressing(file, codec) as stream:
            target.write(stream, output)
    except FormatError as error:
        raise InputError(f"cannot write {path}: {error}") from None


def write_matrix(path: FilePath, matrix: Coo, threads: int | None = None) -> None:
    """Writes tuples of any index base with the default options."""
    write_stored(path, Stored(matrix.reindexed(matrix.rows.dtype, 0)), Writing(threads=threads))
