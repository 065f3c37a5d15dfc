"""Matrix Market files."""

import io
from typing import IO

from spbench.core.errors import InputError
from spbench.core.matrix import Coo
from spbench.core.types import ValueType
from spbench.formats.matrix_market.entries import read_entries
from spbench.formats.matrix_market.header import read_header
from spbench.formats.matrix_market.symmetry import expand
from spbench.formats.matrix_market.text import LineError
from spbench.formats.matrix_market.writer import write

__all__ = ["read", "write"]


def read(stream: IO[bytes], name: str, wanted: ValueType | None) -> Coo:
    """The file's tuples, zero-based, with symmetry expanded and duplicates kept."""
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", errors="replace")
    try:
        header = read_header(text, wanted)
        return expand(header, *read_entries(header, text))
    except LineError as error:
        place = name if error.line is None else f"{name}, line {error.line}"
        raise InputError(f"{place}: {error}") from None
    finally:
        text.detach()
