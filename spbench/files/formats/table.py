"""Dense tables, with names along the top and the side. Their zeros are not entries."""

import re
from codecs import BOM_UTF8
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, NoReturn

import numpy as np

from spbench.core.types import Array
from spbench.files.flow.faults import FormatError
from spbench.files.flow.labels import Labels
from spbench.files.flow.parallel import in_parallel
from spbench.files.flow.storage import Spool
from spbench.files.flow.stored import Outline, Stored
from spbench.files.formats.edge_list.edges import grammars_for
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.formats.name_tables import NameTable, claim_texts
from spbench.files.formats.options import Reading
from spbench.files.formats.text.cells import name_cells, separators_in, without_quoted
from spbench.files.formats.text.numbers import (
    FIRST_LINES,
    NUMBER,
    is_number,
    lose_out_of_range,
    record,
    shown,
)
from spbench.files.io.streams import Input, require_text
from spbench.kernels.cpu.text import PADDING, Grammar, Parser

LONGEST_LINE = 1 << 26
_BLOCK = 1 << 19
_MOST_LABELS, _SAMPLE_CELLS = 64, 4096
"""The first rows show which of the first columns hold text."""
_COMMENT_MARKS = ("#", "%", "!")
_TOTALS = re.compile("(grand )?totals?:?|sum", re.IGNORECASE)


_MISSING = frozenset(("", "na", "n/a", "null", "none", "-", "."))
_DESCRIBING = frozenset(("start", "end", "length"))
"""featureCounts has these numbers among its labels."""


class _Top(NamedTuple):
    """What stands above the first row."""

    names: list[str] | None
    """Those of the columns of numbers, if there is a heading."""
    width: int
    label_headings: list[str]
    """One for each column of labels. The first of those has the rows' names."""
    separator: str
    lines: int
    comments: tuple[str, ...]

    def column_name(self, place: int) -> str:
        return shown(self.names[place]) if self.names else str(place + len(self.label_headings) + 1)


def _text(line: bytes) -> str:
    return line.decode(errors="surrogateescape")


def _filled_cells(line: str, number: int, separator: str) -> list[str]:
    """A spreadsheet adds empty cells at the end."""
    cells = name_cells(line.strip() if separator == " " else line, number, separator)
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _separator_of(line: str) -> str:
    return separators_in(without_quoted(line))[0]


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


def _is_text(cell: str) -> bool:
    return cell.lower() not in _MISSING and not is_number(cell)


def label_count(holds_text: Sequence[bool], headings: Sequence[str]) -> int:
    """The labels are the first column, and all up to the last one of text."""
    count = max((place for place, is_text in enumerate(holds_text) if is_text), default=0) + 1
    while count > 1 and count < len(headings) and headings[count].lower() in _DESCRIBING:
        count += 1
    return count


def _label_count(rows: list[list[str]], headings: list[str]) -> int:
    """Most of a column's cells must be text, so that one bad cell is refused as that."""
    width = min(len(rows[0]), _MOST_LABELS)
    columns = (
        [row[place] for row in rows if row[place].lower() not in _MISSING] for place in range(width)
    )
    holds_text = [2 * sum(map(_is_text, cells)) > len(cells) for cells in columns]
    return label_count(holds_text, headings)


def _may_be_a_row(cells: list[str], labels: int) -> bool:
    values = cells[labels:]
    return bool(cells[0]) and any(map(is_number, values)) and not any(map(_is_text, values))


def _top_above(lines: dict[int, str], first: int, reading: Reading) -> _Top | None:
    """`first` is the number of a line that ends in numbers. The heading is the topmost line above
    it that is wide enough, so that no bad row can pass for it."""
    separator, is_sure = _separator_of(lines[first]), reading.format is not None
    cut = {
        k: _filled_cells(text, k, separator) for k, text in lines.items() if not _is_comment(text)
    }
    total = len(cut[first])
    number = next(k for k, cells in cut.items() if total - len(cells) in (0, 1))
    has_heading = reading.heading is not False
    if has_heading and number == first:
        return None
    rows = [cells for k, cells in cut.items() if k >= number + has_heading and len(cells) == total]
    headings = [""] * (total - len(cut[number])) + cut[number] if has_heading else [""] * total
    labels = _label_count(rows, headings)
    is_edge_list = any(names_both_nodes(cells) for k, cells in cut.items() if k < first)
    is_described = any(heading.lower() in _DESCRIBING for heading in headings[:labels])
    if labels == total or (not is_sure and (is_edge_list or total - labels + is_described < 2)):
        return None
    if reading.heading is None and _may_be_a_row(headings, labels):
        if not is_sure and labels > 1:
            return None
        raise FormatError(
            f"{shown(lines[number])} may be a table's heading or its first row; give --heading yes "
            "or --heading no"
            + ("" if is_sure else ", or for an edge list --columns ROW,COL[,VALUE]"),
            number,
        )
    comments = tuple(text[1:] for k, text in lines.items() if k < number and _is_comment(text))
    names = headings[labels:] if has_heading else None
    return _Top(
        names, total - labels, headings[:labels], separator, number - (not has_heading), comments
    )


def _top(source: Input, reading: Reading) -> _Top | None:
    """Looks for a line that has labels and then numbers, and for its heading. If the user has named
    the format, the labels may be numbers too."""
    lines: dict[int, str] = {}
    remaining = enumerate(_first_lines(source), 1)

    def read_on(count: int) -> None:
        filled = ((number, line) for number, line in remaining if line.strip(' \t,;|"'))
        lines.update(islice(filled, count))

    for place in range(FIRST_LINES):
        read_on(place + 1 - len(lines) if place >= len(lines) else 0)
        if place >= len(lines):
            return None
        number = list(lines)[place]
        if _is_comment(lines[number]):
            continue
        cells = _filled_cells(lines[number], number, _separator_of(lines[number]))
        is_heading = reading.heading and place == sum(
            map(_is_comment, list(lines.values())[:place])
        )
        if len(cells) > 1 and all(map(is_number, cells[:2])) and not (reading.format or is_heading):
            return None
        if len(cells) > 1 and cells[0] and is_number(cells[-1]):
            read_on(max(_SAMPLE_CELLS // len(cells), 2))
            if top := _top_above(lines, number, reading):
                return top
    return None


def is_table(source: Input, reading: Reading) -> bool:
    """Also where reading it will be refused, for want of --heading."""
    try:
        return _top(source, reading) is not None
    except FormatError as error:
        return "--heading" in str(error)


def _required_top(source: Input, reading: Reading) -> _Top:
    if top := _top(source, reading):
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


def _is_remark(line: str, separator: str) -> bool:
    """For a short line that begins like a comment. A name may too, and numbers follow that."""
    cells = [cell.strip(' "') for cell in line.split(separator)[1:]]
    return line[1:2].isspace() or not any(map(is_number, cells))


@dataclass(frozen=True)
class _Rows:
    """Parses blocks of lines, on any thread."""

    top: _Top
    grammars: list[Grammar]

    def _checked(self, line: bytes, number: int) -> tuple[list[str], bytes] | None:
        """Returns a line's labels and its numbers between blanks, or None if it is no row."""
        require_text(line, number)
        text, top, labels = _text(line).rstrip("\r\n"), self.top, len(self.top.label_headings)
        is_short = text.count(top.separator) < labels + top.width - 1
        if text.startswith(_COMMENT_MARKS) and is_short and _is_remark(text, top.separator):
            return None
        if not (cells := _filled_cells(text, number, top.separator)):
            return None
        if len(cells) != labels + top.width:
            cause = (
                f"it has {len(cells) - 1} cells after its name; expected {labels + top.width - 1}"
            )
            raise FormatError(cause, number)
        for place, cell in enumerate(cells[labels:]):
            if not NUMBER.fullmatch(cell):
                cause = f"{shown(cell)} is not a number" if cell else "a cell is empty"
                raise FormatError(f"{cause}, in the column {top.column_name(place)}", number)
        if not cells[0]:
            raise FormatError("the row has no name", number)
        return cells[:labels], " ".join(cells[labels:]).encode()

    def _split(self, line: bytes, number: int) -> tuple[list[str], bytes] | None:
        """The same, quickly for a usual line."""
        separator = self.top.separator.encode()
        *labels, numbers = line.rstrip().split(separator, len(self.top.label_headings))
        labels = [label[1:-1] if label[:1] == label[-1:] == b'"' else label for label in labels]
        has_usual_labels = len(labels) == len(self.top.label_headings) and all(
            label.strip() and b'"' not in label and b"\0" not in label for label in labels
        )
        has_usual_cells = numbers and not numbers.translate(None, b"0123456789+-.eE" + separator)
        if has_usual_labels and has_usual_cells and numbers.count(separator) == self.top.width - 1:
            return [_text(label.strip()) for label in labels], numbers.replace(separator, b" ")
        return self._checked(line, number)

    def _refuse(self, lines: dict[int, bytes], grammar: Grammar) -> NoReturn:
        for number, line in lines.items():
            for cell in (self._checked(line, number) or ([], b""))[1].split():
                record(grammar, cell.decode(), number)
        raise FormatError("cannot read the lines from here on", min(lines))

    def parsed(self, block: tuple[int, list[bytes]]) -> tuple[list[list[str]], Array, Array]:
        """Returns the labels, and the place and the value of each cell that is not zero."""
        lines = dict(enumerate(block[1], block[0]))
        rows = {number: row for number, line in lines.items() if (row := self._split(line, number))}
        text = b"".join(numbers + b"\n" for _, numbers in rows.values())
        padded = text + bytes(PADDING)
        for parser in (Parser(grammar, len(text)) for grammar in self.grammars):
            if is_read := parser.parse(padded, len(text)):
                break
        (cells,) = parser.columns
        if not is_read or len(cells) != len(rows) * self.top.width:
            self._refuse(lines, parser.grammar)
        if parser.found.out_of_range >= 0:
            number = list(rows)[text.count(b"\n", 0, parser.found.out_of_range)]
            lose_out_of_range(parser.grammar, rows[number][1].decode(), number)
        places = np.flatnonzero(cells != 0)
        return [labels for labels, _ in rows.values()], places, cells[places]


def outline(source: Input, reading: Reading) -> Outline:
    _required_top(source, reading)
    return Outline(left_behind=("the names of its rows and columns",))


def row_labels_of(columns: list[list[str]], headings: list[str], reading: Reading) -> Labels:
    """The first column has the names. With further ones, the rows could as well be edges."""
    names = columns[0]
    if not reading.format and names and _TOTALS.fullmatch(names[-1]):
        raise FormatError(
            f"the last row, {shown(names[-1])}, looks like a row of totals; remove it, "
            "or give --input-format table to read it"
        )
    if not reading.format and len(columns) > 1 and len(set(names)) < len(names):
        raise FormatError(
            "names repeat in the first of several columns of text, so this may be an edge list; "
            "give --columns ROW,COL[,VALUE] with --compact-ids FILE, or else --input-format table"
        )
    return Labels(names, annotations=NameTable(columns, headings).further([0]))


def read(source: Input, reading: Reading) -> Stored:
    top = _required_top(source, reading)
    rows = _Rows(top, grammars_for(Grammar(flowing=True), None, reading))
    columns, spool = [list[str]() for _ in top.label_headings], Spool()
    for labels, places, values in in_parallel(rows.parsed, _blocks(source, top)):
        offsets, cols = np.divmod(places, top.width)
        spool.append((offsets + len(columns[0])).astype(np.int32), cols.astype(np.int32), values)
        for place, column in enumerate(columns):
            column += [row[place] for row in labels]
        claim_texts(len(labels) * len(columns), "the names")
    return Stored(
        spool.batches((len(columns[0]), top.width), spool.dtype),
        comments=top.comments,
        row_labels=row_labels_of(columns, top.label_headings, reading),
        col_labels=None if top.names is None else Labels(top.names),
    )
