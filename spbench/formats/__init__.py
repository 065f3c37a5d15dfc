"""Matrix files, by format, and the generators."""

import bz2
import gzip
import lzma
import os
import sys
import zlib
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import IO, Any

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import ValueType
from spbench.formats import matrix_market
from spbench.formats.atomic import replacing

_WRITERS = {".mtx": "matrix_market", ".mm": "matrix_market", ".npz": "npz"}
_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}


def read(path: str | os.PathLike[str], wanted: ValueType | None = None) -> Coo:
    """Read a file, or standard input for `-`. `wanted` may widen the type that it declares."""
    name = os.fspath(path)
    try:
        if name == "-":
            return matrix_market.read(sys.stdin.buffer, "standard input", wanted)
        with _OPENERS.get(Path(name).suffix.lower(), open)(name, "rb") as stream:
            return matrix_market.read(stream, name, wanted)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', 0) or error}") from error


def writer_for(path: str | os.PathLike[str]) -> Callable[[IO[bytes], Coo], None]:
    module = _WRITERS.get(Path(path).suffix.lower())
    if module is None:
        raise InputError(f"cannot write {path}: its name must end in {', '.join(_WRITERS)}")
    writer: Callable[[IO[bytes], Coo], None] = import_module(f"{__name__}.{module}").write
    return writer


def write(path: str | os.PathLike[str], matrix: Coo) -> None:
    writer = writer_for(path)
    with replacing(Path(path)) as stream:
        writer(stream, matrix.reindexed(matrix.rows.dtype, 0))
