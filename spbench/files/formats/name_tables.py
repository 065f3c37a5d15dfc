"""Tables with a line for each row or column of a matrix, as pipelines, R and pandas write them."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field

from spbench.core.budget import budget
from spbench.core.machine import require_memory
from spbench.files.flow.faults import FormatError
from spbench.files.formats.text.cells import name_cells, separators_in
from spbench.files.io.streams import Input, require_text

_USUAL_HEADING = re.compile(
    r"x|v1|index|(ensembl|gene|feature|cell|peak)?(barcode|id|name|symbol|)s?|chr(om(osome)?)?"
)
_BYTES_PER_TEXT = 72
"""A short string, and its place in a list."""
_MEMORY_PER_BYTE = 12
"""A short name takes about this many times its length as a string in a list."""


def claim_texts(count: int, purpose: str) -> None:
    budget().add_claim(count * _BYTES_PER_TEXT, purpose)


def read_content(source: Input) -> bytes:
    content = bytearray()
    while block := source.read(1 << 20):
        content += block
        require_memory(len(content) * _MEMORY_PER_BYTE, "its names")
    return bytes(content)


def read_text(source: Input) -> str:
    content = read_content(source)
    require_text(content[:1024], 1)
    try:
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise FormatError("this is not UTF-8; save the file as UTF-8", line) from None
    if "\0" in text:
        raise FormatError("it holds a zero byte", text.count("\n", 0, text.index("\0")) + 1)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def plain_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading.lower())


def are_numbers(column: list[str]) -> bool:
    return bool(column) and all(map(str.isdigit, column))


@dataclass(frozen=True)
class NameTable:
    columns: list[list[str]]
    headings: list[str] = field(default_factory=list)

    def without_row_numbers(self) -> "NameTable":
        first = self.columns[0]
        if not (self.columns[1:] and are_numbers(first)):
            return self
        counts_rows = any(first == list(map(str, range(k, k + len(first)))) for k in (0, 1))
        if counts_rows or self.headings[:1] == [""]:
            return NameTable(self.columns[1:], self.headings[1:])
        return self

    def further(self, used: Collection[int]) -> dict[str, list[str]]:
        """The other columns, by their headings."""
        headings = self.headings or [""] * len(self.columns)
        return {
            heading if headings.count(heading) == 1 and heading else f"column_{k + 1}": column
            for k, (heading, column) in enumerate(zip(headings, self.columns, strict=True))
            if k not in used
        }


def _has_cells(line: str) -> bool:
    return bool(line.strip().strip(",;"))


class NameFile:
    """The count of names that the matrix needs decides whether the first line is a heading."""

    def __init__(self, text: str, has_several_columns: bool, heading: str | None = None) -> None:
        """Without tabs, a name may hold commas and blanks, unless the file usually
        `has_several_columns`, or a heading or row numbers show that they divide it. A first line
        that has the cell `heading` is a heading."""
        self._heading = heading and heading.lower()
        self._text = text
        self._lines = list(filter(_has_cells, text.split("\n")))
        self._separator = "\t"
        if self._lines and "\t" not in self._lines[-1]:
            is_table = has_several_columns or self._lines[-1].lstrip('"')[:1].isdigit()
            for mark in separators_in(self._lines[-1]):
                heading = re.split(mark, self._lines[0])[0]
                may_divide = is_table or _USUAL_HEADING.fullmatch(plain_heading(heading))
                if may_divide and self._divides_evenly(mark):
                    self._separator = mark
                    break

    def _divides_evenly(self, mark: str) -> bool:
        lines = self._lines[1:] or self._lines
        try:
            if not all(mark in line.strip() for line in lines):
                return False
            widths = {len(name_cells(line.strip(), 0, mark)) for line in lines}
        except FormatError:
            return False
        first_width = len(name_cells(self._lines[0].strip(), 0, mark))
        is_first_alike = widths == {first_width} or self._has_heading(mark)
        return len(widths) == 1 and widths != {1} and is_first_alike

    def _has_heading(self, separator: str) -> bool:
        """Whether the first line looks like one."""
        if len(self._lines) < 2:
            return bool(self._lines and _USUAL_HEADING.fullmatch(plain_heading(self._lines[0])))
        first, second = (name_cells(line, 1, separator) for line in self._lines[:2])
        return (
            self._heading in [cell.lower() for cell in first]
            or any(
                _USUAL_HEADING.fullmatch(plain_heading(cell))
                for cell in [first[0], *filter(None, first)]
            )
            or first == [str(k) for k in range(len(first))]  # pandas numbers its columns.
            or any(
                below.isdigit() and not above.isdigit()
                for above, below in zip(first, second, strict=False)
            )
        )

    @property
    def line_count(self) -> int:
        return len(self._lines)

    def fits(self, count: int) -> bool:
        extra_lines = len(self._lines) - count
        return extra_lines == 0 or (extra_lines == 1 and self._has_heading(self._separator))

    def table(self, count: int) -> NameTable:
        """For a count that fits."""
        heading_count, separator = len(self._lines) - count, self._separator
        if separator not in self._text and '"' not in self._text:  # There may be millions.
            cells = list(map(str.strip, self._lines))
            return NameTable([cells[heading_count:]], cells[:heading_count])
        numbered = (
            (k, line) for k, line in enumerate(self._text.split("\n"), 1) if _has_cells(line)
        )
        rows = ((k, name_cells(line, k, separator)) for k, line in numbered)
        headings = next(rows)[1] if heading_count else []
        columns: list[list[str]] = []
        for number, cells in rows:
            columns = columns or [[] for _ in cells]
            if len(cells) != len(columns):
                cause = f"it has {len(cells)} cells, and the first line has {len(columns)}"
                raise FormatError(cause, number)
            if not len(columns[0]):
                require_memory(count * len(cells) * _BYTES_PER_TEXT, "its cells")
            for column, cell in zip(columns, cells, strict=True):
                column.append(cell)
        columns = columns or [[] for _ in range(max(len(headings), 1))]
        width = len(columns)
        if headings and len(headings) == width - 1:  # R gives its row names no heading.
            headings.insert(0, "")
        while len(columns) > 1 and not any(columns[-1]):
            columns.pop()
        return NameTable(columns, headings[: len(columns)] if len(headings) == width else [])
