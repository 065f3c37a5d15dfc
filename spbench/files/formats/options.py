"""The options of reading, as the readers of the formats get them."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from spbench.core.errors import InputError
from spbench.core.matrix import Shape, checked_shape
from spbench.core.types import TYPES, ValueType

Columns = tuple[str | int, ...]
"""An edge list's row, column and perhaps value, each by its heading or by its number from 1."""


def _parts(argument: Any) -> list[Any]:
    """Returns the items of a sequence, or of a text with commas. Digits become an int."""
    if isinstance(argument, str):
        words = [word.strip() for word in argument.split(",")]
        return [int(word) if re.fullmatch("-?[0-9]{1,30}", word) else word for word in words]
    parts = argument if isinstance(argument, Iterable) else []
    return [int(part) if isinstance(part, Integral) else part for part in parts]


def checked_columns(argument: Any) -> Columns:
    parts = _parts(argument)
    named_well = (part >= 1 if isinstance(part, int) else isinstance(part, str) for part in parts)
    if len(parts) not in (2, 3) or not all(named_well):
        raise InputError(
            "columns must be those of the row, the column and perhaps the value, "
            f"each a heading or a number from 1, and not {argument!r}"
        )
    return tuple(parts)


def checked_sizes(shape: Any) -> Shape:
    """Like `checked_shape`, and also takes the text M,N."""
    try:
        return checked_shape(_parts(shape))
    except InputError:
        raise InputError(
            f"shape must be two whole numbers from 0 to 2^63 - 2, and not {shape!r}"
        ) from None


@dataclass(frozen=True)
class Reading:
    wanted: ValueType | None = None
    """The type that the values will be stored as."""
    narrow: bool = False
    """Whether to parse straight into the wanted type, and refuse a value that does not fit."""
    casts_later: bool = False
    """Whether duplicates are merged before the cast. A text is then parsed into the widest type of
    the wanted one's kind."""
    advice: str = ""
    """What to tell the user when a value is refused."""
    format: str | None = None
    base: int | None = None
    """The first index of an edge list."""
    threads: int | None = None
    shape: Shape | None = None
    """The shape of an edge list that does not state one."""
    columns: Columns | None = None
    heading: bool | None = None
    """Whether the first line of a table or an edge list is a heading, if the user has said."""
    member: str | None = None
    """Which matrix to read, of a container that holds several."""
    header_only: bool = False
    """Whether reading stops after the header, so that no checksum further on is verified."""
    numbers_nodes: bool = False
    """Whether an edge list's nodes may be names or ids of any size, and are numbered anew."""
    is_edge_list: bool = False
    """Whether a flag for ids has said so, and so rules out a dense table."""
    numbers_sides_apart: bool = False
    """Whether its rows and its columns then get a numbering each."""
    row_names: str | None = None
    """FILE or FILE:COLUMN, which names the rows."""
    col_names: str | None = None
    wants_names: bool = False
    """Whether the names of the rows and columns will be used, so that a file beside the matrix
    that gives them must be read."""

    @property
    def _parsed_type(self) -> ValueType | None:
        wanted = self.wanted
        if not (wanted and self.casts_later) or wanted.name in ("bool", "uint64"):
            return wanted
        return TYPES[{"i": "int64", "u": "int64", "f": "fp64", "c": "fc64"}[wanted.kind]]

    def type_for(self, declared: ValueType, signed: bool = False) -> ValueType:
        """Returns the type to parse values into, when the file declares them as `declared`."""
        wanted = self._parsed_type
        if not wanted or wanted.kind == "b" or (signed and wanted.kind == "u"):
            return declared
        if declared.kind == "c":
            return wanted if self.narrow and wanted.kind == "c" else declared
        if wanted.kind == "c":
            wanted = wanted.real
        if self.narrow:
            return wanted
        if declared.kind in "iu" and wanted.kind == "f":
            return TYPES["fp64"]  # A fraction in an integer file can then be read.
        return wanted if declared.kind == "i" and wanted.name == "uint64" else declared

    def advice_for(self, value_type: ValueType) -> str:
        if self.narrow and value_type == self._parsed_type:
            return self.advice
        return "to read it as real, give --type fp64" if value_type.kind in "biu" else ""
