"""Finds a line's separator, and divides the line into its items or its cells."""

import re

from spbench.files.flow.faults import FormatError


def content(line: str) -> str:
    """The line without its comment."""
    return re.split("[%#]", line, maxsplit=1)[0]


def is_divided_by_bars(text: str) -> bool:
    """Names such as UniProt's hold bars too, so they count only if nothing else divides it."""
    return "|" in text and not any(re.search(r"[\s,;]", cell.strip()) for cell in text.split("|"))


def separators_in(text: str) -> list[str]:
    """The marks that may divide a text, the likeliest first. The last is always a blank."""
    bars = "|" if is_divided_by_bars(text) else ""
    return [*(mark for mark in "\t;," if mark in text.strip()), *bars, " "]


def separator_of(line: str) -> str:
    """For a line of numbers, in which a tab counts as a blank."""
    return next(mark for mark in separators_in(content(line)) if mark != "\t")


def without_quoted(line: str) -> str:
    """A mark within quotes separates nothing."""
    return re.sub(r'"[^"]*"', "x", line)


def items(line: str, separator: str = " ") -> list[str]:
    """The numbers of a line, as the parser in C takes them: quotes and blanks divide them too."""
    return re.findall(f'[^ \t"{separator}]+', content(line))


def cells_of(
    line: str, separator: str, dictionary: bool = False, comments: bool = True
) -> list[str]:
    """The cells keep their quotes. With `dictionary`, a cell that begins with { ends the line.
    With `comments`, so does one among blanks that begins with # or %."""
    padding = " *" if separator == "\t" else "[ \t]*"
    stops = " \t" if separator == " " else separator
    rest_of_line = r"\{.*|" if dictionary else ""
    pattern = re.compile(f'{padding}({rest_of_line}(?:"[^"]*")*[^{stops}]*)')
    cells, position = [], 0
    while position <= len(line):
        match = pattern.match(line, position)
        assert match
        if separator == " " and (not match[1] or (comments and match[1][0] in "#%")):
            break
        cells.append(match[1].rstrip(" \t"))
        position = match.end() + 1
    return cells


def unquoted(cell: str) -> str:
    return cell.strip(' \t"')


def _text_of(cell: str, line: int) -> str:
    if not cell.startswith('"'):
        return cell
    if not re.fullmatch(r'(?:"[^"]*")+', cell):
        raise FormatError("cannot read its quotes: a cell must end where its quotes do", line)
    return cell[1:-1].replace('""', '"').strip()


def name_cells(line: str, number: int, separator: str) -> list[str]:
    """R and spreadsheets put quotes around text. Blanks around a cell are no part of it."""
    if '"' not in line:  # There may be millions of lines, and this is far quicker.
        return line.split() if separator == " " else [*map(str.strip, line.split(separator))]
    return [_text_of(cell, number) for cell in cells_of(line, separator, comments=False)]
