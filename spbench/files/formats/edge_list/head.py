"""The comments and headings above the first edge, and how that edge is divided into cells."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from spbench.files.flow.faults import FormatError
from spbench.files.formats.edge_list.roles import names_both_nodes
from spbench.files.formats.edge_list.statements import Statements
from spbench.files.formats.options import Columns, Reading
from spbench.files.formats.text.cells import (
    cells_of,
    content,
    is_divided_by_bars,
    items,
    separator_of,
    unquoted,
    without_quoted,
)
from spbench.files.formats.text.comments import Comments
from spbench.files.formats.text.numbers import (
    CELL_ERROR,
    NEEDS_COMPACTING,
    cell_error,
    first_lines,
    is_number,
    is_word,
)
from spbench.files.io.streams import Input

_MOST_HEADINGS = 5
"""This many lines of words, such as a title and the columns' names, may precede the first edge."""


class Line(NamedTuple):
    text: str
    number: int

    @property
    def has_dictionary(self) -> bool:
        """NetworkX ends each line with a dictionary of the edge's attributes."""
        return bool(re.search(r"[\s,;]\{['}]", self.text)) and self.text.rstrip().endswith("}")

    def cells(self, separator: str) -> list[str]:
        return cells_of(self.text, separator, self.has_dictionary)

    def names(self, separator: str) -> list[str]:
        """Returns the unquoted cells, without the empty ones that a spreadsheet adds at the end."""
        names = [unquoted(cell) for cell in self.cells(separator)]
        while names and not names[-1]:
            names.pop()
        return names


@dataclass
class Head:
    stated: Statements = field(default_factory=Statements)
    comments: Comments = field(default_factory=Comments)
    headings: list[Line] = field(default_factory=list)
    edge: Line | None = None
    """The first edge, which is also the next line that the stream will give."""
    sample: list[str] = field(default_factory=list)
    """The first edge's line and some that follow it."""
    has_sure_heading: bool = False
    """Whether the user has said that the first line is a heading."""


def no_edge_found(line: int) -> FormatError:
    return FormatError(f"no edge was found: nodes must be numbers; {NEEDS_COMPACTING}", line)


def _without_text(line: str) -> str:
    """Removes quoted text, a dictionary and a comment, whose commas and tabs separate no cells."""
    line = without_quoted(line).partition("{")[0]
    # Within a name, such as C# or a URL, these signs begin no comment.
    return content(re.sub(r"[^\W\d][^\s,;]*", "x", line))


def _is_tab_separated(edge: Line, heading: Line | None) -> bool:
    """Tabs are taken for blanks unless a heading or a cell's text shows that each ends a cell."""
    cells = edge.cells("\t")
    names = heading.cells("\t") if heading and "\t" in heading.text else []
    if any(len(words := cell.split()) > 1 and all(map(is_number, words)) for cell in cells):
        return False
    if any(re.match(r'"?[^\W\d]', cell) and not is_number(cell) for cell in cells):
        return True
    only_align = not all(cells) and sum(map(bool, cells)) == sum(map(bool, names))
    return not only_align and "" not in names[1:-1] and len(cells) - len(names) in (0, 1)


def separator_between(edge: Line, heading: Line | None) -> str:
    marks = _without_text(edge.text)
    heading_marks = _without_text(heading.text) if heading else ""
    model = heading.text if heading and "|" in heading.text else edge.text
    if is_divided_by_bars(model) and model.count("|") <= edge.text.count("|"):
        return "|"
    shared = [mark for mark in ";," if mark in marks and mark in heading_marks]
    has_tabs = "\t" in marks.strip() and not re.search("[,;]\t|\t[,;]", marks)
    # Below a heading without tabs whose cells match the edge's, a tab is part of a name.
    fits_heading = "\t" not in heading_marks and any(
        marks.count(mark) == heading_marks.count(mark) for mark in shared
    )
    if has_tabs and not fits_heading and _is_tab_separated(edge, heading):
        return "\t"
    return shared[0] if shared else separator_of(marks)


def _is_edge(line: Line, above: Line | None, following: list[str]) -> bool:
    separator = separator_between(line, above)
    numbers = [is_number(cell) for cell in line.cells(separator)]
    words = items(line.text, separator_of(line.text))
    if is_number(words[0]) or (any(numbers[:2]) and any(map(is_number, words[:2]))):
        return True
    if sum(numbers) < 2:
        return False
    # It is an edge after some columns of text, or else a title such as "Roads, part 1 of 2".
    below_text = next((text for text in following if content(text).strip()), None)
    below = Line(below_text, 0).cells(separator) if below_text else []
    return not below or (len(below) == len(numbers) and sum(map(is_number, below)) >= 2)


def are_units(names: list[str]) -> bool:
    return all(name[:1] in ("", "(", "[", "-") for name in names)


def _resembles(line: Line, below: list[Line], separator: str) -> bool:
    """Whether a line is divided as those below it are, and has no word above their numbers."""
    cells = line.cells(separator)
    if len(line.names(separator)) < 2:
        return False
    if not below:
        return True
    if separator == " " and all(separator_between(other, None) != " " for other in below):
        return False
    rows = [row for other in below if len(row := other.cells(separator)) == len(cells)]
    if not rows or len(rows) < len(below) // 2:
        return False
    # An empty first cell heads an index. Elsewhere it is a weight that is missing.
    words = [k for k, cell in enumerate(cells) if is_word(cell) or (k == 0 and not unquoted(cell))]
    shares = {k: sum(is_number(row[k]) for row in rows) / len(rows) for k in words}
    # Names may be mixed with numbers, but a column of weights only has a few gaps.
    return not any(share >= (1 if k < 2 else 0.5) for k, share in shares.items())


def _is_named_edge(line: Line, head: Head, following: list[str], asked: Columns | None) -> bool:
    """A line of words is an edge, unless something shows that it is a heading or a title."""
    separator = separator_between(line, head.headings[-1] if head.headings else None)
    below = [Line(text, 0) for text in following if items(text, separator_of(text))]
    asked_names = {column.lower() for column in asked or () if isinstance(column, str)}

    def is_heading(candidate: Line) -> bool:
        names = candidate.names(separator_between(candidate, None))
        is_asked = asked_names and asked_names <= {name.lower() for name in names}
        return bool(is_asked) or names_both_nodes(names)

    if any(map(is_heading, head.headings)):
        return not are_units(line.names(separator))
    if any(map(is_heading, [line, *below[: _MOST_HEADINGS - 1]])):
        return False
    return _resembles(line, below, separator)


def _is_cell_error(line: str, stated: Statements) -> bool:
    if not CELL_ERROR.match(line, len(content(line))):
        return False
    if not stated.type:
        return True
    # Earlier versions wrote a comment that begins with N/A without a blank after the #.
    cells = re.findall(r'[^\s,;"]+', line)
    return len(cells) > 1 and all(is_number(cell) or CELL_ERROR.fullmatch(cell) for cell in cells)


def _with_hashtags(text: str, heading: Line) -> str:
    """Below a heading, # or % may begin a name. If so, they become letters for our analysis."""
    lettered = Line(re.sub(r"[#%](?=\S)", "x", text), 0)
    separator = separator_between(lettered, heading)
    names = Line(re.sub("[#%]", "", text), 0).names(separator)
    has_all_cells = len(lettered.names(separator)) == len(heading.names(separator)) > 1
    is_edge = has_all_cells and not all(map(is_number, names)) and not names_both_nodes(names)
    return lettered.text if is_edge else text


def read_head(source: Input, reading: Reading) -> Head:
    head = Head(has_sure_heading=bool(reading.heading))
    for text in source.text_lines():
        above = head.headings[-1] if head.headings else None
        if _is_cell_error(text, head.stated):
            raise cell_error(text, source.line_number)
        if above and head.stated.allows_any_nodes(reading):
            text = _with_hashtags(text, above)
        line = Line(text, source.line_number)
        if not items(text, separator_of(text)):
            if not head.stated.take(text, line.number):
                head.comments.extend(re.findall("[%#](.*)", text))
            continue
        source.unread_line()
        sample = first_lines(source.head())
        if reading.heading is not None and not above:
            is_edge = not reading.heading
        else:
            is_edge = _is_edge(line, above, sample[1:]) or (
                head.stated.allows_any_nodes(reading)
                and (
                    bool(reading.heading) or _is_named_edge(line, head, sample[1:], reading.columns)
                )
            )
        if is_edge:
            head.edge, head.sample = line, [text, *sample[1:]]
            break
        if len(head.headings) == _MOST_HEADINGS:
            raise no_edge_found(line.number)
        head.headings.append(line)
        next(source.lines())
    return head
