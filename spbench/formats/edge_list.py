"""Edge lists: a row, a column and perhaps a weight on each line."""

import re
from dataclasses import dataclass, field, replace
from typing import IO

import numpy as np

from spbench.core.matrix import INT32_MAX, LARGEST_SIZE, Coo, Shape, choose_widths
from spbench.core.notes import note
from spbench.core.types import TYPES, Array, ValueType, type_of
from spbench.formats.stored import FormatError, Output, Reading, Stored
from spbench.formats.streams import Input
from spbench.formats.text.chunks import Chunk, Chunks
from spbench.formats.text.faults import (
    CELL_ERROR,
    NUMBER,
    cell_error,
    content,
    items,
    separator_of,
    shown,
    whole,
)
from spbench.formats.text.writing import comment_lines, write_lines, write_tuples
from spbench.native.text import Grammar

_DECLARATION = re.compile(r'"?#spbench: shape (\d+) (\d+) type (\w+) base ([01])( pattern)?\b')
_HEADINGS = 5
"""The most lines of words above the first edge: a title, and the names of the columns."""
_ROLES = {
    **dict.fromkeys(("source", "src", "from", "row"), 0),
    **dict.fromkeys(("target", "dst", "to", "col", "column"), 1),
    **dict.fromkeys(("weight", "value", "val", "data"), 2),
}


@dataclass
class _Head:
    """What comes before the first edge, and what that edge tells."""

    comments: list[str] = field(default_factory=list)
    shape: Shape | None = None
    type: ValueType | None = None
    base: int = 0
    separator: str = " "
    columns: int = 2


def _require_usual_order(heading: str, number: int, columns: int) -> None:
    names = [name.lower() for name in items(heading, separator_of(heading))]
    if re.match(r'\s*(""\s*)?[,;]\s*[^\s,;]', heading):
        raise FormatError(
            "the first column has no name, so it may be a table's index; remove it", number
        )
    if len(names) == columns and any(_ROLES.get(name, k) != k for k, name in enumerate(names)):
        raise FormatError(
            f"the columns must be row, column and weight, and are {shown(heading)}", number
        )


def _read_head(source: Input) -> _Head:
    head = _Head()
    headings: list[tuple[str, int]] = []
    for line in source.text_lines():
        number, found = source.line_number, items(line, separator_of(line))
        if CELL_ERROR.match(line, len(content(line))):
            raise cell_error(line, number)
        if (match := _DECLARATION.match(line)) and match[3] in TYPES:
            m, n = (whole(match[k], number, 0, LARGEST_SIZE) for k in (1, 2))
            head.shape, head.type, head.base, head.columns = (
                (m, n),
                TYPES[match[3]],
                int(match[4]),
                2 if match[5] else 3,
            )
        elif not found:
            head.comments += re.findall("[%#](.*)", line)
        elif len(headings) < _HEADINGS and not any(map(NUMBER.fullmatch, found[:2])):
            headings.append((line, number))
        else:
            if len(found) not in (2, 3):
                raise FormatError(
                    f"an edge has 2 or 3 items, and {shown(line)} has {len(found)}", number
                )
            head.separator, head.columns = separator_of(line), len(found)
            if headings:
                _require_usual_order(*headings[-1], head.columns)
                note(f"skipped the heading {shown(headings[-1][0])}")
            source.unread_line()
            return head
    if not head.shape:
        cause = "nodes must be numbers" if headings else "the file is empty"
        raise FormatError(f"no edge was found: {cause}", headings[-1][1] if headings else None)
    return head


def _grammars(head: _Head, reading: Reading, base: int) -> list[Grammar]:
    """Weights that are all written as integers stay exact; one other makes them all fp64."""
    sizes = head.shape or (LARGEST_SIZE, LARGEST_SIZE)
    real = reading.type_for(head.type or TYPES["fp64"])
    real = real.real if head.columns == 3 else real
    last = Grammar(
        sizes, 8, head.columns - 2, real, base, head.separator, advice=reading.advice_for(real)
    )
    if head.type or head.columns == 2 or real != TYPES["fp64"]:
        return [last]
    return [replace(last, type=reading.type_for(TYPES["int64"]), digits_only=True), last]


def _joined(pieces: list[Array], dtype: np.dtype[np.generic]) -> Array:
    """It lets go of each piece as it copies it."""
    whole_array = np.empty(sum(map(len, pieces)), dtype)
    end = len(whole_array)
    while pieces:
        piece = pieces.pop()
        whole_array[end - len(piece) : end] = piece
        end -= len(piece)
    return whole_array


def read(source: Input, reading: Reading) -> Stored:
    head = _read_head(source)
    base = head.base if reading.base is None or head.shape else reading.base
    grammars, size = _grammars(head, reading, base), 0
    pieces: list[list[Array]] = [[] for _ in range(head.columns)]

    def consume(chunk: Chunk) -> None:
        nonlocal size
        rows, cols, *weights = chunk.parser.columns
        size = max(size, int(rows.max(initial=-1)) + 1, int(cols.max(initial=-1)) + 1)
        index = np.int32 if size < INT32_MAX else np.int64
        parts = rows.astype(index), cols.astype(index), *(each.copy() for each in weights)
        for column, part in zip(pieces, parts, strict=True):
            column.append(part)

    comments = head.comments + Chunks(source, grammars, consume).read(reading.threads).comments
    shape = head.shape or (size, size)
    rows, cols = (_joined(each, choose_widths(shape, 0, base=1).index_dtype) for each in pieces[:2])
    if head.columns == 2:
        values = np.ones(len(rows), grammars[0].type.dtype)
    else:
        values = _joined(pieces[2], np.result_type(*{each.dtype for each in pieces[2]}))
    if not head.shape:
        other = "; --input-base 1 counts from 1" if reading.base is None else ""
        note(f"took the edges' indices from {base}, and the shape as {size} by {size}{other}")
    return Stored(
        Coo(shape, rows, cols, values), pattern=head.columns == 2, comments=tuple(comments)
    )


def write(stream: IO[bytes], output: Output, separator: str = " ") -> None:
    """The first line is a comment that keeps what an edge list would lose."""
    matrix = output.matrix
    assert isinstance(matrix, Coo)
    (m, n), of = matrix.shape, type_of(matrix.values.dtype)
    declaration = f"#spbench: shape {m} {n} type {of.name} base 0{' pattern' * output.pattern}"
    comments = comment_lines("#", output.comments)
    if separator != " ":  # or a spreadsheet would take the rest for a cell, and perhaps a formula
        comments = [re.sub(r"([,;\t])(?=[\s\"]*[-=+@])", r"\1'", line) for line in comments]
    write_lines(stream, [declaration, *comments])
    write_tuples(stream, matrix, output.pattern, 0, separator, output.threads)
