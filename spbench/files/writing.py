"""Writes a matrix in the format of its file's name."""

import os
import sys
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path

from spbench.core.errors import InputError
from spbench.core.matrix import Coo, is_hypersparse
from spbench.files.codecs import CODECS, compressing
from spbench.files.fitting import Writing, fit, require_able
from spbench.files.outputs import replacing, require_writable
from spbench.files.registry import (
    FORMATS,
    Format,
    split_name,
)
from spbench.files.stored import FormatError, Output, Stored
from spbench.matrices.canonical import canonical

FilePath = str | os.PathLike[str]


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


def write_matrix(path: FilePath, matrix: Coo, threads: int | None = None) -> None:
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
