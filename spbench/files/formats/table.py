"""Dense tables, with names along the top and the side. Their zeros are not entries."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, NoReturn

import numpy as np

from spbench.core.types import Array
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import Spool
from spbench.files.formats.edge_list.edges import grammars_for
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.name_tables import name_cells
from spbench.files.stored import FormatError, Labels, Outline, Reading, Stored
from spbench.files.streams import Input, require_text
from spbench.files.text.faults import (
    FIRST_LINES,
    NUMBER,
    is_number,
    lose_out_of_range,
    record,
    shown,
)
from spbench.kernels.cpu.text import PADDING, Grammar, Parser

LONGEST_LINE = 1 << 26
_BLOCK = 1 << 19
_COMMENT_MARKS = ("#", "%", "!")
_TOTALS = re.compile("(grand )?totals?:?|sum", re.IGNORECASE)
_QUOTED = re.compile(r'"[^"]*"')


class _Top(NamedTuple):
    """What stands above the first row."""

    names: list[str]
    separator: str
    lines: int
    comments: tuple[str, ...]


def _text(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _filled_cells(line: str, number: int, separator: str) -> list[str]:
    """A spreadsheet adds empty cells at the end."""
    cells = name_cells(line.strip() if separator == " " else line, number, separator)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator_of(line: str) -> str:
    unquoted = _QUOTED.sub("x", line).strip()
    return next((mark for mark in "\t;,|" if mark in unquoted), " ")


def _first_lines(source: Input) -> Iterator[str]:
    """Looks ahead as far as each line needs."""
    size, given = _BLOCK // 8, 0
    while size <= 2 * LONGEST_LINE:
        head = source.head(size)
        lines = head.removeprefix(BOM_UTF8).splitlines()
        is_all = len(head) < size
        whole_lines = lines if is_all else lines[:-1]
        yield from map(_text, whole_lines[given:FIRST_LINES])
        given = len(whole_lines)
        if is_all or given >= FIRST_LINES or b"\0" in head:
            return
        size = 2 * len(head)


def _is_comment(line: str) -> bool:
    """Only among tabs can a heading begin like a comment, as in "#OTU ID"."""
    return line.startswith(_COMMENT_MARKS) and not re.match(r"#\w.*\t", line)


def _heading_among(above: dict[int, str], width: int, separator: str, is_sure: bool) -> _Top | None:
    """It is the topmost line that is wide enough, so that no bad row can pass for it."""
    lines = {
        k: _filled_cells(text, k, separator) for k, text in above.items() if not _is_comment(text)
    }
    number = next((k for k, cells in lines.items() if len(cells) - width in (0, 1)), None)
    if number is None:
        return None
    cells = lines[number]
    may_be_a_row = len(cells) > width and cells[0] and any(map(is_number, cells[1:]))
    may_be_edges = width < 2 or any(map(names_both_nodes, lines.values()))
    if (may_be_a_row or may_be_edges) and not is_sure:
        return None
    comments = (text[1:] for k, text in above.items() if k < number and _is_comment(text))
    return _Top(cells[-width:], separator, number, tuple(comments))


def _top(source: Input, is_sure: bool) -> _Top | None:
    """Looks for a line that has a name and then only numbers, and for its heading. If the user
    `is_sure` of the format, names may be numbers."""
    above: dict[int, str] = {}
    for number, line in enumerate(_first_lines(source), 1):
        if not line.strip(' \t,;|"'):
            continue
        if not _is_comment(line):
            separator = _separator_of(line)
            name, *cells = _filled_cells(line, number, separator) or [""]
            if is_number(name) and cells and is_number(cells[0]) and not is_sure:
                return None
            is_row = name and cells and all(map(is_number, cells))
            if is_row and (top := _heading_among(above, len(cells), separator, is_sure)):
                return top
        above[number] = line
    return None


def is_table(source: Input) -> bool:
    try:
        return _top(source, is_sure=False) is not None
    except FormatError:
        return False


def _required_top(source: Input, reading: Reading) -> _Top:
    if top := _top(source, is_sure=reading.format is not None):
        return top
    raise FormatError("no heading was found above a line that has a name and then only numbers")


def _blocks(source: Input, top: _Top) -> Iterator[tuple[int, list[bytes]]]:
    """The lines below the heading, in blocks, each with the number of its first."""
    rest, number = b"", 1
    while True:
        more = source.read(max(_BLOCK, len(rest)))
        lines = (rest + more).splitlines(keepends=True)
        rest = lines.pop() if more else b""
        if len(rest) > LONGEST_LINE:
            raise FormatError(
                f"the line is longer than {LONGEST_LINE:,} bytes", number + len(lines)
            )
        skipped = max(top.lines + 1 - number, 0)
        yield number + skipped, lines[skipped:]
        number += len(lines)
        if not more:
            return


@dataclass(frozen=True)
class _Rows:
    """Parses blocks of lines, on any thread."""

    top: _Top
    grammars: list[Grammar]

    def _checked(self, line: bytes, number: int) -> tuple[str, bytes] | None:
        """Returns a line's name and its numbers between blanks, or None if it is no row."""
        require_text(line, number)
        text, width = _text(line).rstrip("\r\n"), len(self.top.names)
        is_remark = text.startswith(_COMMENT_MARKS) and text.count(self.top.separator) < width
        if is_remark or not (cells := _filled_cells(text, number, self.top.separator)):
            return None
        if len(cells) != width + 1:
            raise FormatError(
                f"it has {len(cells) - 1} cells after its name; expected {width}", number
            )
        for name, cell in zip(self.top.names, cells[1:], strict=True):
            if not NUMBER.fullmatch(cell):
                cause = f"{shown(cell)} is not a number" if cell else "a cell is empty"
                raise FormatError(f"{cause}, in the column {shown(name)}", number)
        if not cells[0]:
            raise FormatError("the row has no name", number)
        return cells[0], " ".join(cells[1:]).encode()

    def _split(self, line: bytes, number: int) -> tuple[str, bytes] | None:
        """The same, quickly for a usual line."""
        separator = self.top.separator.encode()
        name, _, numbers = line.rstrip().partition(separator)
        name = name[1:-1] if name[:1] == name[-1:] == b'"' else name
        has_usual_name = name.strip() and b'"' not in name and b"\0" not in name
        has_usual_cells = numbers and not numbers.translate(None, b"0123456789+-.eE" + separator)
        if (
            has_usual_name
            and has_usual_cells
            and numbers.count(separator) == len(self.top.names) - 1
        ):
            return _text(name.strip()), numbers.replace(separator, b" ")
        return self._checked(line, number)

    def _refuse(self, lines: dict[int, bytes], grammar: Grammar) -> NoReturn:
        for number, line in lines.items():
            for cell in (self._checked(line, number) or ("", b""))[1].split():
                record(grammar, cell.decode(), number)
        raise FormatError("cannot read the lines from here on", min(lines))

    def parsed(self, block: tuple[int, list[bytes]]) -> tuple[list[str], Array, Array]:
        """Returns the names, and the place and the value of each cell that is not zero."""
        lines = dict(enumerate(block[1], block[0]))
        rows = {number: row for number, line in lines.items() if (row := self._split(line, number))}
        text = b"".join(numbers + b"\n" for _, numbers in rows.values())
        padded = text + bytes(PADDING)
        for parser in (Parser(grammar, len(text)) for grammar in self.grammars):
            if is_read := parser.parse(padded, len(text)):
                break
        (cells,) = parser.columns
        if not is_read or len(cells) != len(rows) * len(self.top.names):
            self._refuse(lines, parser.grammar)
        if parser.found.out_of_range >= 0:
            number = list(rows)[text.count(b"\n", 0, parser.found.out_of_range)]
            lose_out_of_range(parser.grammar, rows[number][1].decode(), number)
        places = np.flatnonzero(cells != 0)
        return [name for name, _ in rows.values()], places, cells[places]


def outline(source: Input, reading: Reading) -> Outline:
    _required_top(source, reading)
    return Outline(left_behind=("the names of its rows and columns",))


def read(source: Input, reading: Reading) -> Stored:
    top = _required_top(source, reading)
    rows = _Rows(top, grammars_for(Grammar(flowing=True), None, reading))
    row_names, spool = list[str](), Spool()
    for names, places, values in in_parallel(rows.parsed, _blocks(source, top)):
        offsets, cols = np.divmod(places, len(top.names))
        spool.append((offsets + len(row_names)).astype(np.int32), cols.astype(np.int32), values)
        row_names += names
    if not reading.format and row_names and _TOTALS.fullmatch(row_names[-1]):
        raise FormatError(
            f"the last row, {shown(row_names[-1])}, looks like a row of totals; remove it, "
            "or give --input-format table to read it"
        )
    return Stored(
        spool.batches((len(row_names), len(top.names)), spool.dtype),
        comments=top.comments,
        row_labels=Labels(row_names),
        col_labels=Labels(top.names),
    )
