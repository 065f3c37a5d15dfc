"""The banner, the comments and the size line."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

from spbench.core.matrix import Shape
from spbench.core.types import TYPES, ValueType
from spbench.formats.matrix_market.text import LineError, items, shown, whole

_BANNER = re.compile(r'[\s"]*%{1,2}\s*matrix\s*market\b(.*)', re.IGNORECASE)
_TYPE_LINE = re.compile(r"\s*%%GraphBLAS\s+type\s+([\w ]+)", re.IGNORECASE)
_TITLE_LINES = 100
_LONGEST_LINE = 1 << 20
_LARGEST_SIZE = 2**63 - 2  # so that one-based indices fit too

_FIELDS = {
    **dict.fromkeys(("real", "double", "float", "pattern"), "fp64"),
    "integer": "int64",
    "unsigned-integer": "uint64",
    "complex": "fc64",
}
_BANNER_WORDS = (
    ("object", ("matrix", "vector")),
    ("format", ("coordinate", "array")),
    ("field", tuple(_FIELDS)),
    ("symmetry", ("general", "symmetric", "skew-symmetric", "hermitian")),
)
_C_NAMES = {"float": "fp32", "double": "fp64", "float complex": "fc32", "double complex": "fc64"}


@dataclass(frozen=True)
class Header:
    shape: Shape
    count: int
    """Entries that the body must hold."""
    index_items: int
    """Indices on each line: none in the array format, one for a vector."""
    value_items: int
    type: ValueType
    symmetry: str
    separator: str
    """A comma or semicolon where the size line uses one; blanks always separate."""
    size_line: int


def _numbered_lines(text: IO[str]) -> Iterator[tuple[int, str]]:
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
        if "\0" in line:
            raise LineError(number, "this is binary data or UTF-16; save it as plain UTF-8 text")
        if len(line) == _LONGEST_LINE:
            raise LineError(number, f"the line is longer than {_LONGEST_LINE:,} characters")
        yield number, line


def _banner(lines: Iterator[tuple[int, str]]) -> list[str]:
    for number, line in lines:
        if match := _BANNER.match(line):
            words = re.findall(r'[^\s,;"]+', match[1].lower())
            if len(words) != len(_BANNER_WORDS):
                raise LineError(number, "the banner needs an object, format, field and symmetry")
            for word, (role, known) in zip(words, _BANNER_WORDS, strict=True):
                if word not in known:
                    cause = f"unknown {role} {shown(word)} in the banner"
                    raise LineError(number, f"{cause}; expected {', '.join(known)}")
            if words[1:3] == ["array", "pattern"]:
                raise LineError(number, "the array format cannot hold a pattern")
            return words
        if number == _TITLE_LINES:
            break
    raise LineError(None, "no %%MatrixMarket banner was found, so this is not Matrix Market")


def _declared_type(text: str, field: str, line: int) -> ValueType:
    name = " ".join(text.lower().split())
    name = _C_NAMES.get(name) or name.removeprefix("grb_").removeprefix("gxb_").removesuffix("_t")
    if name not in TYPES:
        raise LineError(line, f"unknown GraphBLAS type {shown(text.strip())}")
    if field == "complex" and TYPES[name].kind != "c":
        raise LineError(line, f"complex values cannot have the type {name}")
    return TYPES[name]


def read_header(text: IO[str], wanted: ValueType | None) -> Header:
    """Read up to and including the size line."""
    lines = _numbered_lines(text)
    kind, layout, field, symmetry = _banner(lines)
    value_type = TYPES[_FIELDS[field]]
    for number, line in lines:
        if match := _TYPE_LINE.match(line):
            value_type = _declared_type(match[1], field, number)
        separator = next((mark for mark in ";," if mark in line.partition("%")[0]), "")
        if sizes := items(line, separator):
            break
    else:
        raise LineError(None, "the file ends before its size line")

    dimensions, coordinate = (2 if kind == "matrix" else 1), layout == "coordinate"
    if len(sizes) != dimensions + coordinate:
        cause = f"the size line has {len(sizes)} items, where {dimensions + coordinate} are due"
        raise LineError(number, cause)
    numbers = [whole(item, number, 0, _LARGEST_SIZE) for item in sizes]
    m, n = numbers[0], numbers[1] if dimensions == 2 else 1
    if symmetry != "general" and m != n:
        raise LineError(number, f"a {symmetry} matrix is {m} by {n}, which is not square")
    if symmetry == "skew-symmetric" and (value_type.kind in "bu" or field == "pattern"):
        raise LineError(number, "unsigned values and patterns cannot be skew-symmetric")
    if wanted and value_type.kind in "iu" and wanted.kind in "fc":
        value_type = TYPES["fp64"]  # so that a fraction in an integer file can be read
    elif wanted == TYPES["uint64"] and value_type.kind == "i" and symmetry != "skew-symmetric":
        value_type = TYPES["uint64"]

    stored = {"general": m * n, "skew-symmetric": m * (m - 1) // 2}.get(symmetry, m * (m + 1) // 2)
    return Header(
        shape=(m, n),
        count=numbers[-1] if coordinate else stored,
        index_items=dimensions * coordinate,
        value_items={"pattern": 0, "complex": 2}.get(field, 1),
        type=value_type,
        symmetry=symmetry,
        separator=separator,
        size_line=number,
    )
