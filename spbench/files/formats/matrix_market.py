"""Matrix Market files. They are written in the standard form, with the shortest exact numbers."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import IO

import numpy as np

from spbench.core.budget import budget
from spbench.core.matrix import LARGEST_SIZE, Coo, Shape, choose_widths
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.files.flow.batches import Batches, batch_size
from spbench.files.flow.faults import FormatError
from spbench.files.flow.stored import Output, Stored, Trailer
from spbench.files.flow.symmetry import require_possible
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import items, separator_of
from spbench.files.formats.text.chunks import Body, is_long_enough
from spbench.files.formats.text.comments import Comments
from spbench.files.formats.text.numbers import FIRST_LINES, first_lines, shown, whole
from spbench.files.formats.text.writing import comment_lines, write_lines, write_tuples
from spbench.files.io.streams import Input
from spbench.kernels.cpu.text import Grammar

_BANNER = re.compile(r'[ \t"]*%{1,2}[ \t]*matrix[ \t]*market\b', re.IGNORECASE | re.ASCII)
_TYPE_LINE = re.compile(r"\s*%%GraphBLAS\s+type\s+([\w ]+)", re.IGNORECASE)
_PLAIN_BANNER = re.compile(
    r"%%MatrixMarket matrix coordinate (real|integer|complex|pattern) [a-z-]+"
)

_FIELDS = {
    **dict.fromkeys(("real", "double", "float", "pattern"), "fp64"),
    "integer": "int64",
    "unsigned-integer": "uint64",
    "complex": "fc64",
}
_SYMMETRIES = ("general", "symmetric", "skew-symmetric", "hermitian")
_BANNER_WORDS = (
    ("object", ("matrix", "vector")),
    ("format", ("coordinate", "array")),
    ("field", tuple(_FIELDS)),
    ("symmetry", _SYMMETRIES),
)
_ARRAY_BLOCK = 1 << 20
_C_NAMES = {"float": "fp32", "double": "fp64", "float complex": "fc32", "double complex": "fc64"}


@dataclass(frozen=True)
class Header:
    shape: Shape
    count: int
    """The number of records that the body must hold."""
    grammar: Grammar
    """It has no indices in the array format, and one for a vector."""
    type: ValueType
    symmetry: str
    comments: tuple[str, ...]
    plain: bool
    rounds: bool
    """Whether integers are parsed as floats."""


def has_banner(lines: list[str]) -> bool:
    return any(map(_BANNER.match, lines))


def _begins_with_sizes(lines: list[str]) -> bool:
    """Whether the first line of numbers could be a size line above the other lines' entries."""
    records = [found for line in lines if (found := items(line, separator_of(line)))]
    if not records or len(records[0]) != 3:
        return False
    try:
        m, n, count = map(int, records[0])
        inside = all(int(row) <= m and int(col) <= n for row, col, *_ in records[1:-1])
    except ValueError:
        return False
    return inside and count >= len(records) - 1


def _missing_banner(lines: list[str]) -> FormatError:
    cause = "no %%MatrixMarket banner was found"
    advice = "add a banner such as '%%MatrixMarket matrix coordinate real general' above it"
    if not lines:
        return FormatError(f"{cause}: the file is empty")
    if _begins_with_sizes(lines):
        return FormatError(
            f"{cause}, but the first line of numbers looks like a size line; {advice}"
        )
    return FormatError(
        f"{cause}. If the file has a size line, {advice}. "
        "If it has none and is in another format, such as an edge list, give --input-format"
    )


def _banner(source: Input) -> tuple[list[str], bool]:
    """Returns the banner's four words, and whether it is strictly standard."""
    head = source.head()
    for line in source.text_lines():
        number = source.line_number
        if match := _BANNER.match(line):
            words = re.findall(r'[^\s,;"]+', line[match.end() :].lower())
            if len(words) < len(_BANNER_WORDS):
                raise FormatError("the banner needs an object, format, field and symmetry", number)
            words, further = words[: len(_BANNER_WORDS)], words[len(_BANNER_WORDS) :]
            if set(further) & set(_SYMMETRIES) - {words[-1]}:
                raise FormatError("the banner names two symmetries", number)
            for word, (role, known) in zip(words, _BANNER_WORDS, strict=True):
                if word not in known:
                    cause = f"unknown {role} {shown(word)} in the banner"
                    raise FormatError(f"{cause}; expected {', '.join(known)}", number)
            return words, number == 1 and bool(_PLAIN_BANNER.fullmatch(line))
        if number == FIRST_LINES:
            break
    raise _missing_banner(first_lines(head))


def _declared_type(text: str, field: str, line: int) -> ValueType:
    name = " ".join(text.lower().split())
    name = _C_NAMES.get(name) or name.removeprefix("grb_").removeprefix("gxb_").removesuffix("_t")
    if name not in TYPES:
        raise FormatError(f"unknown GraphBLAS type {shown(text.strip())}", line)
    if field == "complex" and TYPES[name].kind != "c":
        raise FormatError(f"complex values cannot have the type {name}", line)
    return TYPES[name]


def read_header(source: Input, reading: Reading) -> Header:
    """Read up to and including the size line."""
    plain = source.head().startswith(b"%%")
    (kind, layout, field, symmetry), plain_banner = _banner(source)
    declared = TYPES[_FIELDS[field]]
    comments = Comments()
    for line in source.text_lines():
        if sizes := items(line, separator_of(line)):
            break
        plain &= line.startswith("%")
        if match := _TYPE_LINE.match(line):
            declared = _declared_type(match[1], field, source.line_number)
        elif mark := re.search("[%#]", line):
            comments.append(line[mark.end() :])
    else:
        raise FormatError("the file ends before its size line")

    number = source.line_number
    dimensions = 2 if kind == "matrix" else 1
    coordinate = layout == "coordinate"
    expected = dimensions + 1 if coordinate else dimensions
    if len(sizes) != expected:
        raise FormatError(f"the size line has {len(sizes)} items; expected {expected}", number)
    if field == "pattern" and not coordinate:
        raise FormatError("the array format cannot hold a pattern", number)
    numbers = [whole(item, number, 0, LARGEST_SIZE) for item in sizes]
    shape = m, n = numbers[0], numbers[1] if dimensions == 2 else 1
    require_possible(symmetry, shape, declared.kind in "bu" or field == "pattern", number)
    if coordinate:
        count = numbers[-1]
    elif symmetry == "general":
        count = m * n
    else:
        count = m * (m - 1) // 2 if symmetry == "skew-symmetric" else m * (m + 1) // 2

    value_type = parsed_type = reading.type_for(declared, signed=symmetry == "skew-symmetric")
    if value_type.kind == "c" and field not in ("complex", "pattern"):
        parsed_type = value_type.real
    grammar = Grammar(
        sizes=shape[:dimensions] if coordinate else (),
        index_bytes=choose_widths(shape, 0, base=1).index,
        numbers={"pattern": 0, "complex": 2}.get(field, 1),
        type=parsed_type,
        separator=separator_of(line),
        advice=reading.advice_for(parsed_type),
    )
    plain &= (
        plain_banner
        and value_type == TYPES[_FIELDS[field]]
        and bool(re.fullmatch(r"[0-9 \t]+", line))
    )
    rounds = declared.kind in "iu" and value_type.kind in "fc"
    return Header(shape, count, grammar, value_type, symmetry, tuple(comments), plain, rounds)


def _array_tuples(header: Header, values: Array, before: int) -> Coo:
    """The array format goes column by column, down the lower triangle if there is symmetry. Its
    zeros are not entries. These values follow `before` others."""
    nonzeros = np.flatnonzero(values)
    places, m = nonzeros + before, header.shape[0]
    if header.symmetry == "general":
        cols, rows = np.divmod(places, max(m, 1))
    else:
        longest_column = m - 1 if header.symmetry == "skew-symmetric" else m
        ends = np.cumsum(np.arange(longest_column, 0, -1))
        cols = np.searchsorted(ends, places, "right")
        rows = m - (ends[cols] - places)
    return Coo(header.shape, rows, cols, values[nonzeros].astype(header.type.dtype, copy=False))


def _coordinate_tuples(header: Header, columns: list[Array]) -> Coo:
    rows, values = columns[0], columns[-1].astype(header.type.dtype, copy=False)
    cols = columns[1] if len(header.grammar.sizes) == 2 else np.zeros_like(rows)
    return Coo(header.shape, rows, cols, values)


def read(source: Input, reading: Reading) -> Stored:
    header = read_header(source, reading)
    shape, dtype, is_sparse = header.shape, header.type.dtype, bool(header.grammar.sizes)
    remainder, trailer = source.remainder(), Trailer()

    room_factor = 2 if header.symmetry != "general" and budget().total is None else 1

    def batches() -> Iterator[Coo]:
        nonlocal trailer
        size = batch_size(shape, dtype, header.count)
        size = size if is_sparse else min(size, _ARRAY_BLOCK)
        with remainder() as lines:
            ones = None if header.grammar.numbers else np.ones(1, dtype)
            body, before = Body(lines, [header.grammar], reading.threads, implied=ones), 0
            for columns in body.promised_batches(header.count, size, room_factor=room_factor):
                if is_sparse:
                    yield _coordinate_tuples(header, columns)
                else:
                    yield _array_tuples(header, columns[0], before)
                before += len(columns[0])
        is_plain = header.plain and is_sparse and not body.is_unusual
        trailer = Trailer(tuple(body.comments), is_plain, body.line_of if is_sparse else None)

    is_counted = is_sparse and (
        reading.header_only or is_long_enough(source, header.grammar, header.count)
    )
    return Stored(
        Batches(
            shape,
            dtype,
            header.count,
            batches,
            is_counted,
            bool(source.reopen),
            were_integers=header.rounds,
        ),
        header.symmetry,
        trailer=lambda: trailer,
        pattern=not header.grammar.numbers,
        comments=header.comments,
    )


_FIELD_OF_KIND = {"f": "real", "c": "complex"}


def write(stream: IO[bytes], output: Output, unsigned_field: str = "unsigned-integer") -> None:
    matrix = output.matrix
    value_type = type_of(matrix.dtype)
    field = (
        unsigned_field
        if value_type.name == "uint64"
        else _FIELD_OF_KIND.get(value_type.kind, "integer")
    )
    field = "pattern" if output.pattern else field
    lines = [f"%%MatrixMarket matrix coordinate {field} {output.symmetry}"]
    implied_types = ["fp64"] if output.pattern else ["fp64", "fc64", "int64"]
    if value_type.name not in implied_types and field != "unsigned-integer":
        c_names = {"bool": "bool", "fc32": "float complex", "fc64": "double complex"}
        lines.append(f"%%GraphBLAS type {c_names.get(value_type.name, value_type.c_name)}")
    size_line = f"{matrix.shape[0]} {matrix.shape[1]} {matrix.count}"
    write_lines(stream, [*lines, *comment_lines("%", output.comments), size_line])
    write_tuples(stream, matrix, output.pattern, 1, " ", output.threads)
